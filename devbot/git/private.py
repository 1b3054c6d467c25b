"""A worktree's own git directory, and devbot's notes on it."""

import json
import os
import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from devbot.core.work import Snapshot
from devbot.process.files import cleared, copy, delete, within

_GUARDED = ("config", "hooks", "info")
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
# With the first, git would take its config and hooks from another folder.
_STRAY = ("commondir", "index.lock")


@dataclass(frozen=True)
class PrivateGitDir:
    """The folder beside a worktree, whose name ends in `.git`."""

    path: Path
    worktree: Path

    @classmethod
    def beside(cls, worktree: Path) -> Self:
        """Name a worktree's git directory."""
        return cls(worktree.with_name(f"{worktree.name}.git"), worktree)

    @property
    def notes(self) -> Path:
        """devbot's own folder. It is not inside, where confined code can write."""
        return self.worktree.with_name(f"{self.worktree.name}.notes")

    @property
    def is_guarded(self) -> bool:
        """Whether `guard` was called, which is the last step in making a worktree."""
        return self.read("ready") is not None

    def guard(self) -> None:
        """Note the config and hooks as they are now, so that no later change to them lasts."""
        for name in _GUARDED:
            copy(self.path / name, cleared(self.notes, f"guarded/{name}"))
        self.write("ready", "")

    def reclaim(self) -> None:
        """Undo what agent-written code did to git's own files."""
        self.worktree.mkdir(exist_ok=True)
        pointer, link = self.worktree / ".git", os.fsencode(f"gitdir: {self.path}\n")
        if pointer.is_symlink() or not pointer.is_file() or pointer.read_bytes() != link:
            delete(pointer)
            pointer.write_bytes(link)
        # This comes before every snapshot, and comparing costs far less than copying.
        for name in _GUARDED if self.is_guarded else ():
            if not _same(f"{self.notes}/guarded/{name}", f"{self.path}/{name}"):
                copy(self.notes / "guarded" / name, cleared(self.path, name))
        for name in {*_UNFINISHED, *_STRAY}.intersection(os.listdir(self.path)):  # noqa: PTH208
            delete(self.path / name)

    def clear_locks(self) -> None:
        """Remove the locks of a git that was killed. Nothing else may be running."""
        for lock in [*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")]:
            if within(self.path, str(lock.relative_to(self.path))):
                delete(lock)

    def remove(self) -> None:
        """Delete it and the worktree. The notes go first, so that half of it never seems whole."""
        for folder in (self.notes / "ready", self.notes, self.worktree, self.path):
            delete(folder)

    @property
    def scratch(self) -> list[str]:
        """The files that checks made."""
        return list(json.loads(self.read("scratch") or "[]"))

    def set_scratch(self, paths: list[str]) -> None:
        """Note the files that checks made."""
        self.write("scratch", json.dumps(paths))

    def stamp_scratch(self) -> None:
        """Note the checks' files as the run leaves them."""
        if scratch := self.scratch:
            self.write("stamps", json.dumps({path: self._stamp(path) for path in scratch}))

    def release_changed_scratch(self) -> None:
        """Count a check's file as work if it was changed since the run left it."""
        if stamps := json.loads(self.read("stamps") or "{}"):
            now = {path: self._stamp(path) for path in self.scratch}
            self.set_scratch([path for path in now if stamps.get(path, now[path]) == now[path]])

    @property
    def observed(self) -> Snapshot | None:
        """The work as a check, a hook or set-up found it, until its edits have been undone."""
        note = self.read("observed")
        return Snapshot.model_validate_json(note) if note else None

    def set_observed(self, before: Snapshot | None) -> None:
        """Note what to go back to if this process is killed."""
        self.write("observed", before.model_dump_json() if before else "")

    def set_aside(self, paths: Collection[str]) -> None:
        """Move files out of the worktree, until `bring_back`."""
        self.write("aside", json.dumps([*paths]))
        for number, path in enumerate(paths):
            if file := within(self.worktree, path):
                with suppress(FileNotFoundError):
                    file.rename(self.notes / f"aside-{number}")

    def bring_back(self) -> None:
        """Return the files that were set aside, in place of any that a check has made there."""
        if not (paths := json.loads(self.read("aside") or "[]")):
            return
        for number, path in enumerate(paths):
            if os.path.lexists(kept := self.notes / f"aside-{number}"):
                kept.rename(cleared(self.worktree, path))
        self.set_scratch([path for path in self.scratch if path not in paths])
        self.write("aside", "")

    def read(self, name: str) -> str | None:
        """Return a note."""
        note = self.notes / name
        return note.read_text() if note.exists() else None

    def write(self, name: str, text: str) -> None:
        """Write a note, whole or not at all."""
        draft = self.notes / f"{name}.new"
        draft.parent.mkdir(exist_ok=True)
        draft.write_text(text)
        draft.replace(draft.with_name(name))

    def _stamp(self, path: str) -> list[int] | None:
        with suppress(OSError):
            about = (self.worktree / path).lstat()
            return [about.st_size, about.st_mtime_ns]
        return None


def _same(one: str, other: str) -> bool:
    """Say whether two paths hold the same files, links and modes."""
    try:
        about, others = os.lstat(one), os.lstat(other)
        if about.st_mode != others.st_mode:
            return False
        if stat.S_ISDIR(about.st_mode):
            names = {*os.listdir(one), *os.listdir(other)}  # noqa: PTH208
            return all(_same(f"{one}/{name}", f"{other}/{name}") for name in names)
        if not (stat.S_ISLNK(about.st_mode) or stat.S_ISREG(about.st_mode)):
            return False
        read = Path.readlink if stat.S_ISLNK(about.st_mode) else Path.read_bytes
        return about.st_size == others.st_size and read(Path(one)) == read(Path(other))
    except OSError:
        return False
