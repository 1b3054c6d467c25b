"""The built-in agents. With none named, the first one that is installed is used."""

from devbot.agents.program import find_program
from devbot.core.adapters import AgentSpec, hookimpl, lazy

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


@hookimpl
def devbot_agents() -> list[AgentSpec]:
    """Register the agents. `command` goes first, since setting its variable is a choice already."""
    return [
        AgentSpec(
            name="command",
            create=lazy("devbot.agents.command:create"),
            installed=lambda context: bool(context.env.get(COMMAND_VARIABLE, "").strip()),
        ),
        AgentSpec(
            name="claude-code",
            create=lazy("devbot.agents.claude_code:create"),
            installed=lambda context: bool(find_program("claude", context)),
            credentials=CLAUDE_CODE_KEYS,
            reports=("usd", "tokens"),
        ),
        AgentSpec(
            name="codex",
            create=lazy("devbot.agents.codex:create"),
            installed=lambda context: bool(find_program("codex", context)),
            credentials=CODEX_KEYS,
            reports=("tokens",),
        ),
    ]
