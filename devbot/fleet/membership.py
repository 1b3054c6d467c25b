"""Being one of a fleet: showing that this worker is alive, and taking over from the dead."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from devbot.core.errors import DiskError, OutageError
from devbot.fleet.log import log
from devbot.fleet.queue import Queue
from devbot.fleet.station import Station
from devbot.store.hosts import Host, Hosts


class Membership:
    """This worker's heartbeat, and its watch on the others'."""

    def __init__(self, station: Station, on_expulsion: Callable[[], None]) -> None:
        self._station, self._hosts = station, Hosts(station.store.database)
        self._steady_since = time.monotonic()
        self._left = threading.Event()
        self._on_expulsion = on_expulsion

    def join(self) -> None:
        """Enter the fleet, and beat from now on."""
        limits, name = self._station.workspace.limits, socket.gethostname()
        home = f"{name} {self._station.premises.home.id}"
        host = Host(
            id=self._station.id, home=home, name=name, max_concurrency=limits.max_concurrency
        )
        self._hosts.join(host, limits.host_timeout)
        threading.Thread(target=self._beat, daemon=True).start()

    def leave(self) -> None:
        """Let the others take this worker's jobs at once."""
        self._left.set()
        with suppress(DiskError):  # The next worker in this home clears it away.
            self._hosts.leave(self._station.id)

    def review(self, queue: Queue) -> None:
        """Expel the silent, queue the jobs of all who are gone, and apply the limits."""
        limits = self._station.workspace.limits
        # After an outage of the database everyone seems silent, so they get time to be heard.
        if time.monotonic() - self._steady_since > limits.host_timeout:
            for host in self._hosts.all():
                if host.is_overdue and host.id != self._station.id and self._hosts.expel(host.id):
                    silence = round(host.silent_seconds)
                    log("host.lost", logging.WARNING, host=host.name, id=host.id, silent=silence)

        # In this order, since a worker joins before it takes a job.
        holders, living = queue.holders(), self._hosts.all()
        others = [host.max_concurrency for host in living if host.id != self._station.id]
        queue.set_limits(limits, per_host=min([limits.max_concurrency, *others]))
        if gone := holders - {host.id for host in living} - {self._station.id}:
            log("jobs.taken_over", count=queue.take_over(gone), of=",".join(sorted(gone)))

    def _beat(self) -> None:
        last = time.monotonic()
        while not self._left.wait(self._station.workspace.limits.host_timeout / 10):
            limits = self._station.workspace.limits
            with suppress(OutageError, DiskError):
                is_member = self._hosts.beat(
                    self._station.id, limits.max_concurrency, limits.host_timeout
                )
                if not is_member and not self._left.is_set():
                    self._on_expulsion()
                    return
                now = time.monotonic()
                if now - last > limits.host_timeout / 3:
                    self._steady_since = now
                last = now
