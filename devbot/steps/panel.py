"""The `panel` step."""

from functools import partial

from pydantic import Field, PrivateAttr

from devbot.api import Context, Continue, Fail, Gate, Halt, Priority, Skip, StepResult, Warn
from devbot.core.text import counted
from devbot.pipeline.step import Site
from devbot.steps.asking import prompt_for
from devbot.steps.voting import Jury, Quorum, Reviewers


class Panel(Gate):
    """Several agents review the diff at once, and vote."""

    name = "panel"

    reviewers: Reviewers = Field(min_length=1)
    """Each may have a `name`, `prompt`, `agent` and `model`. A number means that many alike."""
    quorum: Quorum = "majority"
    """How many of them must approve: over half, two thirds, or all."""
    min_severity: Priority = "high"
    """A finding at or above it is a vote against."""

    _jury: Jury = PrivateAttr()

    def prepare(self, site: Site) -> None:
        """Read the prompts, and ask for the agents."""
        self._jury = Jury.of(self.reviewers, self.quorum, self.min_severity, self.id, site)

    def run(self, ctx: Context) -> StepResult:
        """Fail with all of their findings, for one repair."""
        if not ctx.enable_git:
            return Skip("panel skipped: git workflow disabled")
        vote = self._jury.vote(ctx, partial(prompt_for, ctx, "review", diff=ctx.diff_for_prompt()))
        ctx.artifacts.add_file(
            key=self.artifact_key,
            path=ctx.run.write(f"{self.id}-feedback.json", vote.verdict.model_dump_json(indent=2)),
            title=f"Vote of {self.id}",
            kind="verification",
        )

        if vote.result == "no-quorum":
            return Halt(f"'{self.id}' has no quorum: {vote.tally}. {vote.silence}", vote.data)
        if vote.result == "rejected":
            return Fail(vote.verdict, vote.data, note=vote.tally)
        outvoted = "; ".join(map(str, vote.verdict.items))
        doubts = [outvoted and f"{self.id} outvoted these findings: {outvoted}", vote.silence]
        if doubt := " ".join(filter(None, doubts)):
            return Warn(doubt, vote.data, note=vote.tally)
        return Continue(vote.data, note=vote.tally)

    def about(self) -> str:
        """Say who votes, and how."""
        return f"{counted(len(self.reviewers), 'agent')} review the diff; quorum: {self.quorum}."
