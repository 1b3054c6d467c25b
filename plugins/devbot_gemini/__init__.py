"""Gemini CLI, as the agent."""

from collections.abc import Mapping

from devbot.api import AgentSpec, AgentState, Needs, find_program, hookimpl, lazy

SETTINGS = (".env", "GEMINI.md", "agents", "commands", "extensions", "policies", "skills")
LOGIN = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json")


@hookimpl
def devbot_agents() -> list[AgentSpec]:
    """Register the agent."""
    return [
        AgentSpec(
            name="gemini",
            create=lazy("devbot_gemini.agent:create"),
            installed=lambda context: bool(find_program("gemini", context)),
            credentials=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
            reports=("tokens",),
            state=_state,
            needs=Needs("npm install -g @google/gemini-cli", optional={"GEMINI_API_KEY": ""}),
        )
    ]


def _state(env: Mapping[str, str]) -> AgentState:
    folder = f"{env.get('GEMINI_CLI_HOME') or '~'}/.gemini"
    return AgentState(
        folders=(folder,),
        settings=tuple(f"{folder}/{name}" for name in SETTINGS),
        login=tuple(f"{folder}/{name}" for name in LOGIN),
    )
