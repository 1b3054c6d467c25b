"""Seeing one ticket's process through, from its turn in the queue to its entry in the ledger."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from multiprocessing.connection import Connection

import psutil

from devbot.core.errors import ConfigError, DiskError
from devbot.core.text import one_line
from devbot.delivery.cancelling import can_go_on
from devbot.delivery.order import Order
from devbot.fleet.log import log
from devbot.fleet.nursery import Nursery
from devbot.fleet.settling import Result, settled
from devbot.fleet.station import Station
from devbot.fleet.task import Job, Note
from devbot.process.disk import require_room
from devbot.process.tree import end_tagged
from devbot.store.hosts import Hosts
from devbot.store.ledger import ACTIVE, FOLLOW_UP, Entry
from devbot.store.pulls import Pulls
from devbot.store.spending import spent_on
from devbot.trackers.schedule import PREFIX

_VANISHED = Result(status="failed", reason="The task's process ended, and gave no outcome.")
_DAY = 24 * 3600
_LEVELS = {"failed": logging.ERROR, "refused": logging.ERROR, "deferred": logging.WARNING}


class Supervisor:
    """Runs this host's tasks. `supervise` is called on a thread for each."""

    def __init__(
        self, station: Station, nursery: Nursery, give_up: Callable[[DiskError], None]
    ) -> None:
        self._station, self._nursery, self._give_up = station, nursery, give_up
        self._lock = threading.Lock()
        self._running: dict[Connection, psutil.Process | None] = {}
        self._is_stopping = False

    @property
    def is_full(self) -> bool:
        """Whether all of this host's places are taken."""
        return len(self._running) >= self._station.workspace.limits.max_concurrency

    def supervise(self, ticket_id: str, job: str) -> None:
        """Run a ticket if it may begin. This is safe to repeat, on any host."""
        try:
            self._supervise(ticket_id, job)
        except DiskError as error:
            self._give_up(error)
            threading.Event().wait()

    def _supervise(self, ticket_id: str, job: str) -> None:
        self._park_if_leaving()
        entry = self._station.ledger.get(ticket_id)
        if not entry or entry.job != job or entry.state not in ACTIVE:
            return
        try:
            if begun := self._begin(entry):
                self._settle(*self._run(begun))
        except ConfigError as error:
            self._settle(entry, Result.of_error(error, self._station.secrets))
        self._park_if_leaving()

    def abandon(self, ticket_id: str, job: str, reason: str) -> None:
        """Count a ticket as failed, if the queue has ended its job with no outcome."""
        entry = self._station.ledger.get(ticket_id)
        if entry and entry.job == job and entry.state in ACTIVE:
            self._settle(entry, Result(status="failed", reason=reason))
            self._park_if_leaving()

    def rest(self) -> None:
        """Give back the memory that only tasks need, if there are none."""
        with self._lock:
            if not self._running:
                self._nursery.rest()

    def stop(self, patience: float) -> None:
        """Start nothing more, interrupt each task, and kill those that do not end in time."""
        with self._lock:
            self._is_stopping = True
            for pipe in self._running:
                with suppress(OSError):
                    pipe.send("stop")
        self._await_tasks(patience)
        for process in filter(None, list(self._running.values())):
            with suppress(psutil.Error):
                process.kill()
        self._await_tasks(3)
        self._nursery.rest(at_once=True)

    def _await_tasks(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._running and time.monotonic() < deadline:
            time.sleep(0.02)

    def _park_if_leaving(self) -> None:
        """Never return, so that the job stays pending and another worker takes it up."""
        station = self._station
        if self._is_stopping or not Hosts(station.store.database).has(station.id):
            threading.Event().wait()

    def _begin(self, entry: Entry) -> Entry | None:
        station, ledger = self._station, self._station.ledger
        repo = station.workspace.repo(entry.repo)
        if until := ledger.limited_until(entry.repo or ""):
            reason = "Its repository's agents are at their usage limits."
            ledger.update(entry, state="ready", reason=reason, due_at=until)
            return None

        is_under_way = entry.source == FOLLOW_UP or (
            entry.run_id and can_go_on(station.store.history(entry.run_id))
        )
        is_fresh = entry.state == "queued" and not is_under_way
        if is_fresh and (self._is_over_budget(entry) or self._gives_way(entry)):
            return None
        cap = station.workspace.max_open_prs(repo)
        if begun := ledger.begin(
            entry,
            cap if is_fresh and not entry.pr_open and station.setup.options.create_pr else None,
        ):
            return begun
        reason = f"{repo.name} is at max_open_prs ({cap})."
        if ledger.update(entry, state="held", reason=reason):
            log("ticket.held", task=entry.key, repo=repo.name, reason=reason)
        return None

    def _gives_way(self, entry: Entry) -> bool:
        """Give up a repository's place, which was taken before its follow-up was queued."""
        ledger = self._station.ledger
        first = ledger.in_states(["queued"], entry.repo, limit=1)
        if is_behind := any(each.source == FOLLOW_UP for each in first):
            ledger.update(entry, state="ready", due_at=ledger.now())
            self._station.wake.set()
        return is_behind

    def _is_over_budget(self, entry: Entry) -> bool:
        """Put a ticket off until tomorrow if today's money is spent."""
        station, ledger = self._station, self._station.ledger
        if (budget := station.workspace.limits.daily_budget_usd) is None:
            return False
        now = ledger.now()
        if spent_on(station.store.database, datetime.fromtimestamp(now, UTC)).usd < budget:
            return False
        reason = f"The fleet has spent its daily_budget_usd (${budget:g}) for today."
        if ledger.update(entry, state="ready", reason=reason, due_at=now - now % _DAY + _DAY):
            log("ticket.held", logging.WARNING, task=entry.key, repo=entry.repo, reason=reason)
        return True

    def _run(self, entry: Entry) -> tuple[Entry, Result]:
        job = self._job(entry)
        with self._lock:
            pipe = None if self._is_stopping else self._nursery.spawn()
            if pipe:
                self._running[pipe] = None
                with suppress(OSError):
                    pipe.send(job)
        if not pipe:
            return entry, Result(status="interrupted")

        try:
            while not isinstance(message := pipe.recv(), Result):
                if isinstance(message, Note):
                    entry = self._note(entry, message)
                else:
                    with suppress(psutil.Error):
                        self._running[pipe] = psutil.Process(message)
            if message.status == "interrupted" and not self._is_stopping:
                # Whatever sent that signal may send it every time, so it uses up a retry.
                message = message.model_copy(update={"status": "failed"})
            return entry, message
        except (EOFError, OSError):
            if entry.run_id:
                end_tagged(f"{entry.run_id}/")
            return entry, Result(status="interrupted") if self._is_stopping else _VANISHED
        finally:
            with self._lock:
                del self._running[pipe]
                pipe.close()

    def _job(self, entry: Entry) -> Job:
        setup = self._station.setup
        workspace, options = setup.premises.workspace, setup.options
        if entry.source.startswith(PREFIX):
            options = options.model_copy(update={"tracker_writes": False})
        source = workspace.source(entry.source)
        seconds = (source and source.poll_interval) or workspace.defaults.poll_interval
        order = Order(entry.reference, options, host=self._station.id, watch_seconds=seconds)
        job = Job(order, setup.premises, entry.repo or "", entry.source)
        return self._following(entry, job) if entry.source == FOLLOW_UP else job

    def _following(self, entry: Entry, job: Job) -> Job:
        """Aim a job at a pull request, and at the ticket and the source that it came from."""
        store, pull = self._station.store, Pulls(self._station.store.database).get(entry.id)
        assert pull
        started = store.history(pull.run_id).started
        options = job.order.options.model_copy(update={"create_pr": True})
        order = replace(
            job.order, reference=started.reference, options=options, pull_request=pull.url
        )
        return replace(job, order=order, source=job.premises.source_of(started))

    def _note(self, entry: Entry, note: Note) -> Entry:
        log(note.event, note.level, task=entry.key, repo=entry.repo, run=note.run_id, **note.fields)
        if note.run_id in (None, entry.run_id):
            return entry
        return self._station.ledger.update(entry, run_id=note.run_id) or entry

    def _settle(self, entry: Entry, result: Result) -> None:
        require_room(self._station.premises.home.path)
        ledger = self._station.ledger
        now = ledger.now()
        has_ended = Pulls(ledger.database).has_ended(result.pr_url)
        changes = settled(
            entry, result, self._station.workspace.limits, now, has_pr_ended=has_ended
        )
        if ledger.update(entry, **changes):
            log(
                "run.finished" if result.run_id or entry.source != FOLLOW_UP else "follow_up.idle",
                _LEVELS.get(result.status, logging.INFO),
                task=entry.key,
                repo=entry.repo,
                run=result.run_id,
                status=result.status,
                pr_url=result.pr_url,
                reason=one_line(result.reason, 500) if result.reason else None,
                retry_in=round(changes["due_at"] - now) if changes["due_at"] else None,
            )
        self._station.wake.set()
