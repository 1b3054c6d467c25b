"""What becomes of a ticket once its process has ended: a pure function, and its result's form."""

from typing import Any, Literal, Self

from devbot.config.workspace import Limits
from devbot.core.errors import BusyError, ConfigError, DevbotError
from devbot.core.events import PullRequestPublished
from devbot.core.history import History
from devbot.core.outcome import Status
from devbot.core.secrets import Secrets
from devbot.core.text import plain
from devbot.core.value import Value
from devbot.delivery.cancelling import TicketClosedError
from devbot.store.ledger import Entry
from devbot.trackers.schedule import PREFIX

_HOUR = 3600
_WATCHED_SECONDS = 90 * 24 * _HOUR
_LONGEST_LIMIT_SECONDS = 6 * _HOUR
_REASON_CHARACTERS = 2000


class Result(Value):
    """How a task's process ended."""

    status: Status | Literal["refused", "busy"]
    reason: str | None = None
    run_id: str | None = None
    branch: str | None = None
    pr_url: str | None = None
    is_reported: bool = True
    is_before_run: bool = False
    needs_person: bool = False
    resets_at: float | None = None
    look_again_in: float | None = None

    @classmethod
    def of_run(cls, run: History) -> Self:
        """Sum up a run that has ended."""
        finished, origin, published = (
            run.finished,
            run.started.origin,
            None if run.follow_up else run.last(PullRequestPublished),
        )
        assert finished
        return cls(
            status="refused" if run.refusal and not run.follow_up else finished.status,
            reason=finished.reason,
            run_id=run.started.run_id,
            branch=origin.branch if origin and published else None,
            pr_url=published.url if published else None,
            is_reported=run.reported,
            needs_person=finished.needs_person,
            resets_at=finished.resets_at.timestamp() if finished.resets_at else None,
        )

    @classmethod
    def of_error(cls, error: DevbotError, secrets: Secrets) -> Self:
        """Sum up what kept a run from beginning, or from ending."""
        reason = secrets.redact(str(error))
        match error:
            case BusyError():
                return cls(status="busy", reason=error.cause)
            case ConfigError():
                return cls(status="refused", reason=reason)
            case TicketClosedError():
                return cls(status="cancelled", reason=reason)
        return cls(status="failed", reason=reason, is_before_run=True)


def settled(
    entry: Entry, result: Result, limits: Limits, now: float, *, has_pr_ended: bool = False
) -> dict[str, Any]:
    """Return the changes to a ticket's entry. `due_at` says when it is tried again, if ever.

    A run can be entered again long after its pull request has ended, when nothing watches that.
    """
    changes: dict[str, Any] = {
        "state": result.status,
        "reason": plain(result.reason)[:_REASON_CHARACTERS] if result.reason else None,
        "run_id": result.run_id or entry.run_id,
        "due_at": None,
        "watched_until": None,
    }
    if result.pr_url:
        changes |= {"branch": result.branch, "pr_url": result.pr_url, "pr_open": not has_pr_ended}
    if result.status == "refused" and result.run_id:
        # The policy stopped it. Like one that has not begun, it is dropped if it leaves the query.
        changes["run_id"] = result.run_id if entry.pr_open else None
    elif result.run_id and not entry.source.startswith(PREFIX):
        changes["version"] = None  # A ticket can come back to the very version that it began at.
    if result.status in ("waiting", "incomplete", "failed", "stopped", "cancelled"):
        changes["watched_until"] = now + _WATCHED_SECONDS

    match result.status:
        case "unchanged" if result.look_again_in:
            return changes | {"due_at": now + result.look_again_in}
        case "interrupted":
            return changes | {"state": "ready", "due_at": now}
        case "busy":
            return changes | {"state": "ready", "due_at": now + limits.retry_delay}
        case "refused":
            # Some fixes, such as installing a program, leave no trace that a poll could see.
            return changes | {"due_at": now + _HOUR}
        case "deferred":
            wait = (result.resets_at or 0) - now
            wait = wait if wait > 0 else 5 * limits.retry_delay
            return changes | {"due_at": now + min(wait, _LONGEST_LIMIT_SECONDS)}

    is_unfinished = (
        result.status == "failed" and not result.needs_person
    ) or not result.is_reported
    if is_unfinished and entry.retries < limits.max_retries:
        wait = min(limits.retry_delay * 2 ** min(entry.retries, 30), max(_HOUR, limits.retry_delay))
        changes |= {"retries": entry.retries + 1, "due_at": now + wait}
    elif result.is_before_run:
        # There is no run for a person to retry, and another try costs no agent call.
        changes |= {"state": "refused", "due_at": now + _HOUR, "watched_until": None}
    return changes
