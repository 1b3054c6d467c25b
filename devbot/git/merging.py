"""Merging the base into a branch that conflicts with it."""

import os
from dataclasses import dataclass

from devbot.core.work import Snapshot
from devbot.git.command import SUBMODULE_MODE
from devbot.git.hooks import Hooks
from devbot.git.markers import with_markers
from devbot.git.worktree import Worktree


@dataclass(frozen=True)
class BaseMerge:
    """The merge of a run's base into the commit that it started from.

    While it is being resolved, the branch stands on a draft that has the markers in it. So the
    base's files are no part of the agent's work, and no merge is in progress for a crash to lose.
    """

    worktree: Worktree
    hooks: Hooks

    @property
    def moves_submodules(self) -> bool:
        """Whether the base has changed a submodule, which a merge does not check out."""
        git, origin = self.worktree.git, self.worktree.origin
        shown = ("--raw", "--ignore-submodules=none", "--no-renames", "-z")
        fields = git.fields("diff", *shown, f"{origin.start_commit}...{origin.base_commit}")
        return any(SUBMODULE_MODE in entry[:14] for entry in fields[::2])

    def start_over(self) -> None:
        """Put the files and the branch back to where the run began."""
        start = self.worktree.origin.start_commit
        self.worktree.restore(Snapshot(tree=self.worktree.start_tree, head=start, settled=start))

    def draft(self) -> list[str]:
        """Settle on the merge as git leaves it, and return the paths that conflict, if any do."""
        git, origin = self.worktree.git, self.worktree.origin
        self.hooks.git("merge", "--quiet", "--no-ff", "--no-commit", origin.base_commit)
        unmerged = git.unmerged()
        git("add", "--update")
        if unmerged:
            parents = ("-p", origin.start_commit, "-p", origin.base_commit)
            self.worktree.settle(git("commit-tree", *parents, "-m", "Draft", git("write-tree")))
        else:
            # Or a file of the base's that devbot would not add is left behind, in the merge's way.
            git("reset", "--quiet", "--hard")
            self.start_over()
        return unmerged

    def with_markers(self, paths: list[str], tree: str) -> list[str]:
        """Return the files that have a conflict marker which neither side had."""
        origin = self.worktree.origin
        return with_markers(
            self.worktree.git, paths, tree, [origin.start_commit, origin.base_commit]
        )

    def in_lfs(self, paths: list[str]) -> list[str]:
        """Return those in Git LFS, where git merges only pointers, and would store the markers."""
        fields = self.worktree.git.fields("check-attr", "-z", "filter", "--", *paths)
        return [path for path, kind in zip(fields[::3], fields[2::3], strict=True) if kind == "lfs"]

    def dropped(self, tree: str) -> set[str]:
        """Return the paths that the base has changed, and that a tree has as the branch had."""
        start, base = self.worktree.origin.start_commit, self.worktree.origin.base_commit
        fork = self.worktree.git("merge-base", start, base)
        theirs = {*self.changed(fork, base)} & {*self.changed(start, base)}
        return theirs - {*self.changed(start, tree)}

    def changed(self, old: str, new: str) -> list[str]:
        """List the paths that differ between two trees."""
        return [change.path for change in self.worktree.between(old, new, renames=False)]

    def conclude(self) -> None:
        """Make the draft and the commits that resolve it into one merge commit."""
        worktree, origin, tip = self.worktree, self.worktree.origin, self.worktree.settled
        worktree.repository.receive(worktree.pack([tip], known=origin.start_commit))
        message = worktree.git("show", "--no-patch", "--no-show-signature", "--format=%B", tip)
        parents = [origin.start_commit, origin.base_commit]
        worktree.settle(worktree.repository.rewrite(tip, parents, os.fsencode(message)))
