"""What people have done to a ticket since its run ended, and what follows from that."""

from contextlib import suppress

from devbot.config.freezing import frozen_settings
from devbot.config.settings import Statuses
from devbot.core import events
from devbot.core.errors import BusyError
from devbot.core.history import History
from devbot.core.secrets import Secrets
from devbot.core.tracker import Listing, Task, same_status
from devbot.delivery.cancelling import can_go_on, cancel_at_rest, taken_back
from devbot.delivery.case import Reading
from devbot.delivery.changes import fingerprint, has_changed
from devbot.delivery.decision import decide
from devbot.delivery.holding import holding
from devbot.delivery.workspace_place import SourceTracker
from devbot.fleet.direct import record
from devbot.fleet.log import log
from devbot.fleet.station import Station
from devbot.store.journal import Journal
from devbot.store.ledger import Entry
from devbot.store.store import Store


def news(
    station: Station, source: SourceTracker, ticket: Listing, entry: Entry, *, matches: bool
) -> str | None:
    """Read a changed ticket. If it calls for a run, return what stands for the change."""
    if not entry.run_id:
        return None if ticket.closed else ticket.version
    store = station.store
    runs = store.histories(store.history(entry.run_id).started.task_id)
    run, settings = runs[-1], frozen_settings(store.get(runs[-1].attempt_started.configuration))
    tracker = source.tracker(ticket.reference, settings.status_names)
    reading = Reading.of(tracker, ticket.reference, runs, station.workspace.policy)
    task, statuses = reading.task, settings.statuses_of(reading.task.project)

    is_sent_back = not task.closed and has_changed(task, run, statuses.todo, edits=False)
    if not is_sent_back and _note_move(station, run, task, statuses):
        return None
    is_ours = any(same_status(task.status, each) for each in (statuses.todo, statuses.in_progress))
    if task.closed or not (
        matches or is_ours or can_go_on(run) or task.status == run.fetched.status
    ):
        return None  # A person has put it somewhere else, and their edits there are not for devbot.

    if entry.state not in ("failed", "deferred"):
        changed, decided = has_changed(task, run, statuses.todo), reading.decision is not None
        decision = decide(run, station.setup.options, changed=changed, decided=decided)
        return None if decision.action == "leave" else ticket.version
    # Such a run can always be resumed, and does not read an edit in. Only an edit that it has not
    # been started for counts, or devbot's own comment would start it again for ever.
    seen = fingerprint(task)
    return seen if is_sent_back or seen not in (run.fetched.fingerprint, entry.tried) else None


def _note_move(station: Station, run: History, task: Task, statuses: Statuses) -> bool:
    """Journal a person's move, so that a later one back to To Do shows. Say if it cancelled."""
    known, home = run.known_status, station.premises.home
    if not task.closed and (task.status == known.status or same_status(task.status, known.status)):
        return False
    cancellation = taken_back(task, run, statuses.in_progress) if can_go_on(run) else None
    # A lease belongs to a store, and the worker's own is shared by its threads.
    with (
        suppress(BusyError),
        Store(home.database) as store,
        holding(home, store, run.started.task_id, task.key, station.id),
    ):
        if len(store.history(run.started.run_id).events) != len(run.events):
            return False
        if cancellation:
            record(store, cancel_at_rest(store, run, cancellation))
            run_id, reason = run.started.run_id, cancellation.reason
            log("run.finished", task=task.key, run=run_id, status="cancelled", reason=reason)
            return True
        if task.status != known.status:
            Journal(store, run.started.run_id, Secrets()).record(
                events.TicketSeen(status=task.status)
            )
    return False
