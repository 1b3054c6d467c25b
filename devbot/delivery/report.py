"""Telling the ticket how a run ended."""

from collections.abc import Callable

from devbot.core import events
from devbot.core.errors import DevbotError, DiskError, LeaseLostError, OutageError
from devbot.core.history import History
from devbot.delivery.wording import ticket_comment
from devbot.pipeline.ticket import Ticket

_TOLD = ("delivered", "planned", "incomplete", "waiting", "failed")


def report(ticket: Ticket, write: Callable[[], None] | None = None) -> None:
    """Link, move and comment. After an outage the outcome stands, and the next run tries again.

    A follow-up has its own way to `write`, which is to the pull request.
    """
    journal, what = ticket.journal, "pull request" if write else "ticket"
    try:
        write() if write else _write(ticket)
    except (LeaseLostError, DiskError):
        raise
    except OutageError as error:
        text = f"The {what} was not updated: {error.cause} Running devbot again updates it."
        journal.record(events.Warned(text=text, until_reported=True))
        return
    except DevbotError as error:
        journal.record(events.Warned(text=f"The {what} was not updated: {error}"))
    except (Exception, SystemExit) as error:
        text = ticket.policy.registry.explain(
            error, f"the {'forge' if write else 'tracker'} failed"
        )
        journal.record(events.Warned(text=f"The {what} was not updated: {text}"))
    journal.record(events.OutcomeReported())


def topic_of_outcome(history: History) -> str:
    """Name the comment to write. It is edited from then on, but a question or a plan stays."""
    asked = sum(
        each.status in ("waiting", "planned") for each in history.all(events.RunFinished)[:-1]
    )
    topic = f"{history.started.topic}-{asked + 1}" if asked else history.started.topic
    # Whatever follows a question counts as its answer, so it never takes an older comment's place.
    is_asking = history.finished is not None and history.finished.status == "waiting"
    return f"{topic}-asks" if is_asking else topic


def _write(ticket: Ticket) -> None:
    history = ticket.journal.history
    status = history.finished.status if history.finished else None
    pull_request = history.last(events.PullRequestPublished)
    if status == "delivered" and pull_request:
        ticket.link(pull_request.url, f"Pull request {pull_request.number}")
        ticket.move(ticket.statuses.in_review)
    elif status == "incomplete":
        ticket.move(ticket.statuses.todo)

    if status in _TOLD:
        comment = ticket_comment(ticket.journal.history, ticket.tracker.max_comment_length)
        ticket.comment(topic_of_outcome(history), comment)
