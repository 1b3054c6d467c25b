"""The `commit` step."""

from devbot.api import Context, Skip, Step, StepResult
from devbot.steps.committing import commit_work, committer_for, has_changes, nothing_changed


class Commit(Step):
    """Commit the work, through the repository's hooks."""

    name = "commit"

    def run(self, ctx: Context) -> StepResult | None:
        """Halt if there is nothing to deliver."""
        if not ctx.enable_git:
            skipped = Skip("commit skipped: git workflow disabled")
            return skipped if has_changes(ctx) else nothing_changed(ctx)

        if not has_changes(ctx, ctx.run.history.checkpoint):
            committer_for(ctx).recover_side_work()
        commit_work(ctx, _title_of_round(ctx))
        return None if has_changes(ctx) else nothing_changed(ctx)


def _title_of_round(ctx: Context) -> str | None:
    if not (follow_up := ctx.run.history.follow_up):
        return None
    return "Address the review" if follow_up.requests else "Fix the failed checks"
