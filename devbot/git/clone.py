"""A workspace repository's bare clone. It holds nothing that cannot be fetched again."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from devbot.core import limits
from devbot.git.command import Git, unlocated
from devbot.git.export import write_out
from devbot.git.repository import Repository
from devbot.process.files import delete

_EXPORT_SECONDS = 3600


@dataclass(frozen=True)
class Clone:
    """The folder `repos/NAME`: the clone, and the configuration of recent base commits."""

    folder: Path
    url: str = field(repr=False)
    env: Mapping[str, str] = field(repr=False)

    @cached_property
    def repository(self) -> Repository:
        """The clone, which `make` must have made before it is used."""
        path = self.folder / "clone.git"
        git = Git(path, unlocated(self.env), ("-c", "safe.bareRepository=all"))
        # A damaged clone must not pass for a plain folder of some repository further up.
        git = git.with_env({"GIT_CEILING_DIRECTORIES": str(self.folder)})
        return Repository(path, path, git)

    def make(self) -> None:
        """Make an empty clone if there is none, and point it at the remote."""
        if not self._is_made():
            with self._lock():
                if not self._is_made():
                    self._point() if self._is_repository() else self._make_afresh()

    def mend(self) -> bool:
        """Make the clone again if it is damaged, and say whether it was."""
        with self._lock():
            check = ("fsck", "--no-dangling", "--no-progress")
            if self._is_repository() and self.repository.git.maybe(*check) is not None:
                return self._clear_stale_locks()
            self._make_afresh()
            return True

    def export(self, commit: str, only: str | None = None) -> Path:
        """Write out a commit's files, or `only` one folder of them, unless that has been done."""
        target = self.folder / "base" / (f"{commit}-part" if only else commit)
        with self._lock():
            if not target.exists():
                target.parent.mkdir(exist_ok=True)
                write_out(self.repository, commit, only, target)
            target.touch()
        return target

    def tidy(self) -> None:
        """Remove the exports that are no longer used, and pack loose objects."""
        with self._lock():
            for export in self.folder.glob("base/*"):
                if time.time() - export.stat().st_mtime > _EXPORT_SECONDS:
                    delete(export)
        if self._is_repository():
            as_usual = ("-c", "gc.auto=6700", "-c", "gc.autoDetach=false")
            self.repository.git.with_options(*as_usual)("gc", "--auto", "--quiet")

    def _is_made(self) -> bool:
        return self._query("config", "--local", "remote.origin.url") == self.url

    def _is_repository(self) -> bool:
        return self._query("rev-parse", "--is-bare-repository") == "true"

    def _query(self, *args: str) -> str | None:
        return self.repository.git.maybe(*args) if self.repository.root.is_dir() else None

    def _make_afresh(self) -> None:
        path = self.repository.root
        delete(path)
        Git(self.folder, self.repository.git.env)(
            "init", "--quiet", "--bare", "--template=", path.name
        )
        self._point()

    def _point(self) -> None:
        self.repository.git("config", "--replace-all", "--", "remote.origin.url", self.url)

    def _clear_stale_locks(self) -> bool:
        """Remove what a killed git left. A live one holds a lock for moments only."""
        root = self.repository.root
        locks = [*root.glob("*.lock"), *root.glob("refs/**/*.lock")]
        stale = [lock for lock in locks if time.time() - lock.stat().st_mtime > 10]
        for lock in stale:
            lock.unlink(missing_ok=True)
        return bool(stale)

    def _lock(self) -> FileLock:
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "lock", timeout=limits.COMMAND_SECONDS)
