"""The way of one task: fetch, decide, run the pipeline, report."""

import logging
import traceback
from dataclasses import replace

from devbot.config.freezing import frozen_settings
from devbot.config.settings import Settings
from devbot.core import events
from devbot.core.errors import (
    ConfigError,
    DevbotError,
)
from devbot.core.history import History
from devbot.core.options import RunOptions
from devbot.core.outcome import Outcome
from devbot.core.secrets import Secrets
from devbot.core.text import plain
from devbot.delivery.admission import refusal_in, rule_on_steps
from devbot.delivery.cancelling import (
    CLOSED,
    TicketClosedError,
    TicketWatch,
    can_go_on,
    cancel_at_rest,
)
from devbot.delivery.case import Case, TaskName
from devbot.delivery.decision import Decision, decide
from devbot.delivery.holding import Cancellation, Hold, holding
from devbot.delivery.opening import Opening
from devbot.delivery.order import Order, Rest, Watcher, take_reply
from devbot.delivery.report import report
from devbot.delivery.toolkit import Toolkit
from devbot.delivery.wiring import ticket_of
from devbot.delivery.working import Lookout, work
from devbot.delivery.workplace import Workplace
from devbot.pipeline.importing import blame, described
from devbot.pipeline.ticket import Ticket
from devbot.process.disk import blaming_disk, require_room
from devbot.store.store import Store

log = logging.getLogger(__name__)


def deliver(order: Order, place: Workplace, watcher: Watcher) -> Outcome:
    """Take a task as far as it can go. Any error is an outcome too."""
    try:
        done = carry_out(order, place, watcher)
        if isinstance(done, Rest):
            task, reason = plain(done.task_key or order.reference), plain(done.reason)
            return Outcome(task=task, status="unchanged", reason=reason, pr_url=order.pull_request)
        return done.outcome(place.home.output_dir(done.started.run_id))
    except DevbotError as error:
        return refused(order.reference, error, place.secrets)
    except KeyboardInterrupt:
        return Outcome(task=plain(order.reference), status="interrupted")
    except (Exception, SystemExit) as error:
        log.error("%s", place.secrets.redact("".join(traceback.format_exception(error))))
        unexpected = DevbotError(f"{blame(error)}: {described(error)}")
        return refused(order.reference, unexpected, place.secrets)


def carry_out(order: Order, place: Workplace, watcher: Watcher) -> History | Rest:
    """Take a task as far as it can go, and return its run. Raises what kept one from ending."""
    is_ticketless = order.reference == order.pull_request
    name = (TaskName.of_pull_request if is_ticketless else TaskName.of)(order.reference, place)
    place.home.create()
    require_room(place.home.path)
    with (
        blaming_disk(place.home.path),
        Store(place.home.database) as store,
        holding(place.home, store, name.task_id, order.reference, order.host) as hold,
    ):
        place = replace(place, confirm=hold.confirm)
        if order.pull_request:
            from devbot.delivery.following.follow import follow

            return follow(order, name, place, store, hold, watcher)
        return _handle(order, name, place, store, hold, watcher)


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
    take_reply(order, runs, place, store)
    runs = store.histories(name.task_id) if order.reply else runs

    case = Case.fetch(name, place, _settings(order, runs, place, store), runs)
    if case.task.closed and order.watch_seconds is not None:
        return _closed(case, store)
    decision = (
        Decision("retry", "A retry was asked for.") if order.retry else case.decide(order.options)
    )
    watcher.decided(case.task.key, decision)

    opening = Opening(place, store, order.options, watcher.event, case)
    match decision.action:
        case "start" if _is_refused_as_before(case, place, order.options):
            return runs[-1]
        case "start":
            journal, toolkit = opening.start()
        case "retry":
            journal, toolkit = opening.retry(runs[-1])
        case "leave" if runs[-1].reported:
            return runs[-1]
        case "leave":
            journal, toolkit = opening.reopen(runs[-1])
        case "resume":
            journal, toolkit = opening.resume(runs[-1])

    ticket = ticket_of(journal, place, toolkit, case.tracker)
    work(ticket, place, toolkit, hold, _lookout(order, case, ticket, place, toolkit, hold), watcher)
    report(ticket)
    return journal.history


def _lookout(
    order: Order, case: Case, ticket: Ticket, place: Workplace, toolkit: Toolkit, hold: Hold
) -> Lookout:
    if order.watch_seconds is None or case.task.occurrence or ticket.journal.history.finished:
        return Lookout()
    statuses = toolkit.configuration.settings.status_names
    tracker = place.tracker(case.name.tracker, order.reference, statuses)
    watch = TicketWatch(ticket, tracker, hold)
    watch.judge(case.task, ticket.journal.history)
    return Lookout(watch.look, order.watch_seconds)


def _closed(case: Case, store: Store) -> History:
    if not case.latest or not can_go_on(case.latest):
        raise TicketClosedError(CLOSED)
    seen = events.TicketSeen(status=case.task.status)
    return cancel_at_rest(store, case.latest, Cancellation(CLOSED, (seen,)))


def _settings(order: Order, runs: list[History], place: Workplace, store: Store) -> Settings:
    """Return the settings to read the ticket with: frozen ones, where a run may be resumed."""
    if (
        runs
        and not order.retry
        and decide(runs[-1], order.options, changed=True, decided=True).action == "resume"
    ):
        return frozen_settings(store.get(runs[-1].attempt_started.configuration))
    return place.configuration().settings


def _is_refused_as_before(case: Case, place: Workplace, options: RunOptions) -> bool:
    if not case.latest or not case.latest.refusal:
        return False
    on_steps = rule_on_steps(place.configuration(), options, place.policy)
    return refusal_in([*case.reading.rulings, *on_steps]) == case.latest.refusal
