"""The built-in agents. With none named, the first one that is installed is used."""

from collections.abc import Mapping

from devbot.agents.program import find_program
from devbot.core.adapters import AgentSpec, Needs, hookimpl, lazy
from devbot.core.agent import AgentState

COMMAND_VARIABLE = "DEVBOT_AGENT_COMMAND"

# General AWS and Google Cloud credentials open far more than a model, so they are not here.
CLAUDE_CODE_KEYS = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "CLAUDE_CODE_OAUTH_TOKEN",
)
CODEX_KEYS = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY")

_CLAUDE_CODE_SETTINGS = (
    *("settings.json", "CLAUDE.md", "rules", "agents", "commands", "skills", "hooks", "plugins"),
    *("output-styles", "local"),
)
_CODEX_SETTINGS = (
    *("config.toml", "AGENTS.md", "AGENTS.override.md", "hooks.json", "rules", "prompts"),
    *("agents", "packages"),
)


def _claude_code_state(env: Mapping[str, str]) -> AgentState:
    moved = env.get("CLAUDE_CONFIG_DIR")
    folder = moved or "~/.claude"
    settings = [f"{folder}/{name}" for name in _CLAUDE_CODE_SETTINGS]
    return AgentState(
        folders=(folder,),
        settings=(*settings, f"{moved or '~'}/.claude.json"),
        login=(f"{folder}/.credentials.json",),
    )


def _codex_state(env: Mapping[str, str]) -> AgentState:
    folder = env.get("CODEX_HOME") or "~/.codex"
    return AgentState(
        folders=(folder,),
        settings=tuple(f"{folder}/{name}" for name in _CODEX_SETTINGS),
        login=(f"{folder}/auth.json",),
    )


@hookimpl
def devbot_agents() -> list[AgentSpec]:
    """Register the agents. `command` goes first, since setting its variable is a choice already."""
    return [
        AgentSpec(
            name="command",
            create=lazy("devbot.agents.command:create"),
            installed=lambda context: bool(context.env.get(COMMAND_VARIABLE, "").strip()),
            needs=Needs(
                f"Set {COMMAND_VARIABLE} to a program that reads a prompt on standard input.",
                required={COMMAND_VARIABLE: ""},
            ),
        ),
        AgentSpec(
            name="claude-code",
            create=lazy("devbot.agents.claude_code:create"),
            installed=lambda context: bool(find_program("claude", context)),
            credentials=CLAUDE_CODE_KEYS,
            reports=("usd", "tokens"),
            state=_claude_code_state,
            needs=Needs(
                "npm install -g @anthropic-ai/claude-code", optional={"ANTHROPIC_API_KEY": ""}
            ),
        ),
        AgentSpec(
            name="codex",
            create=lazy("devbot.agents.codex:create"),
            installed=lambda context: bool(find_program("codex", context)),
            credentials=CODEX_KEYS,
            reports=("tokens",),
            state=_codex_state,
            needs=Needs("npm install -g @openai/codex", optional={"CODEX_API_KEY": ""}),
        ),
    ]
