"""The calls that built-in steps make to the agent."""

from typing import Any, Literal

from devbot.api import Context, Verdict, Wait
from devbot.core.answers import closing_questions
from devbot.core.events import Planned
from devbot.core.text import listed
from devbot.pipeline.results import Conclusion
from devbot.pipeline.step import AgentChoice


def prompt_for(ctx: Context, name: str, /, **values: Any) -> str:
    """Fill in a prompt, with the ticket and what is known of the last attempt."""
    plan = ctx.run.history.last(Planned)
    return ctx.run.pipeline.prompts.render(
        name,
        task=ctx.task,
        task_content=ctx.task_content,
        briefing=ctx.run.history.attempt_started.briefing,
        **{"plan": plan and plan.text, **values},
    )


def ask_for_edits(
    ctx: Context,
    purpose: Literal["implement", "repair", "hook-fix", "follow-up", "conflict"],
    *,
    by: AgentChoice | None = None,
    **values: Any,
) -> str:
    """Have the agent edit, and return its answer. If it ends with questions, the run waits."""
    prompt = prompt_for(ctx, purpose.replace("-", "_"), **values)
    answer = ctx.calls.call(purpose, prompt, **dict(by or {}))
    if questions := closing_questions(answer):
        raise Conclusion(waiting_for(questions))
    return answer


def ask_for_repair(
    ctx: Context, reason: str | None, feedback: Verdict | None, by: AgentChoice | None = None
) -> None:
    """Have the agent fix findings."""
    findings = "\n\n".join(filter(None, [reason, feedback.markdown if feedback else None]))
    withheld = listed(ctx.run.worktree.withheld) if ctx.enable_git else ""
    findings = findings or "A later step gave no reason."
    ask_for_edits(ctx, "repair", by=by, findings=findings, withheld=withheld)


def waiting_for(questions: list[str], preface: str = "") -> Wait:
    """Put questions to a person."""
    numbered = "\n".join(f"{number}. {each}" for number, each in enumerate(questions, 1))
    return Wait(f"{preface}\n\n{numbered}".strip())
