"""Watching a repository's open pull requests, in a few requests however many there are."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

from devbot.core.events import Answered, Decided, RunFinished
from devbot.core.following import FollowableForge, Pulse
from devbot.core.history import History
from devbot.core.secrets import Secrets
from devbot.core.text import one_line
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


@dataclass(frozen=True)
class _Checked:
    """What a commit's checks were at the last look."""

    head: str
    digest: str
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

    @property
    def is_outdated(self) -> bool:
        """Whether the workspace or a credential may have changed since it was made."""
        is_old = time.monotonic() - self._made > _FORGE_SECONDS
        return is_old or self._premises is not self._station.premises

    def look(self, secrets: Secrets, *, is_woken: bool = False) -> int:
        """Look once, and return how many pull requests are open."""
        try:
            pulls = self._pulls.watched(self._repo)
            if not hasattr(self._forge, "pulses"):
                return recount(self._station, self._forge, pulls)
            return self._look(cast(FollowableForge, self._forge), pulls, is_woken)
        finally:
            secrets.adopt(self._secrets)

    def _look(self, forge: FollowableForge, pulls: Sequence[Pull], is_woken: bool) -> int:
        listed = patiently(partial(forge.pulses, [pull.number for pull in pulls]))
        pulses = {pulse.number: pulse for pulse in listed}
        still_open = [pulse for pulse in listed if pulse.state == "open"]
        self._read_checks(forge, [each for each in still_open if each.checks is None], is_woken)

        entries = self._station.ledger.among([pull.id for pull in pulls])
        for pull in pulls:
            if pulse := pulses.get(pull.number):
                self._consider(forge, pull, pulse, entries.get(pull.id))
            else:
                note_ended(self._station, pull, "closed", is_watched=False)
        return len(still_open)

    def _read_checks(self, forge: FollowableForge, pulses: list[Pulse], is_woken: bool) -> None:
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
        for pulse in pulses if is_woken else [*running[:_MOST_RUNNING], *others[:1]]:
            checks = checks_of(forge, pulse.head)
            digest = ascii(sorted((each.name, each.state, each.id) for each in checks))
            is_running = any(each.state == "pending" for each in checks)
            self._checked[pulse.number] = _Checked(pulse.head, digest, is_running, time.monotonic())

    def _consider(
        self, forge: FollowableForge, pull: Pull, pulse: Pulse, entry: Entry | None
    ) -> None:
        if pulse.state != "open" and pull.state == "open":
            note_ended(self._station, pull, pulse.state, when=pulse.ended)
        if entry and _is_coming(entry):
            return
        known = self._checked.get(pulse.number)
        checks = pulse.checks or (known and known.digest)
        # With the latest run in it, there is one more look after each: a round may leave work.
        facts = [pulse.state, pulse.head, pulse.version, pulse.conflicts, checks]
        if (version := short_hash(ascii([*facts, entry and entry.run_id]))) == pull.version:
            return

        runs = self._station.store.histories(pull.task_id, with_follow_ups=True)
        if pulse.state == "open":
            pull_request = patiently(partial(forge.pull_request, pull.number))
            situation = Situation.fetch(forge, pull_request, pulse.conflicts, runs)
            is_due = situation.has_news or any(map(_is_unfinished, situation.follow_ups[-1:]))
        if (pulse.state == "open" and not is_due) or self._offer(pull, entry, runs[-1]):
            self._pulls.update(pull.id, version=version)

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


def _is_unfinished(run: History) -> bool:
    since = run.since(RunFinished)
    has_reply = since.last(Answered) or since.last(Decided)
    return bool(has_reply) or not run.reported or not run.finished
