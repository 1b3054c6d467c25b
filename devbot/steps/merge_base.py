"""The private step with which a round begins, if its pull request conflicts."""

from functools import partial

from devbot.api import Context, Halt, Skip, Step, StepResult
from devbot.core.text import listed
from devbot.git.checkout import uses_lfs
from devbot.git.merging import BaseMerge
from devbot.pipeline.definition import MERGE_BASE
from devbot.steps.asking import ask_for_edits
from devbot.steps.committing import commit_message, commit_work, committer_for
from devbot.steps.failures import how_it_failed
from devbot.steps.setting_up import set_up

_TRIES = 3


class MergeBase(Step):
    """Merge the base in, and have the agent resolve what conflicts."""

    name = MERGE_BASE

    def run(self, ctx: Context) -> StepResult | None:
        """Leave one merge commit, with no marker in it."""
        run, worktree, committer = ctx.run, ctx.run.worktree, committer_for(ctx)
        origin, merge = worktree.origin, BaseMerge(worktree, committer.hooks)
        if worktree.git.is_ancestor(origin.base_commit, origin.start_commit):
            return Skip(f"The branch has all of {origin.base} already.")
        if merge.moves_submodules:
            return Halt(f"{origin.base} has changed a submodule, so a person must merge it.")
        if run.upstream and uses_lfs(worktree.repository, origin.base_commit):
            run.upstream.fetch_lfs(origin.base_commit)

        # After a question or a retry, the files hold what the agent or a person has resolved.
        found, title = worktree.snapshot(), f"Merge {origin.base}"
        merge.start_over()
        if conflicts := merge.draft():
            if large := merge.in_lfs(conflicts):
                return Halt(f"A person must merge what conflicts in Git LFS: {listed(large)}.")
            draft = worktree.snapshot()
            if worktree.git.is_ancestor(origin.base_commit, str(found.settled)):
                worktree.restore(draft.model_copy(update={"tree": found.tree}))
            if trouble := _resolve(ctx, merge, conflicts, draft.tree):
                return Halt(trouble)
            commit_work(ctx, title)
            merge.conclude()
        elif (ended := committer.merge(origin.base_commit, commit_message(ctx, title))).ok:
            committer.seal()
        else:
            return Halt(how_it_failed("git merge", ended, ctx.step.timeout))

        set_up(run)  # The base may need other dependencies.
        return None


def _resolve(ctx: Context, merge: BaseMerge, conflicts: list[str], draft: str) -> str | None:
    """Ask until no marker is left. If that fails, say why."""
    worktree = ctx.run.worktree
    marked = merge.with_markers(conflicts, draft)
    unmarked = [path for path in conflicts if path not in marked]
    for _ in range(_TRIES):
        ask_for_edits(ctx, "conflict", base=worktree.origin.base, marked=marked, unmarked=unmarked)
        tree = worktree.snapshot().tree
        edited = merge.changed(draft, tree)
        if not (marked := merge.with_markers([*dict.fromkeys([*conflicts, *edited])], tree)):
            break
    else:
        return f"Conflict markers are still in {listed(marked)} after {_TRIES} tries."

    if not edited:
        return f"The agent left the conflicts in {listed(conflicts)} as they were."
    dropped, untouched = merge.dropped(tree), [path for path in unmarked if path not in edited]
    if lost := [path for path in untouched if path in dropped]:
        return (
            f"The agent left the conflicts in {listed(lost)} as they were, which would undo "
            f"what {worktree.origin.base} did there. A person must merge it."
        )

    warn = partial(ctx.run.warn, step=ctx.step.id, lasting=True)
    if undone := [path for path in edited if path in dropped and path not in conflicts]:
        warn(f"The merge undoes what {worktree.origin.base} did to {listed(undone)}.")
    if untouched:
        warn(f"These conflict with no markers, and were kept as they were: {listed(untouched)}.")
    return None
