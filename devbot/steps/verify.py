"""The `verify` step."""

from pydantic import PrivateAttr

from devbot.api import Context, Continue, Fail, Gate, Halt, NoVerdictError, Priority, Skip
from devbot.pipeline.results import StepResult
from devbot.pipeline.step import Site
from devbot.steps.instructions import instructions_in
from devbot.steps.judging import Judge


class Verify(Gate):
    """An agent with a fresh context judges the diff against the ticket."""

    name = "verify"

    min_severity: Priority = "high"
    """Findings at or above it fail the gate."""
    agent: str | None = None
    """As `--agent`. By default, the run's."""
    model: str | None = None
    """By default, that agent's."""
    prompt: str | None = None
    """A file of instructions, or the instructions themselves."""

    _judge: Judge = PrivateAttr()

    def prepare(self, site: Site) -> None:
        """Read the prompt, and ask for the agent."""
        instructions = instructions_in(self.prompt, self.id, site)
        site.agents.append((self.agent, self.model))
        is_first = not any(isinstance(step, Verify) for step in site.earlier)
        key, stem = ("verification", "verify") if is_first else (self.artifact_key, self.id)
        self._judge = Judge("verify", key, stem, instructions, self.agent, self.model)

    def run(self, ctx: Context) -> StepResult:
        """Fail on findings of `minSeverity` or higher."""
        if not ctx.enable_git:
            return Skip("verify skipped: git workflow disabled")
        try:
            verdict = self._judge.verdict(ctx)
        except NoVerdictError as error:
            return Halt(f"Verification failed twice: {error.cause}")

        data, met = verdict.model_dump(mode="json"), sum(each.met for each in verdict.criteria)
        note = f"{met} of {len(verdict.criteria)} criteria met" if verdict.criteria else None
        if blocking := ctx.filter_by_priority([*verdict.unmet, *verdict.items], self.min_severity):
            failure = verdict.model_copy(update={"approved": False, "items": tuple(blocking)})
            return Fail(failure, data, note=note)
        return Continue(data, note=note)
