"""The `finalize` step."""

from devbot.api import Context, Halt, Step
from devbot.core.errors import GitError
from devbot.core.events import AgentCallFinished, BranchWritten, WorkSaved
from devbot.core.text import listed
from devbot.core.work import Snapshot
from devbot.git.checkout import uses_lfs
from devbot.git.upstream import Upstream
from devbot.pipeline.agenda import due_again
from devbot.pipeline.results import Conclusion, Recheck, Result
from devbot.steps.committing import (
    commit_work,
    committer_for,
    has_changes,
    nothing_changed,
    validate_pre_push,
)
from devbot.steps.failures import how_it_failed
from devbot.steps.pull_request import publish_pull_request
from devbot.steps.table import publish_status


class Finalize(Step):
    """Make sure that the gates hold for the last commit, then publish it."""

    name = "finalize"

    def run(self, ctx: Context) -> Result | None:
        """Publish only in a pass that finds nothing to change and no gate stale."""
        run = ctx.run
        upstream = run.upstream if run.options.pushes else None
        remote_tip = None
        if ctx.enable_git:
            _keep_only_commits(ctx)
            if upstream:
                _take_in_local_commits(ctx)
                remote_tip = _take_in_new_commits(ctx, upstream)
            validate_pre_push(ctx, remote_tip)

        work = run.workdir.snapshot()
        if ctx.enable_git and work != run.history.checkpoint:
            # Journalled before anything is pushed, or a resumed run would make these commits anew.
            return Recheck()
        if not has_changes(ctx, work):
            return nothing_changed(ctx)
        attempt = run.history.attempt
        if step := due_again(run.pipeline, attempt, work.tree, lambda it: not run.unmet_by(it)):
            return Recheck(step)
        if ctx.enable_git and run.pipeline.gates:
            _warn_of_ignored_files(ctx)

        if upstream and not _push(ctx, upstream, remote_tip):
            return Recheck()
        if ctx.create_pr:
            publish_pull_request(ctx)
        elif upstream:
            publish_status(ctx)
        elif ctx.enable_git:
            _write_local_branch(ctx)
        return None


def _keep_only_commits(ctx: Context) -> None:
    worktree = ctx.run.worktree
    worktree.touch()  # What is published never rests on an earlier look.
    work = worktree.snapshot()
    committed = worktree.tree_of(str(work.head))
    loose = worktree.between(committed, work.tree, renames=False)
    if modified := [change.path for change in loose if change.status != "added"]:
        raise Conclusion(
            Halt(
                f"A step after commit left these files modified: {listed(modified)}. "
                'Such a step should return Repeat("commit", 1).'
            )
        )
    if loose:
        # They go, so that no gate's pass rests on a file that is not pushed.
        ctx.warn(f"Untracked files were left out: {listed(change.path for change in loose)}.")
        worktree.restore(work.model_copy(update={"tree": committed}))
    if work.head != work.settled:
        commit_work(ctx)


def _warn_of_ignored_files(ctx: Context) -> None:
    """They cannot be removed, as untracked files are: they may be installed dependencies."""
    written = {path for call in ctx.run.history.all(AgentCallFinished) for path in call.ignored}
    ignored = tuple(ctx.run.worktree.ignored)
    if left := [p for p in written if p.startswith(ignored) and (ctx.working_dir / p).exists()]:
        ctx.run.warn(
            f"The agent wrote {listed(sorted(left))}, which git ignores. "
            "The gates could read them, and they are not delivered."
        )


