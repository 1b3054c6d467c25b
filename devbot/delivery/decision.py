"""What running a task again means: a pure function of its latest run and its ticket."""

from dataclasses import dataclass
from typing import Literal

from devbot.core import events
from devbot.core.history import CLARITY, History
from devbot.core.options import RunOptions


@dataclass(frozen=True)
class Decision:
    """What to do, and why."""

    action: Literal["start", "resume", "retry", "leave"]
    reason: str
    is_first: bool = False


def decide(
    latest: History | None, options: RunOptions, *, changed: bool, decided: bool = False
) -> Decision:
    """Choose between a new run, going on with the latest, and leaving its outcome as it is."""
    if latest is None:
        return Decision("start", "The task is new.", is_first=True)
    if latest.refusal:
        return Decision("start", "The fleet's policy is applied again.")
    origin = latest.started.origin
    if origin and options.pr_target_branch not in (None, origin.base):
        return Decision("start", "The base is another than last time.")

    status = latest.finished.status if latest.finished else "killed"
    was_cut_short = status in ("killed", "interrupted", "deferred") or not latest.reported
    # The same command must finish a forced run that was cut short, not force yet another.
    if options.force and not (was_cut_short and latest.options.force):
        return Decision("start", "--force was given.")

    goes_on = status in ("killed", "interrupted", "deferred", "failed", "waiting")
    if options.plan_only and (goes_on or latest.is_retry_asked) and not latest.options.plan_only:
        return Decision("start", "--plan-only was given, and the last run would write code.")

    if latest.is_retry_asked:
        return Decision("retry", "A retry was asked for.")

    match status:
        case "failed" if not latest.has_edited:
            return Decision("start", "The last run failed before any work was done.")
        case "killed" | "interrupted" | "deferred" | "failed":
            return Decision(
                "resume", f"Going on with run {latest.started.run_id}, which did not finish."
            )
        case "waiting" if latest.awaited_approval and not decided:
            return Decision("leave", "Nobody has approved or rejected it yet.")
        case "waiting" if latest.finished and latest.finished.approval:
            return Decision("resume", "A person has decided.")
        case "waiting" if changed or _is_answered(latest, options):
            return Decision("resume", "There is an answer.")
        case "waiting":
            return Decision("leave", "There is no answer yet.")
        case _ if changed:
            return Decision("start", "The ticket has changed.")
        case "planned" if not options.plan_only:
            return Decision("resume", "There is a plan to carry out.")
        case "delivered" if _asks_for_more(latest, options) and not options.plan_only:
            return Decision("resume", "The work is done, and only needs publishing.")
    return Decision("leave", "The ticket has not changed since this run.")


def _is_answered(latest: History, options: RunOptions) -> bool:
    asked = latest.last(events.StepFinished)
    is_waived = asked is not None and asked.step == CLARITY and not options.clarity_check
    return is_waived or latest.since(events.RunFinished).last(events.Answered) is not None


def _asks_for_more(latest: History, options: RunOptions) -> bool:
    if options.create_pr:
        return latest.last(events.PullRequestPublished) is None
    return options.push and not any(each.pushed for each in latest.all(events.BranchWritten))
