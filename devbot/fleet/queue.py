"""The queue, which is DBOS. This is the only module that knows that.

DBOS honours priority only within a partition, so a ticket takes two turns. The first, in a queue
that is partitioned by repository, keeps it unique and holds one of its repository's places. The
second, in a plain queue, is by priority across repositories, and holds a host's and the fleet's.
"""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

from dbos import (
    DBOS,
    DBOSClient,
    DBOSConfig,
    DBOSPortableJSONSerializer,
    SetEnqueueOptions,
    SetWorkflowID,
)
from dbos import error as dbos_errors
from sqlalchemy.exc import SQLAlchemyError

from devbot.config.workspace import Limits
from devbot.core.errors import ConfigError, OutageError
from devbot.fleet.station import Station
from devbot.fleet.supervisor import Supervisor
from devbot.store.database import IDLE_TRANSACTION_SECONDS, raise_if_disk_is_behind
from devbot.store.ledger import Entry

_NAME = "devbot"
_REPOSITORIES, _SLOTS = "repositories", "slots"

# By default this is a hash of the code, and an upgrade would strand every pending job. While it
# stays as it is, so must the names and the order of the workflows' steps.
_VERSION = "1"

_ADMISSION_SECONDS = 5
_MOST_TAKEOVERS = 25
_KEPT = timedelta(days=1)


