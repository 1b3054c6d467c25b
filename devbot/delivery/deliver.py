"""The way of one task: fetch, decide, run the pipeline, report."""

import logging
import traceback
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from devbot.config.freezing import frozen_settings
from devbot.config.settings import Settings
from devbot.core import events
from devbot.core.errors import (
    ConfigError,
    DevbotError,
    LeaseLostError,
    PushRefusedError,
    UsageLimitError,
)
from devbot.core.history import History
from devbot.core.options import RunOptions
from devbot.core.outcome import Outcome
from devbot.core.secrets import Secrets
from devbot.core.text import plain
from devbot.delivery.admission import refusal_in, rule_on_steps
from devbot.delivery.answers import Reply
from devbot.delivery.cancelling import (
    CLOSED,
    TicketClosedError,
    TicketWatch,
    can_go_on,
    cancel_at_rest,
)
from devbot.delivery.case import Case, TaskName
from devbot.delivery.decision import Decision, decide
from devbot.delivery.holding import Cancellation, Hold, holding, repeating
from devbot.delivery.opening import Opening
from devbot.delivery.preparation import prepare
from devbot.delivery.report import report
from devbot.delivery.toolkit import Toolkit
from devbot.delivery.wiring import ticket_of, wire, workdir_of
from devbot.delivery.workplace import Workplace
from devbot.git.worktree import Worktree
from devbot.pipeline.importing import blame, described
from devbot.pipeline.runner import run_pipeline
from devbot.pipeline.ticket import Ticket
from devbot.store.journal import Journal
from devbot.store.store import Store

log = logging.getLogger(__name__)


class Watcher(Protocol):
    """Follows one task as it happens."""

    def event(self, event: events.Event) -> None:
        """Take a journalled event."""

    def activity(self, text: str) -> None:
        """Take a line on what the agent is doing."""

    def decided(self, task_key: str, decision: Decision) -> None:
        """Take what running the task turned out to mean."""


@dataclass(frozen=True)
class Order:
    """One task to deliver."""

    reference: str
    options: RunOptions
    retry: str | None = None
    """A run at which to make a new attempt."""
    reply: Reply | None = None
    """What a person says to a waiting run."""
    host: str | None = None
    """The worker whose task it is."""
    watch_seconds: float | None = None
    """How often to look whether a person has taken the ticket back."""


def deliver(order: Order, place: Workplace, watcher: Watcher) -> Outcome:
    """Take a task as far as it can go. Any error is an outcome too."""
    try:
        history = carry_out(order, place, watcher)
        return history.outcome(place.home.output_dir(history.started.run_id))
    except DevbotError as error:
        return refused(order.reference, error, place.secrets)
    except KeyboardInterrupt:
        return Outcome(task=plain(order.reference), status="interrupted")
    except (Exception, SystemExit) as error:
        log.error("%s", place.secrets.redact("".join(traceback.format_exception(error))))
        unexpected = DevbotError(f"{blame(error)}: {described(error)}")
        return refused(order.reference, unexpected, place.secrets)


def carry_out(order: Order, place: Workplace, watcher: Watcher) -> History:
    """Take a task as far as it can go, and return its run. Raises what kept one from ending."""
    name = TaskName.of(order.reference, place)
    place.home.create()
    with (
        Store(place.home.database) as store,
        holding(place.home, store, name.task_id, order.reference, order.host) as hold,
    ):
        return _handle(order, name, replace(place, confirm=hold.confirm), store, hold, watcher)


def refused(reference: str, error: DevbotError, secrets: Secrets | None = None) -> Outcome:
    """Return the outcome of a task for which no run began."""
    return Outcome(
        task=plain(reference),
        status=None if isinstance(error, ConfigError) else "failed",
        reason=plain(secrets.redact(str(error)) if secrets else str(error)),
    )


def _handle(
    order: Order, name: TaskName, place: Workplace, store: Store, hold: Hold, watcher: Watcher
) -> History:
    runs = store.histories(name.task_id)
    if named := order.retry or (order.reply and order.reply.run_id):
        _require_latest(named, runs)
    if order.reply:
        # Journalled at once, so that nothing that fails later can lose it.
        journal = Journal(store, order.reply.run_id, place.secrets)
        journal.record(order.reply.event(runs[-1]))
        runs[-1] = journal.history

    case = Case.fetch(name, place, _settings(order, runs, place, store), runs)
    if case.task.closed and order.watch_seconds is not None:
        return _closed(case, store)
    decision = (
        Decision("retry", "A retry was asked for.") if order.retry else case.decide(order.options)
    )
    watcher.decided(case.task.key, decision)

    opening = Opening(place, store, case, order.options, watcher.event)
    match decision.action:
        case "start" if _is_refused_as_before(case, place, order.options):
            return runs[-1]
        case "start":
            journal, toolkit = opening.start()
        case "retry":
            journal, toolkit = opening.retry(runs[-1])
        case "leave" if runs[-1].reported:
            return runs[-1]
        case "resume" | "leave":
            journal, toolkit = opening.resume(runs[-1], only_to_report=decision.action == "leave")

    ticket = ticket_of(journal, place, toolkit, case.tracker)
    if not journal.history.finished:
        watch = _watch(order, case, ticket, place, toolkit, hold)
        _work(ticket, place, toolkit, hold, watch, watcher)

    workdir, finished = workdir_of(place, journal.history, toolkit), journal.history.finished
    if finished and finished.status in ("delivered", "unchanged") and isinstance(workdir, Worktree):
        workdir.git_dir.remove()
    report(ticket)
    return journal.history


