"""The `approve` step."""

from hashlib import sha256

from pydantic import Field, PrivateAttr

from devbot.api import Context, Continue, Halt, Repeat, Step, StepResult, Wait
from devbot.core.events import Planned
from devbot.core.markup import fenced
from devbot.core.text import listed
from devbot.pipeline.step import Site

_SHOWN_CHARACTERS = 20_000


class Approve(Step):
    """Wait for a person to approve the plan, or the work."""

    name = "approve"

    message: str | None = None
    """What to ask. It stands above what is shown."""
    max_iterations: int = Field(default=3, ge=1, le=100, strict=True)
    """How often a rejection's comment is acted on."""

    _earlier: dict[str, str] = PrivateAttr(default_factory=dict)

    def prepare(self, site: Site) -> None:
        """Note what comes before, since that is what a person is shown."""
        self._earlier = {step.name: step.id for step in site.earlier}

    @property
    def judges_tree(self) -> bool:
        """After `commit`, an approval holds only for the files that were shown."""
        return "commit" in self._earlier

    def run(self, ctx: Context) -> StepResult:
        """Go on after an approval. A rejection goes back to whatever made the thing."""
        essence, shown = self._work(ctx) if "implement" in self._earlier else self._plan(ctx)
        subject = sha256(f"{self.id}\0{essence}".encode(errors="replace")).hexdigest()
        if not (decision := ctx.decision_on(subject)):
            return Wait("\n\n".join(filter(None, [self.message, shown])), approval=subject)
        if decision.approved:
            return Continue({"by": decision.by}, note=f"approved by {decision.by}")

        maker = self._earlier.get("implement") or self._earlier.get("plan")
        reason = f"{decision.by} rejected it."
        if not maker or not decision.comment.strip():
            return Halt(f"{reason} {decision.comment}".strip())
        return Repeat(maker, self.max_iterations, reason=reason, feedback=decision.comment)

    def _plan(self, ctx: Context) -> tuple[str, str]:
        if plan := ctx.run.history.last(Planned):
            return plan.text, f"The plan:\n\n{plan.text}"
        return ctx.run.history.fetched.fingerprint, "May devbot start on this ticket as it stands?"

    def _work(self, ctx: Context) -> tuple[str, str]:
        diff = ctx.get_diff()
        file = ctx.run.write(f"{self.id}.diff", diff)
        parts = [
            f"The change to {listed((each.path for each in ctx.changes()), most=50)}:",
            fenced(diff, "diff")
            if len(diff) <= _SHOWN_CHARACTERS
            else f"It is too long to show. Read it in the dashboard, or the run's {file.name}.",
            ctx.implementation_summary,
        ]
        return ctx.run.workdir.snapshot().tree, "\n\n".join(filter(None, parts))
