"""The built-in coding agent: `--agent builtin`, and `devbot agent`.

Every run imports this module, so it imports none of the others.
"""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from devbot.api import (
    AdapterContext,
    AgentSpec,
    AgentState,
    CommandSpec,
    Needs,
    OpenDesk,
    hookimpl,
    lazy,
    missing_extra,
)

KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "mistral": ("MISTRAL_API_KEY",),
    "cohere": ("CO_API_KEY", "COHERE_API_KEY"),
    "ollama": ("OLLAMA_API_KEY",),
    "openai-compatible": ("OPENAI_API_KEY",),
}
"""Each provider, with the variables that may hold its key."""

CREDENTIALS = tuple(dict.fromkeys(name for names in KEYS.values() for name in names))
CONFIG_FILE = "agent.toml"


@hookimpl
def devbot_agents() -> list[AgentSpec]:
    """Register the agent."""
    return [
        AgentSpec(
            name="builtin",
            create=lazy("devbot_agent.adapter:create"),
            installed=_has_model,
            credentials=CREDENTIALS,
            reports=("usd", "tokens"),
            state=_state,
            check_model=lazy("devbot_agent.adapter:check_model"),
            needs=Needs(
                "Set DEVBOT_MODEL to PROVIDER:NAME, such as ollama:qwen3, and its provider's key.",
                optional={"ANTHROPIC_API_KEY": "", "OPENAI_API_KEY": ""},
            ),
        )
    ]


@hookimpl
def devbot_commands(open_desk: OpenDesk) -> list[CommandSpec]:
    """Register `devbot agent`."""

    def run(arguments: Sequence[str]) -> int:
        require_extra()
        code: int = lazy("devbot_agent.terminal.command:main")(arguments, open_desk)
        return code

    return [CommandSpec("agent", "Work with the built-in coding agent.", run)]


def require_extra() -> None:
    """Say how to install what the agent is built on, if that is missing."""
    if not all(map(find_spec, ("pydantic_ai", "prompt_toolkit", "tree_sitter_bash"))):
        raise missing_extra("agent")


def shelves(home: str, devbot_home: str) -> list[str]:
    """Name the folders that hold a user's own skills and sub-agents, in rising rank."""
    places = (f"{home}/.agents", devbot_home)
    return [f"{place}/{name}" for place in places for name in ("skills", "agents")]


def _has_model(context: AdapterContext) -> bool:
    provider = context.env.get("DEVBOT_MODEL", "").partition(":")[0]
    return provider in KEYS or (context.home / CONFIG_FILE).exists()


def _state(env: Mapping[str, str]) -> AgentState:
    kept = shelves("~", env.get("DEVBOT_HOME") or "~/.devbot")
    # An editable install leaves the plugins outside Python's own folders.
    return AgentState(settings=(*kept, str(Path(__file__).parents[1])))
