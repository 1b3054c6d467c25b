"""The fleet's recurring jobs. Each shift has a thread, so that a slow one holds up no other."""

import logging
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass

from devbot.core.errors import DevbotError, OutageError
from devbot.core.secrets import Secrets
from devbot.core.text import plain
from devbot.fleet.log import log
from devbot.fleet.station import Station
from devbot.store.shifts import Shift, Shifts

_LONGEST_BACK_OFF_SECONDS = 900


@dataclass(frozen=True)
class Duty:
    """A job that one host of the fleet does once in each interval."""

    name: str
    interval: float
    action: Callable[[Secrets], int]
    """Adds the credentials that it uses, and returns how many things it found."""
    setting: str = ""
    shortest_rest: float = 1
    """Seconds from one shift to one that a webhook brings forward."""


class Rota:
    """Starts the shifts that are due."""

    def __init__(self, station: Station) -> None:
        self._station, self._shifts = station, Shifts(station.store.database)
        self._threads: dict[str, threading.Thread] = {}
        self._woken: set[str] = set()
        self._started: dict[str, float] = {}
        self.has_failed = False

    def wake(self, name: str) -> None:
        """Bring a duty's next shift forward. One that is under way may have looked already."""
        self._woken.add(name)
        self._station.wake.set()

    def is_busy(self, name: str) -> bool:
        """Say whether a shift is under way on this host."""
        return name in self._threads and self._threads[name].is_alive()

    def consider(
        self, duty: Duty, seen: Shift | None, now: float, *, at_once: bool = False
    ) -> None:
        """Start a shift if it is due and no other host claims it first."""
        setting = f"{duty.interval} {duty.setting}"
        # A worker that has just started may have been given what a failing job lacked.
        is_untried = duty.name not in self._threads and seen is not None and seen.failures > 0
        is_due = at_once or is_untried or not seen or seen.due_at <= now or seen.setting != setting
        # However many webhooks come, a service is not hammered, least of all one that is failing.
        is_rested = now - self._started.get(duty.name, 0) >= duty.shortest_rest
        is_woken = duty.name in self._woken and is_rested and not (seen and seen.failures)
        if not (is_due or is_woken) or self.is_busy(duty.name):
            return
        claimed = self._shifts.claim(duty.name, seen, setting=setting, due_at=now + duty.interval)
        if claimed or at_once:
            self._woken.discard(duty.name)
            self._started[duty.name], failures = now, seen.failures if seen else 0
            thread = threading.Thread(target=self._do, args=(duty, failures), daemon=True)
            self._threads[duty.name] = thread
            thread.start()

    @property
    def is_idle(self) -> bool:
        """Whether no shift is under way on this host."""
        return not any(map(self.is_busy, self._threads))

    def _do(self, duty: Duty, failures: int) -> None:
        # A shift may mint a token, and a worker's own set of them would grow for months.
        now, secrets = self._station.store.database.now, Secrets()
        try:
            found = duty.action(secrets)
            self._shifts.report(duty.name, done_at=now, found=found, failures=0, error=None)
            log("poll.done", logging.INFO if failures else logging.DEBUG, of=duty.name, found=found)
        except Exception as error:
            self.has_failed = True
            text = str(error) if isinstance(error, DevbotError) else traceback.format_exc()
            reason = plain(secrets.redact(text))
            wait = _back_off(duty.interval, failures, error)
            log("poll.failed", logging.ERROR, of=duty.name, reason=reason, retry_in=round(wait))
            self._shifts.report(duty.name, due_at=now + wait, failures=failures + 1, error=reason)
        finally:
            self._station.wake.set()


def _back_off(interval: float, failures: int, error: Exception) -> float:
    doubled = min(interval * 2 ** min(failures + 1, 30), _LONGEST_BACK_OFF_SECONDS)
    asked = error.retry_after if isinstance(error, OutageError) else None
    return float(max(interval, doubled, asked or 0))
