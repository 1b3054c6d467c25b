"""A run's branch as `guard` sees it: what is pushed, what is a person's, and what is left."""

from collections.abc import Sequence
from functools import cached_property

from devbot.api import Context
from devbot.core.events import BranchWritten, StepFinished
from devbot.git.blobs import Blobs
from devbot.git.checkout import lfs_store
from devbot.git.unpushed import Commit, Edit, Unpushed
from devbot.steps.guard.detection import Detector
from devbot.steps.guard.exposure import Exposure, Search


class Branch:
    """The work at one moment."""

    def __init__(self, ctx: Context, detector: Detector, also_pushed: Sequence[str] = ()) -> None:
        self._run, worktree = ctx.run, ctx.run.worktree
        self._written = ctx.run.history.all(BranchWritten)
        pushed = [each.commit for each in self._written if each.pushed]
        origin = worktree.origin
        self._published = [origin.base_commit, origin.start_commit, *pushed, *also_pushed]

        self.work = worktree.snapshot()
        self.unpushed = self.line_from(str(self.work.head))
        self.blobs = Blobs(worktree.git, lfs_store(worktree.repository))
        local = {commit.id for commit in self._local_commits}
        public = [self.unpushed.floor, *(c for c in self.unpushed.merged if c not in local)]
        self.search = Search(self.unpushed, self.blobs, detector, public)
        # The commits first, so that a value is known again in the files under any name.
        commits = dict.fromkeys([*self.unpushed.commits, *self._local_commits])
        self.secrets_in_commits = self.search.in_commits(list(commits))

    def line_from(self, head: str) -> Unpushed:
        """Return the unpushed commits that lead to `head`."""
        return Unpushed(self._run.worktree.git, head, self._published)

    @cached_property
    def edits(self) -> list[Edit]:
        """What devbot changes, all told."""
        return self.unpushed.edits(self.work.tree)

    @cached_property
    def secrets_in_files(self) -> list[Exposure]:
        """The secrets that the work holds now."""
        return self.search.in_edits(self.edits)

    def may_rewrite(self, commit: str | None) -> bool:
        """Say whether a commit has never left the worktree."""
        return all(commit != each.id for each in self._local_commits)

    @cached_property
    def _local_commits(self) -> list[Commit]:
        """The unpushed commits that were on a person's local branch, whoever made them."""
        if not (local := [each for each in self._written if not each.pushed]):
            return []
        run, worktree = self._run, self._run.worktree
        # `finalize` takes a person's commits in, and they may have deleted the branch since.
        taken_in = [
            each.snapshot.head
            for each in run.history.all(StepFinished)
            if each.step == run.pipeline.id_of("finalize") and each.seq > local[0].seq
        ]
        now = worktree.repository.branches().get(local[-1].branch)
        tips = dict.fromkeys([*(each.commit for each in local), *taken_in, now])
        held = [tip for tip in tips if tip and worktree.git.is_ancestor(tip, str(self.work.head))]
        lines = [self.line_from(tip) for tip in held]
        if now:
            lines += [
                self.line_from(other)
                for other in self.unpushed.merged
                if worktree.git.is_ancestor(other, now)
            ]
        return list(dict.fromkeys(commit for line in lines for commit in line.commits))