def _take_in_local_commits(ctx: Context) -> None:
    """Take what a person has committed on the local branch that the run was delivered to."""
    worktree = ctx.run.worktree
    if not (local := [each for each in ctx.run.history.all(BranchWritten) if not each.pushed]):
        return
    branch, delivered = local[-1].branch, local[-1].commit
    tip = worktree.repository.branches().get(branch, delivered)
    is_as_delivered = worktree.settled == delivered
    if tip == delivered or (
        not is_as_delivered and worktree.git.is_ancestor(tip, worktree.settled)
    ):
        return

    if place := worktree.leak("log", f"{delivered}..{tip}"):
        raise Conclusion(Halt(f"A credential is in {place}, so nothing was pushed."))
    if is_as_delivered:
        # The branch as it stands: a merge would bring back what an amended commit took out.
        worktree.sweep()
        tree = worktree.git("rev-parse", f"{tip}^{{tree}}")
        worktree.restore(Snapshot(tree=tree, head=tip, settled=tip))
    else:
        _merge(ctx, tip, f"Someone committed on the local branch {branch}")
    taken_in = f"Commits that were made on the local branch {branch} were taken in."
    ctx.run.warn(taken_in, ctx.step.id, lasting=True)


def _take_in_new_commits(ctx: Context, upstream: Upstream) -> str | None:
    """Merge what a person has pushed to the branch, and return the remote's tip."""
    worktree = ctx.run.worktree
    branch = worktree.origin.branch
    tip = upstream.tip(branch)
    start = worktree.origin.start_commit
    if tip and worktree.origin.is_continued and not worktree.git.is_ancestor(start, tip):
        # A merge would bring back the commits that they took out.
        raise Conclusion(Halt(f"Someone rewrote {branch} during the run, so nothing was pushed."))
    if tip and not worktree.git.is_ancestor(tip, worktree.settled):
        _merge(ctx, tip, f"Someone pushed to {branch}")
        merged_in = f"Commits that were pushed to {branch} during the run were merged in."
        ctx.run.warn(merged_in, ctx.step.id, lasting=True)
    return tip


def _merge(ctx: Context, tip: str, what_happened: str) -> None:
    committer = committer_for(ctx)
    ctx.run.worktree.sweep()
    ended = committer.merge(tip)
    if not ended.ok:
        failure = how_it_failed("git merge", ended, ctx.step.timeout)
        reason = f"{what_happened}, and their commits do not merge with this work."
        raise Conclusion(Halt(f"{reason}\n\n{failure}"))
    committer.seal()


def _push(ctx: Context, upstream: Upstream, remote_tip: str | None) -> bool:
    """Push the last commit, unless someone else has pushed in the meantime."""
    run, worktree = ctx.run, ctx.run.worktree
    commit, branch, start = worktree.settled, worktree.origin.branch, worktree.origin.start_commit
    if remote_tip != commit:
        if place := worktree.leak("log", f"{start}..{commit}"):
            raise Conclusion(Halt(f"A credential is in {place}, so nothing was pushed."))
        run.reconsider()
        run.policy.require("push", branch=branch, commit=commit)
        _bring_home(ctx, commit)
        try:
            upstream.push(commit, branch, lfs=uses_lfs(worktree.repository, commit))
        except GitError:
            if upstream.tip(branch) == remote_tip:
                raise
            return False
    run.record(BranchWritten(branch=branch, commit=commit, pushed=True))
    return True


def _bring_home(ctx: Context, commit: str) -> None:
    """Give the user's repository a commit's objects. The journal has usually packed them."""
    run, worktree = ctx.run, ctx.run.worktree
    work = Snapshot(tree=worktree.tree_of(commit), head=commit, settled=commit)
    saved = [each.pack for each in run.history.all(WorkSaved) if each.snapshot == work]
    start = worktree.origin.start_commit
    pack = run.journal.store.get(saved[-1]) if saved else worktree.pack([commit], known=start)
    worktree.repository.receive(pack)


def _write_local_branch(ctx: Context) -> None:
    worktree, repository = ctx.run.worktree, ctx.run.worktree.repository
    commit, branch = worktree.settled, worktree.origin.branch
    _bring_home(ctx, commit)
    if not repository.create_branch(branch, commit):
        branch = f"{branch}-{commit[:8]}"
        ctx.warn(
            f"The local branch {worktree.origin.branch} is in use, so the work is on {branch}."
        )
        if not repository.create_branch(branch, commit):
            raise GitError(f"Cannot create the branch {branch}.", "Rename the branch in its way.")
    ctx.run.record(BranchWritten(branch=branch, commit=commit, pushed=False))
