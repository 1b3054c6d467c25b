"""The `plan` step."""

from functools import partial

from pydantic import Field, PrivateAttr

from devbot.api import Context, Continue, Halt, Priority, Skip, Step, StepResult
from devbot.core.answers import closing_questions
from devbot.core.events import Planned
from devbot.core.plan import NoPlanError, subtasks_in
from devbot.core.text import counted
from devbot.pipeline.definition import ASKED_PLAN
from devbot.pipeline.results import Conclusion
from devbot.pipeline.step import Site
from devbot.steps.asking import prompt_for, waiting_for
from devbot.steps.instructions import instructions_in
from devbot.steps.voting import Jury, Quorum, Reviewers


class Plan(Step):
    """An agent reads the code and writes a plan, which the implementer gets."""

    name = "plan"

    agent: str | None = None
    """As `--agent`. By default, the run's."""
    model: str | None = None
    """By default, that agent's."""
    prompt: str | None = None
    """A file of instructions, or the instructions themselves."""
    split: bool = False
    """Have the plan list subtasks, which `implement` does in parallel where it can."""
    reviewers: Reviewers = ()
    """As a `panel`'s. They vote on the plan."""
    quorum: Quorum = "majority"
    """How many of them must approve."""
    min_severity: Priority = "high"
    """A finding at or above it is a vote against."""
    max_iterations: int = Field(default=3, ge=0, le=100, strict=True)
    """The most revisions after a vote against."""

    _instructions: str | None = PrivateAttr(None)
    _jury: Jury | None = PrivateAttr(None)

    def prepare(self, site: Site) -> None:
        """Read the prompts, and ask for the agents."""
        self._instructions = instructions_in(self.prompt, self.id, site)
        site.agents.append((self.agent, self.model))
        if self.reviewers:
            self._jury = Jury.of(self.reviewers, self.quorum, self.min_severity, self.id, site)

    def run(self, ctx: Context) -> StepResult:
        """Write the plan, and revise it until it is approved."""
        last = ctx.run.history.last(Planned)
        if last and not ctx.loopback and self._still_holds(last, ctx):
            return Continue()

        feedback = ctx.loopback_feedback.markdown if ctx.loopback_feedback else None
        plan = self._write(ctx, last if feedback else None, feedback)
        revisions = 0
        while self._jury:
            prompt = partial(prompt_for, ctx, "plan_review", plan=plan.text)
            vote = self._jury.vote(ctx, prompt, about=plan.text)
            if vote.result == "approved":
                break
            if vote.result == "no-quorum":
                return Halt(f"The plan has no quorum: {vote.tally}. {vote.silence}", vote.data)
            if revisions == self.max_iterations:
                refusal = f"The plan was not approved after {counted(revisions, 'revision')}."
                return Halt(f"{refusal}\n\n{vote.verdict.markdown}", vote.data)
            plan, revisions = self._write(ctx, plan, vote.verdict.markdown), revisions + 1

        ctx.run.record(plan)
        return Continue({"revisions": revisions})

    def _still_holds(self, plan: Planned, ctx: Context) -> bool:
        """A retry keeps a plan that work has been done on, so that its subtasks are kept too."""
        history = ctx.run.history
        is_begun = history.since(Planned).has_edited
        return is_begun and plan.ticket == history.fetched.fingerprint

    def _write(self, ctx: Context, earlier: Planned | None, feedback: str | None) -> Planned:
        problem = None
        for _ in range(2):
            prompt = prompt_for(
                ctx,
                "plan",
                instructions=self._instructions,
                split=self.split,
                earlier=earlier and earlier.text,
                feedback=feedback,
                problem=problem,
            )
            text = ctx.calls.call(
                "plan", prompt, read_only=True, agent=self.agent, model=self.model
            )
            if questions := closing_questions(text):
                raise Conclusion(waiting_for(questions))
            try:
                if not text:
                    raise NoPlanError("the answer is empty")
                subtasks = subtasks_in(text) if self.split else ()
            except NoPlanError as error:
                problem = error.cause
                continue
            path = ctx.run.write("plan.md", text + "\n")
            ctx.artifacts.add_file(key="plan", path=path, title="Plan", kind="explanation")
            return Planned(text=text, subtasks=subtasks, ticket=ctx.run.history.fetched.fingerprint)
        raise Conclusion(Halt(f"Planning failed twice: {problem}"))


class AskedPlan(Plan):
    """What `--plan-only` runs in a pipeline whose `plan` step is absent, or may be skipped."""

    name = ASKED_PLAN

    def run(self, ctx: Context) -> StepResult:
        """Write a plan, unless that step has."""
        if ctx.run.history.attempt.last(Planned) and not ctx.run.options.plan_only:
            return Skip("There is a plan already.")
        return super().run(ctx)
