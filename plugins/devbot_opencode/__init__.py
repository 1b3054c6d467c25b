"""OpenCode, as the agent."""

from collections.abc import Mapping

from devbot.api import AgentSpec, AgentState, Needs, find_program, hookimpl, lazy

KEYS = (
    *("OPENCODE_API_KEY", "OPENCODE_AUTH_CONTENT", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"),
    *("GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "OPENROUTER_API_KEY", "AZURE_API_KEY"),
    *("AWS_BEARER_TOKEN_BEDROCK", "DEEPSEEK_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY"),
    "XAI_API_KEY",
)
_SETTINGS = (
    *("opencode.json", "opencode.jsonc", "config.json", "AGENTS.md", "package.json"),
    *(name + s for name in ("agent", "command", "plugin", "skill", "tool") for s in ("", "s")),
    # Its installer puts the program here.
    *("node_modules", "bin"),
)


@hookimpl
def devbot_agents() -> list[AgentSpec]:
    """Register the agent."""
    return [
        AgentSpec(
            name="opencode",
            create=lazy("devbot_opencode.agent:create"),
            installed=lambda context: bool(find_program("opencode", context)),
            credentials=KEYS,
            reports=("usd", "tokens"),
            state=_state,
            needs=Needs("npm install -g opencode-ai", optional={"OPENCODE_API_KEY": ""}),
            check_model=lazy("devbot_opencode.agent:check_model"),
        )
    ]


def _state(env: Mapping[str, str]) -> AgentState:
    def folder(kind: str, usual: str) -> str:
        return f"{env.get(f'XDG_{kind}_HOME') or usual}/opencode"

    configs = (folder("CONFIG", "~/.config"), "~/.opencode")
    data, cache = folder("DATA", "~/.local/share"), "~/.cache/opencode"
    return AgentState(
        # The sandbox unsets the variables that would move the last two.
        folders=(*configs, data, cache, "~/.local/state/opencode"),
        settings=(
            *(f"{config}/{name}" for config in configs for name in _SETTINGS),
            *(f"{cache}/bin/rg", f"{cache}/models.json"),
        ),
        login=(f"{data}/auth.json",),
    )