def _work(
    ticket: Ticket,
    place: Workplace,
    toolkit: Toolkit,
    hold: Hold,
    watch: TicketWatch | None,
    watcher: Watcher,
) -> None:
    """Run the pipeline, and journal how that ended, whatever happens."""
    run = snapshot = None
    look = watch.look if watch else lambda: None
    try:
        with hold.working(), repeating(look, watch.seconds) if watch else nullcontext():
            wired = wire(ticket, place, toolkit, watcher.activity, look)
            place.mending(partial(prepare, wired))
            finished = events.RunFinished(**dict(run_pipeline(run := wired)))
    except KeyboardInterrupt:
        finished = events.RunFinished(status="interrupted", reason="It was stopped by a signal.")
    except LeaseLostError:
        raise
    except UsageLimitError as error:
        finished = events.RunFinished(
            status="deferred", reason=str(error), resets_at=error.resets_at
        )
    except DevbotError as error:
        is_final = isinstance(error, PushRefusedError)
        finished = events.RunFinished(status="failed", reason=str(error), needs_person=is_final)
    except (Exception, SystemExit) as error:
        reason = _unexpected(error, ticket.journal, place, toolkit)
        finished = events.RunFinished(status="failed", reason=reason)

    seen: tuple[events.TicketSeen, ...] = ()
    if finished.status == "interrupted" and (cancellation := hold.cancellation):
        finished = events.RunFinished(status="cancelled", reason=cancellation.reason)
        seen = cancellation.seen
    # The worktree is kept, so the work is safe even if git cannot read it just now.
    with suppress(DevbotError, OSError):
        snapshot = run.save_work() if run and finished.status != "delivered" else None
    ticket.journal.record(*seen, finished.model_copy(update={"snapshot": snapshot}))


def _watch(
    order: Order, case: Case, ticket: Ticket, place: Workplace, toolkit: Toolkit, hold: Hold
) -> TicketWatch | None:
    if order.watch_seconds is None or case.task.occurrence:
        return None
    statuses = toolkit.configuration.settings.status_names
    tracker = place.tracker(case.name.tracker, order.reference, statuses)
    watch = TicketWatch(ticket, tracker, hold, order.watch_seconds)
    watch.judge(case.task, ticket.journal.history)
    return watch


def _closed(case: Case, store: Store) -> History:
    if not case.latest or not can_go_on(case.latest):
        raise TicketClosedError(CLOSED)
    seen = events.TicketSeen(status=case.task.status)
    return cancel_at_rest(store, case.latest, Cancellation(CLOSED, (seen,)))


def _unexpected(error: BaseException, journal: Journal, place: Workplace, toolkit: Toolkit) -> str:
    unmirrored = toolkit.configuration.unmirrored
    trace = unmirrored(place.secrets.redact("".join(traceback.format_exception(error))))
    log.error("%s", trace)
    (place.home.output_dir(journal.run_id) / "error.log").write_text(trace, errors="replace")
    return unmirrored(f"{blame(error)}: {described(error)}")


def _settings(order: Order, runs: list[History], place: Workplace, store: Store) -> Settings:
    """Return the settings to read the ticket with: frozen ones, where a run may be resumed."""
    if (
        runs
        and not order.retry
        and decide(runs[-1], order.options, changed=True, decided=True).action == "resume"
    ):
        return frozen_settings(store.get(runs[-1].attempt_started.configuration))
    return place.configuration().settings


def _require_latest(run_id: str, runs: list[History]) -> None:
    if run_id not in [run.started.run_id for run in runs]:
        raise ConfigError(
            f"Run {run_id} was for another tracker or repository than these settings lead to.",
            "Use the environment that it ran with.",
        )
    if (latest := runs[-1].started.run_id) != run_id:
        raise ConfigError(f"Run {latest} has taken the place of {run_id}.", "Name that one.")


def _is_refused_as_before(case: Case, place: Workplace, options: RunOptions) -> bool:
    if not case.latest or not case.latest.refusal:
        return False
    on_steps = rule_on_steps(place.configuration(), options, place.policy)
    return refusal_in([*case.reading.rulings, *on_steps]) == case.latest.refusal
