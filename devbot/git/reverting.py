"""Taking part of a change out of its worktree, for as long as a command runs.

A second checkout would not do: editable installs and `node_modules` belong to this one. The
change's files are moved aside, never rewritten, and a note says first how to put them back.
"""

import json
import os
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from devbot.core.work import Change
from devbot.git.command import nul_separated
from devbot.git.worktree import Worktree
from devbot.process.files import delete, within

_NOTE = "reverted"


@dataclass(frozen=True)
class _Reverted:
    """What `put_back` needs to know, in this process or the next."""

    files: list[str]
    """The change's own."""
    revived: list[str]
    """The files and folders that only the base has."""


@dataclass(frozen=True)
class Difference:
    """The work as it is now, beside its merge base."""

    worktree: Worktree
    base: str
    tree: str

    @classmethod
    def of(cls, worktree: Worktree) -> Self:
        """Take the work as it is now."""
        return cls(worktree, worktree.merge_base(), worktree.snapshot().tree)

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
        theirs = [each.path for each in changes if each.status != "added"]
        tops = self._tops(changes)
        present = {top for top in tops if os.path.lexists(worktree.path / top)}
        reverted = _Reverted(
            files=[each.path for each in changes if each.status != "deleted"],
            revived=sorted(tops - present),
        )

        try:
            git_dir.write(_NOTE, json.dumps(asdict(reverted)))
            git_dir.set_aside([*worktree.withheld, *sorted(present)])
            self._check_out(theirs)
            _redate(worktree, theirs)
            yield
        finally:
            put_back(worktree)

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

    def _check_out(self, paths: list[str]) -> None:
        with tempfile.TemporaryDirectory(dir=self.worktree.git_dir.path) as folder:
            git = self.worktree.git.with_env({"GIT_INDEX_FILE": f"{folder}/index"})
            git("read-tree", self.base)
            git("checkout-index", "--force", "-z", "--stdin", stdin=nul_separated(paths))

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


def put_back(worktree: Worktree) -> None:
    """Return what is taken out of the change, if anything. It is safe to repeat after a crash."""
    if not (note := worktree.git_dir.read(_NOTE)):
        return
    reverted = _Reverted(**json.loads(note))
    for file in _reachable(worktree, reverted.revived):
        delete(file)
    worktree.git_dir.bring_back()
    _redate(worktree, reverted.files)
    worktree.git_dir.write(_NOTE, "")


def _redate(worktree: Worktree, paths: Iterable[str]) -> None:
    """Wait for the clock's next second, and give files that date.

    Bytecode counts as fresh while its source has the same size and whole second, and make's and
    Cargo's output while it is no older than its source. A date ahead of the clock would save the
    wait, but could be the date of the next real edit.
    """
    time.sleep(1.02 - time.time() % 1)
    now = time.time()
    for file in _reachable(worktree, paths):
        with suppress(FileNotFoundError, NotADirectoryError):
            os.utime(file, (now, now), follow_symlinks=False)


def _reachable(worktree: Worktree, paths: Iterable[str]) -> Iterator[Path]:
    """A link that the command put in a folder's place could lead anywhere."""
    return filter(None, (within(worktree.path, path) for path in paths))


def _folders(paths: Iterable[str]) -> set[str]:
    return {folder for path in paths for folder in _folders_of(path)}


def _folders_of(path: str) -> Iterator[str]:
    return map(str, PurePosixPath(path).parents[:-1])
