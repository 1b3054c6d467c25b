"""The `implement` step."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from devbot.api import ConfigError, Context, Step
from devbot.core import limits
from devbot.core.events import Planned, SummarySet
from devbot.pipeline.step import AgentChoice, Site
from devbot.steps.asking import ask_for_edits, ask_for_repair, prompt_for
from devbot.steps.candidates import best_of
from devbot.steps.committing import has_changes
from devbot.steps.description import template_of
from devbot.steps.setting_up import set_up
from devbot.steps.splitting import Split
from devbot.steps.voting import so_many


class Implement(Step):
    """Run the agent on the task."""

    name = "implement"

    agent: str | None = None
    """As `--agent`. By default, the run's."""
    model: str | None = None
    """By default, that agent's."""
    candidates: Annotated[
        tuple[AgentChoice, ...],
        Field(max_length=limits.LANES),
        BeforeValidator(so_many, json_schema_input_type=int | list[AgentChoice]),
    ] = ()
    """Attempts to make at once: a number, or a list with each one's `agent` and `model`."""
    judge: AgentChoice = Field(default_factory=AgentChoice)
    """Who picks among the candidates that the checks leave."""

    def prepare(self, site: Site) -> None:
        """Ask for the agents."""
        if len(self.candidates) > 1 and any(getattr(it, "split", False) for it in site.earlier):
            raise ConfigError("candidates do not go with a plan's split.", "Take one of them out.")
        site.agents += [(each.agent, each.model) for each in (*self._authors, self.judge)]

    def run(self, ctx: Context) -> None:
        """Implement the task, or repair the work if a later step has sent it back."""
        first, *others = self._authors
        if ctx.loopback:
            ask_for_repair(ctx, ctx.loopback_reason, ctx.loopback_feedback, by=first)
            return

        plan = ctx.run.history.last(Planned)
        resumed = ctx.calls.has_unfinished_work or has_changes(ctx, ctx.run.history.checkpoint)
        values = {"template": template_of(ctx), "resumed": resumed}
        fans_out = bool(others or (plan and plan.subtasks))
        if fans_out and not ctx.enable_git:
            ctx.warn("Candidates and subtasks need worktrees, so with --no-git one call did all.")

        if not fans_out or not ctx.enable_git:
            summary = ask_for_edits(ctx, "implement", by=first, **values)
        else:
            summary = (
                Split(ctx, plan, first).run()
                if plan and plan.subtasks
                else best_of(ctx, prompt_for(ctx, "implement", **values), self._authors, self.judge)
            )
            ctx.run.record(SummarySet(text=summary))
            set_up(ctx.run)  # What the agents installed stayed in their own worktrees.
        ctx.run.write("implementation-summary.md", summary + "\n")

    @property
    def _authors(self) -> list[AgentChoice]:
        own = AgentChoice(agent=self.agent, model=self.model)
        return [
            each if each.agent else own.model_copy(update={"model": each.model or own.model})
            for each in self.candidates or [own]
        ]
