"""The worker's loop. It keeps no state of its own: the store and the queue have it all."""

import logging
import threading
import time
import traceback
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from secrets import token_hex
from typing import Literal

from filelock import FileLock, Timeout

from devbot.config.scrubbing import Scrubber
from devbot.config.workspace import Source
from devbot.core.errors import ConfigError, DevbotError, DiskError
from devbot.core.remote import Remote
from devbot.core.secrets import Secrets
from devbot.delivery.batch import stop_on_signals
from devbot.delivery.workplace import short_hash
from devbot.fleet.log import log
from devbot.fleet.membership import Membership
from devbot.fleet.nursery import Nursery
from devbot.fleet.polling import Poll
from devbot.fleet.pressure import release_held
from devbot.fleet.queue import Queue
from devbot.fleet.rota import Duty, Rota
from devbot.fleet.schedules import keep_schedule
from devbot.fleet.station import Setup, Station
from devbot.fleet.supervisor import Supervisor
from devbot.fleet.sweeping import sweep
from devbot.fleet.watching import Watch
from devbot.fleet.webhooks import SECRET_VARIABLE, Nudge, listen
from devbot.process.disk import require_room
from devbot.store.ledger import ACTIVE
from devbot.store.pulls import Pulls
from devbot.store.shifts import POLL, WATCH, Shifts
from devbot.store.store import Store
from devbot.trackers.schedule import PREFIX

Exit = Literal["stopped", "done", "poll-failed", "expelled", "disk"]

_TICK_SECONDS = 1
_SHORTEST_TICK_SECONDS = 0.1
_HOUSEKEEPING_SECONDS = 3600
_STOP_SECONDS = 20
_SENT_AT_ONCE = 40
_MOST_HINTS = 100
_SEARCH_REST_SECONDS = 5  # GitHub allows 30 searches a minute.


def work(
    load: Callable[[], Setup],
    nursery: Nursery,
    secrets: Secrets,
    *,
    once: bool,
    address: str | None = None,
) -> Exit:
    """Be a worker until a signal, or with `once` until all that one poll finds is done.

    With an `address`, webhooks bring polls forward.
    """
    setup = load()
    home = setup.premises.home
    home.create()
    require_room(home.path)
    for value in Scrubber(setup.premises.env, ["DEVBOT_DATABASE_URL"], []).secret_values():
        secrets.add(value)
    lock = FileLock(home.lock("worker"))
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise ConfigError(
            f"Another worker is using {home.path}.",
            "Stop it, or give this one its own DEVBOT_HOME and both a DEVBOT_DATABASE_URL.",
        ) from None
    with lock:
        station = Station(token_hex(6), Store(home.database), secrets, load, setup)
        worker = Worker(station, nursery, once, stays_warm=address is not None)
        if address is not None:
            url = listen(address, setup.premises.env.get(SECRET_VARIABLE), worker.nudge)
            log("webhook.listening", url=url)
        return worker.run()