class Queue:
    """This worker's place in the fleet's queue. A process can have only one."""

    def __init__(self, station: Station, supervisor: Supervisor) -> None:
        self._station, self._supervisor = station, supervisor
        self._is_shared = station.store.database.is_shared
        self._limits: object = None
        self._repositories_woken = self._last_sent = 0.0
        self._bells: dict[str, threading.Event] = {}

        logging.getLogger("dbos").addFilter(_is_news)
        url = self._url()
        DBOS(config=self._config(url))
        supervise = DBOS.step(name="supervise")(lambda *ids: supervisor.supervise(*ids))
        wait_for = DBOS.step(name="wait")(lambda *ids: self._wait_for(*ids))

        @DBOS.workflow(name="run", max_recovery_attempts=_MOST_TAKEOVERS)
        def run(ticket_id: str, job: str) -> None:
            supervise(ticket_id, job)
            # The first turn may be on another host, or be yet to come back after a restart.
            if bell := self._bells.get(job) if self._is_shared else self._bell(job):
                bell.set()
            _wake_soon(_SLOTS)

        @DBOS.workflow(name="admit", max_recovery_attempts=None)
        def admit(ticket_id: str, job: str, rank: int) -> None:
            with SetWorkflowID(f"{job}/run"), SetEnqueueOptions(priority=rank):
                DBOS.enqueue_workflow(_SLOTS, run, ticket_id, job)
            wait_for(ticket_id, job)
            self._wake_repositories()

        self._admit = admit
        # The limits go first, or the jobs that are waiting would start under the last worker's.
        DBOS.migrate(url)
        client = DBOSClient(system_database_url=url, application_name=_NAME)
        limits = station.workspace.limits
        self._register(client.register_queue, limits, limits.max_concurrency)
        client.destroy()
        DBOS.launch()

    @property
    def is_busy(self) -> bool:
        """Whether a job on this host has yet to end, as one may whose ticket was withdrawn."""
        return bool(self._bells)

    def set_limits(self, limits: Limits, per_host: int) -> None:
        """Put limits in force, for all hosts."""
        self._register(DBOS.register_queue, limits, per_host)

    def send(self, entry: Entry) -> None:
        """Queue an entry's job, in place of any earlier one. This is safe to repeat."""
        earlier = self._enqueue(entry)
        now = self._station.ledger.get(entry.id) if earlier != entry.job else None
        if now and now.job == entry.job:
            # The ledger has moved on from that job, so it has nothing left to do.
            DBOS.cancel_workflow(earlier, cancel_children=True)
            if bell := self._bells.get(earlier):
                bell.set()
            self._enqueue(entry)
        self._last_sent = time.monotonic()

    def wake(self, backlog: Mapping[str, int]) -> None:
        """Have both queues look for work, given each repository's queued and running tickets."""
        places = self._station.workspace.limits.max_concurrency_per_repo
        is_admitting = len(self._bells) < sum(min(count, places) for count in backlog.values())
        if is_admitting or self._is_shared:
            self._wake_repositories()
        # Tickets that arrive together end their first turns in any order, so wait for them all.
        if not is_admitting or time.monotonic() - self._last_sent > _ADMISSION_SECONDS:
            DBOS.wake_queue(_SLOTS)

    def holders(self) -> set[str]:
        """Return the workers, living or not, that have jobs under way."""
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {each.executor_id for each in pending if each.executor_id}

    def unknown(self, entries: Sequence[Entry]) -> list[Entry]:
        """Return the entries whose jobs are neither waiting nor under way."""
        jobs = DBOS.list_workflows(
            status=["ENQUEUED", "PENDING"], load_input=False, load_output=False
        )
        known = {each.workflow_id for each in jobs}
        return [entry for entry in entries if entry.job not in known]

    def take_over(self, workers: Collection[str]) -> int:
        """Queue these workers' jobs again, and count them."""
        recovered = DBOS.recover_workflows(list(workers))
        return sum(not each.workflow_id.endswith("/run") for each in recovered)

    def prune(self) -> None:
        """Forget the jobs that ended a while ago. What they did is in the store."""
        before = (datetime.now(UTC) - _KEPT).isoformat()
        while old := DBOS.list_workflows(
            status=["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"],
            end_time=before,
            limit=500,
            load_input=False,
            load_output=False,
        ):
            DBOS.delete_workflows([each.workflow_id for each in old])

    def _enqueue(self, entry: Entry) -> str:
        """Return the job that the queue now has for the ticket."""
        job = entry.job or ""
        options = SetEnqueueOptions(
            deduplication_id=entry.id,
            duplication_policy="return-existing",
            priority=entry.rank,
            queue_partition_key=entry.repo,
        )
        with SetWorkflowID(job), options:
            handle = DBOS.enqueue_workflow(_REPOSITORIES, self._admit, entry.id, job, entry.rank)
        return handle.workflow_id

    def _register(self, register: Callable[..., object], limits: Limits, per_host: int) -> None:
        fleet = limits.max_fleet_concurrency
        if self._limits == (wanted := (limits.max_concurrency_per_repo, fleet, per_host)):
            return
        # On one host, whatever adds work also wakes the queue.
        seconds = 1 if self._is_shared else 30
        register(
            _SLOTS,
            worker_concurrency=min(per_host, fleet or per_host),
            global_concurrency=fleet,
            polling_interval_sec=seconds,
            on_conflict="always_update",
        )
        register(
            _REPOSITORIES,
            partition_concurrency=limits.max_concurrency_per_repo,
            polling_interval_sec=seconds,
            on_conflict="always_update",
        )
        self._limits = wanted

    def _wait_for(self, ticket_id: str, job: str) -> None:
        """Wait for a job's second turn to end. Where that is on this host, a bell says when."""
        bell = self._bell(job)
        self._station.wake.set()
        while True:
            if bell.wait(1 if self._is_shared else 10):
                time.sleep(0.03)  # It rings just before DBOS records the end.
            # The database may be away for any time, and a job must not end with its ticket open.
            with suppress(OutageError, SQLAlchemyError):
                found = DBOS.get_workflow_status(f"{job}/run")
                if not found or found.status not in ("ENQUEUED", "PENDING"):
                    ending = (found.error or found.status) if found else "it is gone"
                    self._supervisor.abandon(
                        ticket_id, job, f"Its job ended with no outcome: {ending}"
                    )
                    break
        self._bells.pop(job, None)

    def _bell(self, job: str) -> threading.Event:
        return self._bells.setdefault(job, threading.Event())

    def _wake_repositories(self) -> None:
        """Each look costs a transaction for every repository with a backlog, so space them out."""
        repos = len(self._station.workspace.repos)
        gap = min(0.2 * (repos - 1), 5) if self._supervisor.is_full else min(0.02 * (repos - 1), 1)
        if time.monotonic() - self._repositories_woken >= gap:
            self._repositories_woken = time.monotonic()
            _wake_soon(_REPOSITORIES)

    def _url(self) -> str:
        url = self._station.store.database.url
        if not self._is_shared:
            file = self._station.premises.home.path / "queue.db"
            try:
                with closing(sqlite3.connect(file)) as connection:
                    connection.execute("PRAGMA journal_mode=WAL")
            except sqlite3.DatabaseError as error:
                raise_if_disk_is_behind(error, file)
                raise ConfigError(
                    f"Cannot open the queue {file}: {error}.", "Delete it: no work is lost with it."
                ) from None
            url = url.set(database=str(file))
        return url.render_as_string(hide_password=False)

    def _config(self, url: str) -> DBOSConfig:
        return {
            "name": _NAME,
            "system_database_url": url,
            "application_version": _VERSION,
            "executor_id": self._station.id,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "WARNING",
            "sys_db_pool_size": 5,
            "sys_db_idle_transaction_timeout_sec": IDLE_TRANSACTION_SECONDS,
            "use_listen_notify": False,
            "notification_listener_polling_interval_sec": 60,
        }


def _wake_soon(name: str) -> None:
    """Wake a queue once the calling workflow has ended, and so has given up its place."""
    timer = threading.Timer(0.02, DBOS.wake_queue, (name,))
    timer.daemon = True
    timer.start()


def _is_news(record: logging.LogRecord) -> bool:
    """Leave out what DBOS says of a job that devbot has replaced or taken over on purpose."""
    is_cancel = record.exc_info and isinstance(
        record.exc_info[1], dbos_errors.DBOSAwaitedWorkflowCancelledError
    )
    return not is_cancel and "no longer owned" not in record.getMessage()
