"""How trackers, forges and agents are registered: a name and a lazy factory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import pluggy

from devbot.core.agent import Agent, AgentState
from devbot.core.errors import CredentialError
from devbot.core.forge import Forge
from devbot.core.remote import Remote
from devbot.core.secrets import Secrets
from devbot.core.tracker import Tracker

hookimpl = pluggy.HookimplMarker("devbot")


@dataclass(frozen=True)
class AdapterContext:
    """What an adapter is built from. It reads `env`, never `os.environ`."""

    env: Mapping[str, str] = field(repr=False)
    home: Path
    """`$DEVBOT_HOME`."""
    cwd: Path
    secrets: Secrets = field(default_factory=Secrets)
    """Add each token that is minted or looked up, so that it is redacted too."""
    remote: Remote | None = None
    reference: str | None = None
    """The task as it was typed, for a tracker whose URLs name the instance or the repository."""
    statuses: tuple[str, ...] = ()
    """The configured status names, for a tracker that keeps statuses as labels."""

    def require(self, name: str, meaning: str) -> str:
        """Return a variable's value, or say what to set it to."""
        if value := self.env.get(name, "").strip():
            return value
        raise CredentialError(
            f"{name} is not set.", f"Set it to {meaning}, in the environment or in .devbot/.env."
        )


@dataclass(frozen=True)
class Needs:
    """What a person must do to use an adapter. `init`, `doctor` and errors pass it on."""

    about: str = ""
    """A sentence or two: where its credential comes from, or how to install its program."""
    required: Mapping[str, str] = field(default_factory=dict)
    """The variables that it cannot do without, each with an example, or "" for a secret."""
    optional: Mapping[str, str] = field(default_factory=dict)
    """The others that most people want, in the same form."""

    def unmet(self, env: Mapping[str, str]) -> list[str]:
        """Name the required variables that are not set."""
        return [name for name in self.required if not env.get(name, "").strip()]


@dataclass(frozen=True)
class TrackerSpec:
    """A tracker, as `DEVBOT_TRACKER` names it."""

    name: str
    create: Callable[[AdapterContext], Tracker]
    recognises: Callable[[str, AdapterContext], bool] = lambda reference, context: False
    """Whether a task written this way is this tracker's, when `DEVBOT_TRACKER` is unset."""
    configured: Callable[[AdapterContext], bool] = lambda context: False
    """Whether the environment points at this tracker, for when there is no task to go by."""
    credentials: tuple[str, ...] = ()
    """Variables that agent-written code must never see."""
    needs: Needs = field(default_factory=Needs)


@dataclass(frozen=True)
class ForgeSpec:
    """A forge, as `DEVBOT_FORGE` names it."""

    name: str
    create: Callable[[AdapterContext], Forge]
    recognises: Callable[[Remote, AdapterContext], bool] = lambda remote, context: False
    """Whether this forge serves the remote, when `DEVBOT_FORGE` is unset."""
    credentials: tuple[str, ...] = ()
    """Variables that agent-written code must never see."""
    needs: Needs = field(default_factory=Needs)


@dataclass(frozen=True)
class AgentSpec:
    """An agent, as `--agent` names it."""

    name: str
    create: Callable[[AdapterContext, str | None], Agent]
    """Takes `--agent-path` too. Raises a `ConfigError` with the fix if the program is missing."""
    installed: Callable[[AdapterContext], bool] = lambda context: False
    """Whether it can be chosen when no agent is named."""
    credentials: tuple[str, ...] = ()
    """Its provider's keys, which this agent is given and nothing else is."""
    reports: tuple[Literal["usd", "tokens"], ...] = ()
    """The figures that its replies have, and so the budgets that can be held."""
    state: Callable[[Mapping[str, str]], AgentState] = lambda env: AgentState()
    """Where its settings and login are, in an environment."""
    check_model: Callable[[AdapterContext, str | None], None] = lambda context, model: None
    """Raises a `ConfigError` with the fix, before any run, if it cannot use this model."""
    needs: Needs = field(default_factory=Needs)


def lazy(target: str) -> Callable[..., Any]:
    """Stand in for the callable at `package.module:name`, and import it only when called."""
    module, _, name = target.partition(":")
    return lambda *args: getattr(import_module(module), name)(*args)
