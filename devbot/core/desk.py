"""What a plugin's command needs in order to work on a repository with a person."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from devbot.core.adapters import AdapterContext


@dataclass(frozen=True)
class HaltedRun:
    """A run that a person has taken over."""

    id: str
    title: str
    reason: str | None
    """Why it stopped, with any findings."""
    briefing: str
    """Its ticket and its reason, as a prompt."""
    inputs_dir: Path
    """The ticket's attachments."""


@dataclass(frozen=True)
class Desk:
    """The current checkout, or a halted run's worktree."""

    context: AdapterContext
    working_dir: Path
    command_env: Mapping[str, str] = field(repr=False)
    """What agent-written code may see."""
    agent_env: Mapping[str, str] = field(repr=False)
    """What an agent may see besides: the variables that `DEVBOT_AGENT_PASS_ENV` names."""
    notes: Callable[[], Sequence[str]]
    """Reads what agents have noted about the repository."""
    remember: Callable[[str], None]
    """Adds a note."""
    confined: Callable[[Sequence[str]], Sequence[str]] | None = None
    """Returns what runs a command in the run's sandbox, if it has one. Start that in `/`."""
    run: HaltedRun | None = None


class OpenDesk(Protocol):
    """Opens a desk. While one is open on a run, no other process can work on its task."""

    def __call__(
        self, run: str | None = None, env_file: Path | None = None
    ) -> AbstractContextManager[Desk]:
        """Take a run as `devbot runs` does, and the value of `--env-file`."""
