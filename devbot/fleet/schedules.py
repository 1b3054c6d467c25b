"""Recurring tasks. Occurrences that no worker was up for count as one."""

import logging
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from devbot.config.workspace import Schedule
from devbot.delivery.workplace import short_hash
from devbot.fleet.log import log
from devbot.fleet.polling import described
from devbot.fleet.station import Station
from devbot.store.ledger import ACTIVE
from devbot.store.shifts import Shift, Shifts
from devbot.trackers.schedule import PREFIX, ScheduleTracker


def keep_schedule(station: Station, schedule: Schedule, seen: Shift | None, now: float) -> None:
    """Make a schedule's task ready if its time has come, and note when that next is."""
    name, setting = f"{PREFIX}{schedule.id}", f"{schedule.cron} {schedule.timezone}"
    is_current = seen is not None and seen.setting == setting
    if seen and is_current:
        if seen.due_at > now:
            return
        # Before the claim, so that a crash loses no occurrence. Each is offered only once.
        _offer(station, schedule, datetime.fromtimestamp(seen.due_at, UTC).isoformat(), now)
    done = {"done_at": now} if is_current else {}
    Shifts(station.store.database).claim(
        name, seen, setting=setting, due_at=_next(schedule, now), **done
    )


def _offer(station: Station, schedule: Schedule, occurrence: str, now: float) -> None:
    tracker, ledger = ScheduleTracker(schedule), station.ledger
    ticket, repo = tracker.listing(occurrence), station.workspace.repo(schedule.repo).name
    source = tracker.identify(ticket.reference)
    facts = described(ticket, source, repo) | {"state": "ready", "reason": None, "due_at": now}

    entry = ledger.get(short_hash(source))
    if entry and (entry.version or "") >= occurrence:
        return
    if entry and entry.state in (*ACTIVE, "waiting"):
        reason = f"The last occurrence is still {entry.state}."
        log("schedule.skipped", logging.WARNING, task=schedule.id, reason=reason)
    elif ledger.put(short_hash(source), entry, facts):
        log("ticket.ready", task=schedule.id, source=source, repo=repo)


def _next(schedule: Schedule, now: float) -> float:
    from croniter import croniter

    start = datetime.fromtimestamp(now, ZoneInfo(schedule.timezone))
    return float(croniter(schedule.cron, start, second_at_beginning=True).get_next(float))
