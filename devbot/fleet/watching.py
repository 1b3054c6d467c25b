"""Watching a repository's open pull requests, in a few requests however many there are."""

import logging
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import cast

from devbot.core.errors import NotFoundError, ServiceError
from devbot.core.following import FollowableForge, Pulse
from devbot.core.history import History
from devbot.core.secrets import Secrets
from devbot.core.text import one_line
from devbot.delivery.answers import has_reply
from devbot.delivery.following.ending import note_reopened
from devbot.delivery.following.situation import Situation, checks_of
from devbot.delivery.workplace import short_hash
from devbot.fleet.log import log
from devbot.fleet.pressure import note_ended, recount
from devbot.fleet.routing import FOLLOW_UP_RANK
from devbot.fleet.station import Station
from devbot.services.retry import patiently
from devbot.store.ledger import ACTIVE, FOLLOW_UP, Entry
from devbot.store.pulls import Pull, Pulls

_FORGE_SECONDS = 3600
_MOST_RUNNING = 10
_REOPENING_SECONDS = 600


@dataclass(frozen=True)
class _Checked:
    """What a commit's checks were at the last look."""

    head: str
    is_running: bool
    at: float


class Watch:
    """Queues a follow-up for each pull request on which something has happened."""

    def __init__(self, station: Station, repo: str) -> None:
        self._station, self._repo, self._pulls = station, repo, Pulls(station.store.database)
        self._premises, self._secrets, self._made = station.premises, Secrets(), time.monotonic()
        # One forge serves many looks, since it remembers ETags and its minted token.
        self._forge = self._premises.place(repo, None, secrets=self._secrets).forge()
        self._checked: dict[int, _Checked] = {}
        self._digests: dict[int, str] = {}
        """What checks were found to be, until that is in the store, where all hosts see it."""

    @property
    def is_outdated(self) -> bool:
        """Whether the workspace or a credential may have changed since it was made."""
        is_old = time.monotonic() - self._made > _FORGE_SECONDS
        return is_old or self._premises is not self._station.premises

    def look(self, secrets: Secrets, commits: Collection[str] | None = ()) -> int:
        """Look once, and return how many pull requests are open.

        The checks of `commits` are read out of turn, and with None those of every pull request.
        """
        try:
            pulls = self._pulls.watched(self._repo)
            if not hasattr(self._forge, "pulses"):
                return recount(self._station, self._forge, pulls)
            return self._look(cast(FollowableForge, self._forge), pulls, commits)
        finally:
            secrets.adopt(self._secrets)

    def _look(
        self, forge: FollowableForge, pulls: Sequence[Pull], commits: Collection[str] | None
    ) -> int:
        listed = patiently(partial(forge.pulses, [pull.number for pull in pulls]))
        pulses = {pulse.number: pulse for pulse in listed}
        still_open = [pulse for pulse in listed if pulse.state == "open"]
        self._read_checks(forge, [each for each in still_open if each.checks is None], commits)

        entries = self._station.ledger.among([pull.id for pull in pulls])
        for pull in pulls:
            if pulse := pulses.get(pull.number):
                with self._sparing_others(pull.number):
                    self._consider(forge, pull, pulse, entries.get(pull.id))
            else:
                note_ended(self._station, pull, "closed", is_watched=False)
        return len(still_open)

    def _read_checks(
        self, forge: FollowableForge, pulses: list[Pulse], commits: Collection[str] | None
    ) -> None:
        """Where a listing does not tell, ask for those that are running, and one other in turn."""
        self._checked = {
            pulse.number: known
            for pulse in pulses
            if (known := self._checked.get(pulse.number)) and known.head == pulse.head
        }
        read_at = {number: known.at for number, known in self._checked.items()}
        pulses.sort(key=lambda each: read_at.get(each.number, 0))
        running = [p for p in pulses if (known := self._checked.get(p.number)) and known.is_running]
        others = [pulse for pulse in pulses if pulse not in running]
        in_turn = [*running[:_MOST_RUNNING], *others[:1]]
        for pulse in pulses:
            if commits is None or pulse.head in commits or pulse in in_turn:
                # It has had its turn, even if it cannot be read.
                checked = partial(_Checked, pulse.head, at=time.monotonic())
                self._checked[pulse.number] = checked(is_running=False)
                with self._sparing_others(pulse.number):
                    checks = sorted((c.name, c.state, c.id) for c in checks_of(forge, pulse.head))
                    is_running = any(state == "pending" for _, state, _ in checks)
                    self._checked[pulse.number] = checked(is_running=is_running)
                    self._digests[pulse.number] = short_hash(ascii(checks))

    def _consider(
        self, forge: FollowableForge, pull: Pull, pulse: Pulse, entry: Entry | None
    ) -> None:
        if pulse.state != "open" and pull.state == "open":
            note_ended(self._station, pull, pulse.state, when=pulse.ended)
        elif pulse.state == "open" and pull.state != "open":
            note_reopened(self._station.store, pull.url)
        if entry and _is_coming(entry):
            return

        version = self._version(pull, pulse, entry)
        if version != pull.version:
            runs = self._station.store.histories(pull.task_id, with_follow_ups=True)
            if _is_due(forge, pulse, runs) and not self._offer(pull, entry, runs[-1]):
                return
            self._pulls.update(pull.id, version=version)
        elif pull.ended_at and self._station.ledger.now() - pull.ended_at > _REOPENING_SECONDS:
            self._pulls.update(pull.id, is_watched=False)
        self._digests.pop(pull.number, None)

    def _version(self, pull: Pull, pulse: Pulse, entry: Entry | None) -> str:
        """Stand for all that is known of it. Checks that were not read are as they were stored."""
        # With the latest run in it, there is one more look after each: a round may leave work.
        run_id = entry and entry.run_id
        facts = [pulse.state, pulse.head, pulse.version, pulse.conflicts, pulse.checks, run_id]
        checks = self._digests.get(pull.number, (pull.version or "").partition("/")[2])
        return f"{short_hash(ascii(facts))}/{checks}"

    @contextmanager
    def _sparing_others(self, number: int) -> Iterator[None]:
        """One pull request that cannot be read must not hide the rest, as an outage does."""
        try:
            yield
        except (NotFoundError, ServiceError) as error:
            reason = self._secrets.redact(str(error))
            log(
                "pull_request.unread",
                logging.WARNING,
                repo=self._repo,
                number=number,
                reason=reason,
            )

    def _offer(self, pull: Pull, entry: Entry | None, run: History) -> bool:
        ledger, key = self._station.ledger, one_line(run.started.task_key)
        facts = {
            "source": FOLLOW_UP,
            "reference": pull.url,
            "key": key,
            "title": one_line(run.fetched.title),
            "url": pull.url,
            "repo": self._repo,
            "rank": FOLLOW_UP_RANK,
            "state": "ready",
            "reason": None,
            "retries": 0,
            "due_at": ledger.now(),
        }
        if is_offered := ledger.put(pull.id, entry, facts):
            log("follow_up.ready", task=key, repo=self._repo, url=pull.url)
        return is_offered


def _is_coming(entry: Entry) -> bool:
    """Whether a process will look at the pull request anyway. A retry keeps its delay."""
    is_retry = entry.due_at is not None and entry.state in ("failed", "deferred")
    return is_retry or entry.state in (*ACTIVE, "ready")


def _is_due(forge: FollowableForge, pulse: Pulse, runs: Sequence[History]) -> bool:
    """Whether a pull request that has changed is worth a process."""
    if pulse.state != "open":
        return True
    pull_request = patiently(partial(forge.pull_request, pulse.number))
    situation = Situation.fetch(forge, pull_request, pulse.conflicts, runs)
    return situation.has_news or any(
        has_reply(run) or not run.reported or not run.finished for run in situation.follow_ups[-1:]
    )
