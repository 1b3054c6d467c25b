"""Turning the work into commits that have been past every hook."""

import os
from dataclasses import dataclass
from typing import NamedTuple

from devbot.core.agent import Exit
from devbot.core.markup import defuse
from devbot.core.work import Snapshot
from devbot.git.hooks import Hooks
from devbot.git.withheld import why_withheld
from devbot.git.worktree import Worktree
from devbot.process.files import cleared


class _Commit(NamedTuple):
    id: str
    parents: list[str]
    message: str


@dataclass(frozen=True)
class Committer:
    """Commits in the worktree, and signs in the user's repository."""

    worktree: Worktree
    hooks: Hooks

    def commit(self, work: Snapshot, message: str) -> Exit:
        """Commit what is not yet committed, after any commits of the agent's that can stay."""
        git = self.worktree.git
        if work.head != work.settled and not self._can_keep(work):
            git("update-ref", "HEAD", self.worktree.settled)
            work = self.worktree.snapshot()

        if work.tree != self.worktree.tree_of(str(work.head)):
            text = message.encode(errors="replace")
            ended = self.hooks.git("commit", "--quiet", "--cleanup=whitespace", "-F-", stdin=text)
            if not ended.ok:
                return ended
        return Exit(code=0)

    def merge(self, commit: str, message: str | None = None) -> Exit:
        """Take in commits that someone else pushed. On a conflict, nothing changes."""
        before, branch = self.worktree.snapshot(), self.worktree.origin.branch
        message = message or f"Merge new commits on {branch}"
        ended = self.hooks.git("merge", "--quiet", "--no-ff", "--no-edit", "-m", message, commit)
        if not ended.ok:
            self.worktree.restore(before)
        return ended

    def seal(self) -> None:
        """Settle the new commits: signed if need be, with messages that ping and close nothing."""
        worktree, repository = self.worktree, self.worktree.repository
        tip = worktree.settled
        for commit, (first_parent, *merged), message in self._new_commits():
            safe = defuse(message)
            if repository.signs or safe != message or first_parent != tip:
                # The repository may lack the settled commits too, as it does a merge's draft.
                repository.receive(worktree.pack([commit], known=worktree.origin.start_commit))
                commit = repository.rewrite(commit, [tip, *merged], safe.encode())
            tip = commit
        worktree.settle(tip)

    def recover_side_work(self) -> None:
        """Bring back the work of an agent that committed on another branch and then left it."""
        git, settled = self.worktree.git, self.worktree.settled
        query = ("--sort=-committerdate", "--format=%(objectname)", f"--contains={settled}")
        for tip in git("for-each-ref", *query, "refs/heads").split():
            if tip != settled:
                tree = git("rev-parse", f"{tip}^{{tree}}")
                self.worktree.restore(Snapshot(tree=tree, head=tip, settled=settled))
                return

    def stranded_submodules(self) -> list[str]:
        """Name the submodules with changes inside, which a push of this repository leaves out."""
        if not (self.worktree.path / ".gitmodules").is_file():
            return []
        script = (
            'test -z "$(git status --porcelain)$(git rev-list -1 HEAD --not --remotes)" '
            '|| printf "%s\\0" "$displaypath"'
        )
        found = self.worktree.git.maybe("submodule", "--quiet", "foreach", script) or ""
        return found.split("\0")[:-1]

    def _can_keep(self, work: Snapshot) -> bool:
        """Say whether the agent's own commits are fit to push. If not, they are folded into one."""
        worktree, commits = self.worktree, self._new_commits()
        span = f"{work.settled}..{work.head}"
        is_a_line = all(len(each.parents) == 1 for each in commits)
        if not commits or not is_a_line or commits[0].parents != [work.settled]:
            return False
        query = ("log", "-z", "--format=", "--name-only", "--no-renames", "--diff-filter=A", span)
        if any(why_withheld(worktree.path, path) for path in worktree.git.fields(*query) if path):
            return False
        return not worktree.leak("log", span) and self._pass_hooks(work, commits)

    def _pass_hooks(self, work: Snapshot, commits: list[_Commit]) -> bool:
        """Run the commit hooks over the agent's commits, since it may have gone round them."""
        git = self.worktree.git
        assert work.head
        git("update-ref", "HEAD", self.worktree.settled)
        try:
            passed = self.hooks.run("pre-commit").ok
        finally:
            git("update-ref", "HEAD", work.head)

        for commit in commits:
            note = cleared(self.worktree.git_dir.path, "COMMIT_EDITMSG")
            note.write_text(commit.message, encoding="utf-8")
            passed = passed and self.hooks.run("commit-msg", str(note)).ok
        return passed and self.worktree.snapshot() == work

    def _new_commits(self) -> list[_Commit]:
        """List the unsettled commits, oldest first."""
        shown = ("-z", "--format=%H %P%n%B", "--encoding=none", "--no-show-signature")
        span = ("--reverse", "--first-parent", f"{self.worktree.settled}..HEAD", "--")
        commits = []
        for entry in self.worktree.git.fields("log", *shown, *span):
            ids, _, message = os.fsencode(entry).decode(errors="replace").partition("\n")
            commit, *parents = ids.split()
            commits.append(_Commit(commit, parents, message))
        return commits
