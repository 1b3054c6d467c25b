"""The state of the files that an agent works on."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, Protocol

from devbot.core.value import Value


class Change(Value):
    """One file that differs from the base."""

    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    old_path: str | None = None


class Snapshot(Value):
    """The work at one moment."""

    tree: str
    """The files, as `commit` would stage them."""
    head: str | None = None
    settled: str | None = None
    """The last commit that devbot has vetted. Any after it are the agent's own."""


class Workdir(Protocol):
    """Where a run works: a worktree, or with `--no-git` the current folder."""

    @property
    def path(self) -> Path:
        """The folder."""

    def snapshot(self) -> Snapshot:
        """Record the work as it is now."""

    def touch(self) -> None:
        """Note that a process may have changed the files."""

    def export(self, snapshot: Snapshot) -> bytes | None:
        """Pack what `snapshot` adds to the base, unless it cannot or must not be stored."""

    def restore(self, snapshot: Snapshot) -> None:
        """Put the work back as it was, where that harms nobody's own files."""

    def observing(self, warn: Callable[[str], None], who: str) -> AbstractContextManager[None]:
        """Keep what the code inside does to the files out of the work."""

    def sweep(self) -> None:
        """Remove the files that observers made, before someone edits."""

    def changes(self) -> list[Change]:
        """List what differs from the merge base, committed or not."""

    def diff(self) -> str:
        """Show what differs from the merge base, committed or not."""
