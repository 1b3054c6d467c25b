"""Taking part of a change out of its worktree, for as long as a command runs.

A second checkout would not do: editable installs and `node_modules` belong to this one. The
change's files are moved aside, never rewritten, and the notes are those that recovery from a crash
reads already.
"""

import os
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Self

from devbot.core.work import Change
from devbot.git.command import nul_separated
from devbot.git.private import delete
from devbot.git.worktree import Worktree

_REVIVED = "revived"
_DAY = 24 * 3600


@dataclass(frozen=True)
class Difference:
    """The work as it is now, beside its merge base."""

    worktree: Worktree
    base: str
    tree: str

    @classmethod
    def of(cls, worktree: Worktree) -> Self:
        """Take the work as it is now."""
        origin = worktree.origin
        base = worktree.git.maybe("merge-base", origin.base_commit, worktree.settled)
        return cls(worktree, base or origin.start_commit, worktree.snapshot().tree)

    @cached_property
    def changes(self) -> list[Change]:
        """What differs, a rename being a deletion and an addition. Submodules are left out."""
        submodules = self._before["commit"] | self._after["commit"]
        every = self.worktree.between(self.base, self.tree, renames=False)
        return [each for each in every if each.path not in submodules]

    @property
    def files(self) -> set[str]:
        """All files of the work."""
        return self._after["blob"]

    @property
    def base_files(self) -> set[str]:
        """All files of the base."""
        return self._before["blob"]

    @contextmanager
    def without(
        self, changes: Collection[Change], warn: Callable[[str], None], who: str
    ) -> Iterator[None]:
        """Give the code inside the base's side of `changes`, and observe it as any check."""
        worktree, git_dir = self.worktree, self.worktree.git_dir
        # One note lists all that is aside, so the withheld files leave again with the others.
        git_dir.bring_back()
        try:
            with worktree.observing(warn, who), self._reverted(changes):
                yield
        finally:
            git_dir.set_aside(worktree.withheld)

    @contextmanager
    def _reverted(self, changes: Collection[Change]) -> Iterator[None]:
        worktree, git_dir = self.worktree, self.worktree.git_dir
        ours = [each.path for each in changes if each.status != "deleted"]
        theirs = [each.path for each in changes if each.status != "added"]
        revived = {each.path for each in changes if each.status == "deleted"}
        tops = self._tops(changes)
        absent = {top for top in tops if not os.path.lexists(worktree.path / top)}
        scratch = git_dir.scratch

        try:
            # After a crash they come back with this date, which no build of the base can pass.
            self._date(ours, time.time() + _DAY)
            git_dir.write(_REVIVED, "yes" if revived else "")
            git_dir.set_scratch([*scratch, *revived])
            git_dir.set_aside([*worktree.withheld, *sorted(tops - absent)])
            self._check_out(theirs)
            self._date(theirs, _next_second())
            yield
        finally:
            self._unlink_folders(tops)
            for top in absent:
                delete(worktree.path / top)
            git_dir.bring_back()
            git_dir.set_scratch(scratch)
            git_dir.write(_REVIVED, "")
            self._date(ours, _next_second())

    def _tops(self, changes: Collection[Change]) -> set[str]:
        """Return each path, or its highest folder that only one side has.

        Left behind with only `__pycache__` in it, such a folder would still import as a package.
        """
        kept = self.files - {each.path for each in changes}
        theirs = {each.path for each in changes if each.status != "added"}
        shared = _folders(self.files | self._after["commit"])
        shared &= _folders(kept | theirs | self._after["commit"])
        lineages = ([*reversed([*_folders_of(each.path)]), each.path] for each in changes)
        return {next((top for top in line if top not in shared), line[-1]) for line in lineages}

    def _unlink_folders(self, paths: Iterable[str]) -> None:
        """Remove what a command put in the place of their folders. A link could lead anywhere."""
        for folder in (self.worktree.path / name for name in sorted(_folders(paths))):
            if folder.is_symlink() or not folder.is_dir():
                delete(folder)

    def _check_out(self, paths: list[str]) -> None:
        with tempfile.TemporaryDirectory(dir=self.worktree.git_dir.path) as folder:
            git = self.worktree.git.with_env({"GIT_INDEX_FILE": f"{folder}/index"})
            git("read-tree", self.base)
            git("checkout-index", "--force", "-z", "--stdin", stdin=nul_separated(paths))

    def _date(self, paths: Iterable[str], moment: float) -> None:
        for path in paths:
            with suppress(FileNotFoundError):
                os.utime(self.worktree.path / path, (moment, moment), follow_symlinks=False)

    @cached_property
    def _before(self) -> dict[str, set[str]]:
        return self._listing(self.base)

    @cached_property
    def _after(self) -> dict[str, set[str]]:
        return self._listing(self.tree)

    def _listing(self, tree: str) -> dict[str, set[str]]:
        paths: dict[str, set[str]] = {"blob": set(), "commit": set()}
        for entry in self.worktree.git.fields("ls-tree", "-r", "-z", tree):
            about, _, path = entry.partition("\t")
            paths[about.split()[1]].add(path)
        return paths


def clear_revived(worktree: Worktree) -> None:
    """Delete the base's files that a killed process had put back. No commit would take them."""
    if worktree.git_dir.read(_REVIVED):
        worktree.sweep()
        worktree.git_dir.write(_REVIVED, "")


def _next_second() -> float:
    """Wait for the clock's next second, and return the time.

    Bytecode counts as fresh while its source has the same size and whole second, and make's and
    Cargo's output while it is no older than its source. A date ahead of the clock would save the
    wait, but could be the date of the next real edit.
    """
    time.sleep(1.02 - time.time() % 1)
    return time.time()


def _folders(paths: Iterable[str]) -> set[str]:
    return {folder for path in paths for folder in _folders_of(path)}


def _folders_of(path: str) -> Iterator[str]:
    return map(str, PurePosixPath(path).parents[:-1])
