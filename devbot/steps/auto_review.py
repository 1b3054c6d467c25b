"""The `auto-review` step."""

from devbot.api import Context, NoVerdictError, Skip, Step, StepResult, Verdict, Warn
from devbot.steps.asking import ask_for_repair
from devbot.steps.committing import commit_work, validate_pre_push
from devbot.steps.judging import Judge


class AutoReview(Step):
    """An agent reviews the diff, and findings of medium or higher are fixed."""

    name = "auto-review"

    def run(self, ctx: Context) -> StepResult | None:
        """Review and fix, up to the cap. What remains is a warning."""
        if not ctx.auto_review:
            return Skip("it needs --auto-review")
        if not ctx.enable_git:
            return Skip("auto-review skipped: git workflow disabled")

        result = self._review(ctx)
        if ctx.run.upstream and ctx.run.options.pushes:
            validate_pre_push(ctx, ctx.run.upstream.tip(ctx.run.worktree.origin.branch))
        return result

    def _review(self, ctx: Context) -> Warn | None:
        # The last fix is reviewed too, or nobody would know what remains.
        fixes = 0
        while True:
            try:
                verdict = Judge("review", self.artifact_key, self.id).verdict(ctx)
            except NoVerdictError as error:
                return Warn(f"{self.id} gave no verdict: {error.cause}")
            findings = ctx.filter_by_priority(verdict.items, "medium")
            if not findings:
                return None
            if fixes == ctx.auto_review_iterations:
                return Warn(f"{self.id} left these open: " + "; ".join(map(str, findings)))

            fixes += 1
            feedback = Verdict(approved=False, summary=verdict.summary, items=tuple(findings))
            ask_for_repair(ctx, "A review found these problems.", feedback)
            commit_work(ctx, "Fix what the review found")