class Worker:
    """One host's part in the fleet."""

    def __init__(self, station: Station, nursery: Nursery, once: bool, stays_warm: bool) -> None:
        self._station, self._nursery, self._once = station, nursery, once
        self._stays_warm = stays_warm
        self._watches: dict[str, Watch] = {}
        self._supervisor = Supervisor(station, nursery, self._give_up)
        self._hinted: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_MOST_HINTS))
        """For each repository, the commits whose checks webhooks have spoken of."""
        self._membership, self._rota = Membership(station, self._expelled), Rota(station)
        self._endings: SimpleQueue[Exit] = SimpleQueue()
        self._reviewed = self._tidied = float("-inf")
        self._polled: set[str] = set()
        self._housekeeper = threading.Thread()

    def run(self) -> Exit:
        """Join the fleet, work, and leave every run resumable."""
        stop_on_signals(lambda: self._endings.put("stopped"))
        self._membership.join()
        station, queue = self._station, Queue(self._station, self._supervisor)
        log(
            "worker.started",
            id=station.id,
            workspace=str(station.workspace.file),
            repos=len(station.workspace.repos),
            sources=len(station.workspace.sources),
            store=station.store.database.url.get_backend_name(),
        )

        # On a thread, so that a signal is obeyed while the loop waits for the database.
        is_over = threading.Event()
        threading.Thread(target=self._loop, args=(queue, is_over), daemon=True).start()
        ending = self._endings.get()
        is_over.set()

        self._supervisor.stop(0 if ending == "expelled" else _STOP_SECONDS)
        # With the database away, the others notice by themselves.
        leaving = threading.Thread(target=self._membership.leave, daemon=True)
        leaving.start()
        leaving.join(5)
        log("worker.stopped", logging.WARNING if ending == "expelled" else logging.INFO, why=ending)
        return ending

    def nudge(self, nudge: Nudge) -> None:
        """Bring forward the polls that a webhook may have news for."""
        workspace = self._station.workspace
        repos = {
            repo.name
            for repo in workspace.repos
            if nudge.repository and _path_of(repo.remote).endswith(f"/{nudge.repository}")
        }
        log("webhook.received", logging.DEBUG, repos=sorted(repos))
        for name in repos:
            self._hinted[name].extend(filter(None, [nudge.commit]))
            self._rota.wake(f"{WATCH}{name}")
        for source in workspace.sources if not nudge.is_about_code else []:
            if not repos or not source.repo or workspace.repo(source.repo).name in repos:
                self._rota.wake(f"{POLL}{source.name}")

    def _expelled(self) -> None:
        self._endings.put("expelled")

    def _give_up(self, error: DiskError) -> None:
        """Stop, or every ticket would use up its retries. The next worker resumes them."""
        log("worker.fault", logging.ERROR, reason=str(error))
        self._endings.put("disk")

    def _loop(self, queue: Queue, is_over: threading.Event) -> None:
        station = self._station
        while not is_over.is_set():
            station.wake.clear()
            with _surviving():
                try:
                    require_room(station.premises.home.path)
                    if ending := self._tick(queue):
                        self._endings.put(ending)
                except DiskError as error:
                    self._give_up(error)
                    return
            time.sleep(_SHORTEST_TICK_SECONDS)
            intervals = [each.poll_interval or _TICK_SECONDS for each in station.workspace.sources]
            station.wake.wait(min([_TICK_SECONDS, *intervals]) - _SHORTEST_TICK_SECONDS)

    def _tick(self, queue: Queue) -> Exit | None:
        station, ledger = self._station, self._station.ledger
        now = ledger.now()
        if station.reload():
            self._reviewed = float("-inf")
            self._reconsider(now)
        if time.monotonic() - self._reviewed > station.workspace.limits.host_timeout / 10:
            self._membership.review(queue)
            self._reviewed = time.monotonic()
        if time.monotonic() - self._tidied > _HOUSEKEEPING_SECONDS:
            self._keep_house(queue)

        was_idle = self._rota.is_idle
        self._start_shifts(now)
        self._send_due(queue)
        backlog = ledger.backlog()
        if backlog or queue.is_busy:
            queue.wake(backlog)
        elif self._once and was_idle and self._rota.is_idle and not self._housekeeper.is_alive():
            if station.id not in queue.holders():
                return "poll-failed" if self._rota.has_failed else "done"
            station.wake.set()
        # A webhook is answered sooner if the imports that a task needs are kept in memory.
        self._nursery.warm_up() if self._stays_warm else self._supervisor.rest()
        return None

    def _start_shifts(self, now: float) -> None:
        station, workspace = self._station, self._station.workspace
        shifts, loads = Shifts(station.store.database).all(), station.ledger.loads()
        duties = [self._polling(source) for source in workspace.sources]
        watched = Pulls(station.store.database).watched_repos()
        duties += [self._watching(repo.name) for repo in workspace.repos if repo.name in watched]
        for duty in duties:
            if not (self._once and duty.name in self._polled):
                self._polled.add(duty.name)
                self._rota.consider(duty, shifts.get(duty.name), now, at_once=self._once)
        for schedule in workspace.schedules:
            name = f"{PREFIX}{schedule.id}"
            if not (self._once and name in self._polled):
                self._polled.add(name)
                keep_schedule(station, schedule, shifts.get(name), now)
        release_held(station, loads, now)

    def _polling(self, source: Source) -> Duty:
        station = self._station
        interval = source.poll_interval or station.workspace.defaults.poll_interval
        setting = short_hash(source.model_dump_json())
        return Duty(
            f"{POLL}{source.name}",
            interval,
            lambda secrets: Poll(station, source, secrets).run(),
            setting,
            _SEARCH_REST_SECONDS,
        )

    def _watching(self, repo: str) -> Duty:
        def look(secrets: Secrets) -> int:
            # One that fails is made anew, since it may have been given a credential by now.
            watch = self._watches.pop(repo, None)
            watch = watch if watch and not watch.is_outdated else Watch(self._station, repo)
            hinted = self._hinted[repo]
            commits = {hinted.popleft() for _ in range(len(hinted))}
            count = watch.look(secrets, None if self._once else commits)
            self._watches[repo] = watch
            return count

        interval = self._station.workspace.defaults.poll_interval
        return Duty(f"{WATCH}{repo}", interval, look)

    def _send_due(self, queue: Queue) -> None:
        """Queue what is due. The ledger is told first, so that a crash here loses nothing."""
        ledger = self._station.ledger
        due = ledger.due(_SENT_AT_ONCE)
        if due:
            self._nursery.warm_up()
        for entry in due:
            job = {"state": "queued", "job": token_hex(8), "sent": False, "due_at": None}
            queued = entry if entry.state == "queued" else ledger.update(entry, **job)
            if queued:
                queue.send(queued)
                ledger.update(queued, sent=True)
        if len(due) == _SENT_AT_ONCE:
            self._station.wake.set()

    def _reconsider(self, now: float) -> None:
        """After a start or an edit, try what another agent or another setting may have mended."""
        ledger, known = self._station.ledger, self._station.origins
        for entry in ledger.unsettled():
            if entry.source not in known and not entry.run_id and entry.state != "running":
                ledger.forget(entry)
            elif entry.state in ("refused", "deferred", "ready"):
                ledger.update(entry, due_at=now)

    def _resend_lost(self, queue: Queue) -> None:
        """Queue again what the queue does not know, as after its file was deleted."""
        ledger = self._station.ledger
        for entry in queue.unknown([each for each in ledger.in_states(ACTIVE) if each.sent]):
            ledger.update(entry, state="ready", due_at=ledger.now())

    def _keep_house(self, queue: Queue) -> None:
        def keep() -> None:
            with _surviving():
                self._resend_lost(queue)
                sweep(self._station)
                queue.prune()
            self._station.wake.set()

        self._tidied = time.monotonic()
        if not self._housekeeper.is_alive():
            self._housekeeper = threading.Thread(target=keep, daemon=True)
            self._housekeeper.start()


def _path_of(remote: str) -> str:
    return f"/{Remote.parse(remote).repository}".casefold()


@contextmanager
def _surviving() -> Iterator[None]:
    """A daemon outlives any one fault: all that it does is done again."""
    try:
        yield
    except Exception as error:
        reason = str(error) if isinstance(error, DevbotError) else traceback.format_exc()
        log("worker.fault", logging.ERROR, reason=reason)
