"""The ways a run is cancelled: by a command, or by what a person does to its ticket."""

import time
from contextlib import suppress
from dataclasses import dataclass

from devbot.config.environment import Home
from devbot.core import events
from devbot.core.errors import BusyError, ConfigError, DevbotError, OutageError
from devbot.core.history import History
from devbot.core.secrets import Secrets
from devbot.core.text import one_line
from devbot.core.tracker import Task, Tracker, same_status
from devbot.delivery.holding import Cancellation, Hold, holding
from devbot.pipeline.ticket import Ticket
from devbot.process.tree import end_tagged
from devbot.store.journal import Journal
from devbot.store.leases import Leases
from devbot.store.store import Store

CLOSED = "The ticket was closed."
_BY_COMMAND = "It was cancelled with devbot runs cancel."
_PATIENCE_SECONDS = 30


class TicketClosedError(DevbotError):
    """A worker found the ticket closed, with no run to cancel."""


@dataclass(frozen=True)
class TicketWatch:
    """Cancels a run whose ticket a person has taken back."""

    ticket: Ticket
    tracker: Tracker
    """One of its own, since it is used beside the run's."""
    hold: Hold

    def look(self) -> None:
        """Read the ticket as it is now. If that fails, the work goes on."""
        # Read first: a move that is journalled by now has reached the tracker.
        before = self.ticket.journal.history
        with suppress(DevbotError):
            self.judge(self.tracker.fetch(self.ticket.task.reference), before)

    def judge(self, task: Task, before: History) -> None:
        """Cancel if the ticket, read after `before`, has been taken back."""
        # A tracker's own rules may move a ticket as soon as it has a pull request.
        is_pushed = self.ticket.journal.history.attempt.last(events.BranchWritten)
        cancellation = taken_back(task, before, self.ticket.statuses.in_progress)
        if cancellation and not is_pushed:
            self.hold.cancel(cancellation)


def taken_back(task: Task, run: History, in_progress: str | None) -> Cancellation | None:
    """Say whether a ticket is closed, or is out of the In Progress that devbot put it in."""
    seen = events.TicketSeen(status=task.status)
    if task.closed:
        return Cancellation(CLOSED, (seen,))
    if run.has_moved_to(in_progress) and not same_status(task.status, in_progress):
        where = f" to {one_line(task.status)}" if task.status else ""
        return Cancellation(f"The ticket was moved from {in_progress}{where}.", (seen,))
    return None


def can_go_on(run: History) -> bool:
    """Say whether a run is under way, or could be resumed."""
    resumable = ("failed", "waiting", "deferred", "interrupted")
    return run.finished is None or run.finished.status in resumable or run.is_retry_asked


def cancel_at_rest(store: Store, run: History, cancellation: Cancellation) -> History:
    """End a run that no other process has. Its task must be held."""
    end_tagged(f"{run.started.run_id}/")
    snapshot = run.finished.snapshot if run.finished else None
    finished = events.RunFinished(status="cancelled", reason=cancellation.reason, snapshot=snapshot)
    journal = Journal(store, run.started.run_id, Secrets())
    journal.record(*cancellation.seen, finished, events.OutcomeReported())
    return journal.history


def _kind(started: events.RunStarted) -> bool | None:
    """Only a run of its own kind takes a run's place: a ticket's, a round, or one with no agent."""
    return started.follow_up.is_round if started.follow_up else None


def cancel(home: Home, store: Store, run_id: str, reason: str = _BY_COMMAND) -> History:
    """Cancel a run, on whichever host it is, and wait for it to stop."""
    home.create()
    started, deadline = store.history(run_id).started, time.monotonic() + _PATIENCE_SECONDS
    runs = store.histories(started.task_id, with_follow_ups=started.follow_up is not None)
    rivals = [run for run in runs if _kind(run.started) == _kind(started)]
    if (latest := rivals[-1].started.run_id) != run_id:
        raise ConfigError(f"Run {latest} has taken the place of {run_id}.", "Name that one.")

    while can_go_on(run := store.history(run_id)):
        try:
            with holding(home, store, started.task_id, started.task_key):
                if can_go_on(run := store.history(run_id)):
                    return cancel_at_rest(store, run, Cancellation(reason))
        except BusyError:
            if not run.finished:  # Or else the task is held for another of its runs.
                Leases(store.database, home.id).ask_to_cancel(started.task_id, reason)
            if time.monotonic() > deadline:
                raise OutageError(
                    f"The process that has run {run_id} was told to stop, and has not answered.",
                    "If its host is down, run this again in a minute.",
                ) from None
            time.sleep(0.2)

    if run.finished and run.finished.status != "cancelled":
        raise ConfigError(
            f"Run {run_id} has ended as {run.finished.status}, so there is nothing to cancel.",
            f"See it with: devbot runs show {run_id}",
        )
    return run
