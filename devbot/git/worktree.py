"""A run's worktree: what is in it, and putting it back as it was."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from devbot.core.events import Origin
from devbot.core.secrets import Secrets
from devbot.core.text import listed
from devbot.core.work import Change, Snapshot
from devbot.git.checkout import lfs_store
from devbot.git.command import Git, unlocated
from devbot.git.ignored import exclude, exclusions
from devbot.git.leaks import find_leak
from devbot.git.lfs import collect_lfs
from devbot.git.private import PrivateGitDir
from devbot.git.repository import Repository
from devbot.git.snapshots import Snapshots
from devbot.git.staging import unstage
from devbot.process.files import delete, within
from devbot.process.sandbox.enclosure import Enclosure

_STATUSES: dict[str, Literal["added", "deleted", "renamed"]] = {
    "A": "added",
    "D": "deleted",
    "R": "renamed",
}


class Worktree:
    """The folder in which agent-written code runs. Its git has no credentials.

    That git is confined as the code is, since the code can choose its filters and plant links in
    its files. For the same reason, paths that it reports are used only through `process.files`.
    """

    def __init__(
        self,
        path: Path,
        repository: Repository,
        origin: Origin,
        env: Mapping[str, str],
        secrets: Secrets,
        enclosure: Enclosure | None = None,
    ) -> None:
        self.path = path
        self.repository = repository
        self.origin = origin
        self.secrets = secrets
        self.git_dir = PrivateGitDir.beside(path)
        # Both are named, since the agent can rewrite `.git`.
        places = (f"--git-dir={self.git_dir.path}", f"--work-tree={path}")
        git = Git(path, unlocated(env), ("--no-optional-locks", *places), enclosure)
        self.snapshots = Snapshots(git, self.git_dir, origin)
        self.git = replace(git, on_change=self.snapshots.touch)
        self._ref = f"refs/heads/{origin.branch}"

    @property
    def withheld(self) -> dict[str, str]:
        """The files that the last snapshot left out, and what each is."""
        return self.snapshots.last.withheld if self.snapshots.last else {}

    @property
    def ignored(self) -> list[str]:
        """The files and folders that git ignored at the last snapshot."""
        return self.snapshots.last.ignored if self.snapshots.last else []

    @property
    def is_ready(self) -> bool:
        """Whether it was made and set up."""
        return self.path.is_dir() and self.git_dir.is_guarded

    @property
    def start_tree(self) -> str:
        """The files with which the run began."""
        return self.tree_of(self.origin.start_commit)

    @property
    def settled(self) -> str:
        """The last commit that devbot has vetted."""
        return self.git_dir.read("settled") or self.origin.start_commit

    def tree_of(self, commit: str) -> str:
        """Return the files of a commit, which is given by its id."""
        return self.snapshots.tree_of(commit)

    def settle(self, commit: str) -> None:
        """Put the branch at a vetted commit."""
        if not self.snapshots.stands_at(commit):
            self.git("update-ref", self._ref, commit)
        self.git_dir.write("settled", commit)

    def snapshot(self) -> Snapshot:
        """Stage the work, and record it."""
        return self.snapshots.take(self.settled)

    def touch(self) -> None:
        """Have the next snapshot look at the files."""
        self.snapshots.touch()

    def restore(self, snapshot: Snapshot) -> None:
        """Put the files and the branch back."""
        if self.snapshot() != snapshot:
            self.git("read-tree", "--reset", "-u", snapshot.tree)
            self.git("update-ref", self._ref, str(snapshot.head))
            self.git_dir.write("settled", str(snapshot.settled))

    def export(self, snapshot: Snapshot) -> bytes | None:
        """Pack what the snapshot adds to the start, if anything, unless it holds a credential."""
        start, head = self.origin.start_commit, str(snapshot.head)
        if (head, snapshot.tree) == (start, self.start_tree):
            return None
        if self.leak("diff-tree", head, snapshot.tree) or self.leak("log", f"{start}..{head}"):
            return None
        return self.pack([head, snapshot.tree], known=start)

    def pack(self, objects: list[str], known: str) -> bytes:
        """Pack all that `objects` need beyond the commit `known`."""
        collect_lfs(self.git_dir.path, lfs_store(self.repository))
        wanted = "\n".join([*objects, f"^{known}", f"^{known}^{{tree}}", ""])
        with tempfile.TemporaryFile() as pack:
            self.git("pack-objects", "-q", "--revs", "--stdout", stdin=wanted.encode(), stdout=pack)
            pack.seek(0)
            return pack.read()

    def unpack(self, pack: bytes) -> None:
        """Take in an exported snapshot's objects."""
        self.git("unpack-objects", "-q", stdin=pack)

    def leak(self, command: Literal["log", "diff-tree"], *revisions: str) -> str | None:
        """Say where a `log` range or a `diff-tree` pair adds a known credential."""
        # What a merge brings in is on the remote already.
        ours = ("--format=fuller", "--first-parent", "--cc", "--no-show-signature", "--no-decorate")
        shown = ours if command == "log" else ("-r",)
        store = lfs_store(self.repository)
        collect_lfs(self.git_dir.path, store)
        return find_leak(self.git, self.secrets, store, command, *shown, *revisions)

    @contextmanager
    def observing(self, warn: Callable[[str], None], who: str) -> Iterator[None]:
        """Undo the edits of the code inside, and keep the files that it makes out of commits."""
        before, withheld = self.snapshot(), self.withheld
        self.git_dir.set_observed(before)
        try:
            yield
        finally:
            after = self.snapshot()
            changes = (
                self.between(before.tree, after.tree, renames=False) if after != before else []
            )
            made = [each.path for each in changes if each.status == "added"]
            if new := [*made, *(path for path in self.withheld if path not in withheld)]:
                self.git_dir.set_scratch([*self.git_dir.scratch, *new])
            if after != before:
                unstage(self.git, made)
                self.restore(before)
            self.git_dir.stamp_scratch()
            self.git_dir.set_observed(None)
            if edited := [each.path for each in changes if each.status != "added"]:
                warn(f"{who} changed {listed(edited)}. That was undone.")

    @contextmanager
    def without_withheld(self) -> Iterator[None]:
        """Hide the files that the last snapshot left out from the code inside."""
        if self.withheld:
            self.git_dir.set_aside(self.withheld)
        try:
            yield
        finally:
            self.git_dir.bring_back()

    def sweep(self) -> None:
        """Delete what checks made, or the agent's file of the same name would be left out too."""
        if scratch := self.git_dir.scratch:
            for path in scratch:
                if file := within(self.path, path):
                    delete(file)
            self.git_dir.set_scratch([])

    def ignore_leftovers(self) -> tuple[list[str], list[str]]:
        """Keep what set-up has just made out of commits for good.

        Return it in brief, and the folders of which all later files are left out too.
        """
        if not (made := self.git_dir.scratch):
            return [], []
        untracked = ("--others", "--exclude-standard", "--directory", "--no-empty-directory")
        tops = [path for path in self.git.fields("ls-files", "-z", *untracked) if path[-1] == "/"]
        excluded = list(exclusions(self.path, "", made, tops))
        exclude(self.git_dir.path, excluded)
        self.git_dir.set_scratch([])
        brief = {next(filter(path.startswith, tops), path) for path in excluded}
        return sorted(brief), [path for path in excluded if path.endswith("/")]

    def changes(self) -> list[Change]:
        """List what differs from the merge base."""
        return self.between(self.merge_base(), self.snapshot().tree)

    def diff(self) -> str:
        """Show what differs from the merge base."""
        pair = (self.merge_base(), self.snapshot().tree)
        patch = self.git("diff-tree", "-r", "--patch", "--find-renames", *pair)
        return os.fsencode(patch).decode(errors="replace")

    def diff_start(self, tree: str, size: int) -> bytes:
        """Return the first `size` bytes of what a tree changes against the base."""
        base = self.merge_base() if self.origin.is_continued else self.origin.start_commit
        with tempfile.TemporaryFile() as patch:
            self.git("diff-tree", "-r", "--patch", "--find-renames", base, tree, stdout=patch)
            patch.seek(0)
            return patch.read(size)

    def patch(self, old: str, new: str) -> bytes:
        """Return what `git apply` needs to turn one tree into another."""
        return os.fsencode(self.git("diff-tree", "-r", "--patch", "--binary", old, new) + "\n")

    def between(self, old: str, new: str, *, renames: bool = True) -> list[Change]:
        """List what differs between two trees or commits."""
        if old == new:
            return []
        how = "--find-renames" if renames else "--no-renames"
        fields = iter(self.git.fields("diff-tree", "-r", "-z", "--name-status", how, old, new))
        return [
            Change(
                status=_STATUSES.get(code[0], "modified"),
                old_path=next(fields) if code[0] == "R" else None,
                path=next(fields),
            )
            for code in fields
        ]

    def merge_base(self) -> str:
        """Return the last commit that the branch and the base share."""
        found = self.git.maybe("merge-base", self.origin.base_commit, self.settled)
        return found or self.origin.start_commit
