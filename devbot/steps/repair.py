"""The private step that follows a failed gate."""

from devbot.api import Context, Step
from devbot.pipeline.definition import REPAIR
from devbot.pipeline.step import AgentChoice
from devbot.steps.asking import ask_for_repair
from devbot.steps.committing import commit_work


class Repair(Step):
    """Have the agent fix a gate's findings."""

    name = REPAIR

    def run(self, ctx: Context) -> None:
        """Repair, and commit if the work was committed."""
        loopback = ctx.loopback
        by = AgentChoice(agent=loopback.agent, model=loopback.model) if loopback else None
        ask_for_repair(ctx, ctx.loopback_reason, ctx.loopback_feedback, by)
        if ctx.committed:
            commit_work(ctx, "Fix what the checks found")
