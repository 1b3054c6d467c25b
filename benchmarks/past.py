"""A store with a made-up year of runs. Its journals have the usual events, but no hash chain."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import sqlalchemy as sa

from devbot.core import events
from devbot.core.agent import Purpose, Usage
from devbot.core.options import RunOptions
from devbot.core.outcome import Status
from devbot.core.verdict import Finding, Verdict
from devbot.core.work import Snapshot
from devbot.store import schema
from devbot.store.store import Store

_REPOS = ("billing", "storefront", "search", "mobile", "identity", "ledger", "docs", "infra")
_AGENTS = {"priced:large": 0.9, "priced:small": 0.2, "unpriced": None}
_VERBS = ("Fix", "Add", "Remove", "Cache", "Validate", "Speed up", "Log", "Retry")
_NOUNS = ("invoice totals", "refunds", "sessions", "webhooks", "exports", "sign-in", "the basket")
_GATES = {
    "guard": (0.06, ("secret", "weakened-test", "size")),
    "tests": (0.22, (None,)),
    "verify": (0.13, ("edge-case", "requirement", "security")),
}
_ENDINGS: dict[Status, int] = {"delivered": 82, "incomplete": 9, "failed": 4, "cancelled": 5}
_WORK = Snapshot(tree="t" * 40, head="c" * 40, settled="c" * 40)
_BATCH = 1000


def fill(store: Store, count: int) -> None:
    """Add runs, spread evenly over the year up to now."""
    chance, now = random.Random(count), datetime.now(UTC) - timedelta(hours=1)
    for first in range(0, count, _BATCH):
        rows: dict[sa.Table, list[dict[str, Any]]] = {
            table: [] for table in (schema.runs, schema.events, schema.pull_requests)
        }
        for number in range(first, min(first + _BATCH, count)):
            began = now - timedelta(days=364 * (1 - (number + 1) / count))
            for table, row in _Run(chance, number, began).rows(now):
                rows[table].append(row)
        store.database.write(partial(_insert, rows))


def _insert(rows: dict[sa.Table, list[dict[str, Any]]], connection: sa.Connection) -> None:
    for table, each in rows.items():
        if each:
            connection.execute(table.insert(), each)


class _Run:
    def __init__(self, chance: random.Random, number: int, began: datetime) -> None:
        self._chance, self._number, self._at = chance, number, began
        self._id, self._repo = f"{chance.getrandbits(40):010x}", chance.choice(_REPOS)
        self._key = f"{self._repo[:4].upper()}-{number}"
        self._agent = chance.choice(list(_AGENTS))
        (self._status,) = chance.choices(list(_ENDINGS), list(_ENDINGS.values()))
        self._url = f"https://forge.example/{self._repo}/pull/{number}"

    def rows(self, now: datetime) -> Iterator[tuple[sa.Table, dict[str, Any]]]:
        seq, task = 0, {"task_id": self._id, "repository": self._repo}
        for seq, event in enumerate(self._journal(), 1):
            place = {"run_id": self._id, "seq": seq}
            body = event.model_copy(update=place | {"at": self._at}).model_dump_json()
            unchained = {"previous_hash": "", "hash": ""}
            yield schema.events, place | unchained | {"type": event.type, "body": body}
        end = {"last_seq": seq, "last_hash": ""}
        yield schema.runs, task | end | {"id": self._id, "task_key": self._key}

        if self._status == "delivered":
            ended = self._at + timedelta(hours=self._chance.lognormvariate(2.5, 1))
            fate = "merged" if self._chance.random() < 0.8 else "closed"
            pull = {"id": self._id, "url": self._url, "number": self._number, "run_id": self._id}
            pull |= {"branch": self._key, "is_watched": False, "rounds": 0}
            pull |= {"opened_at": self._at.timestamp(), "ended_at": ended.timestamp()}
            pull |= {"state": "open", "ended_at": None} if ended > now else {"state": fate}
            yield schema.pull_requests, task | pull

    def _journal(self) -> Iterator[events.Event]:
        chance, key = self._chance, self._key
        yield events.RunStarted(
            **dict.fromkeys(("task_id", "ticket_id", "topic"), self._id),
            task_key=key,
            reference=key,
            tracker="made-up",
            repository=self._repo,
            origin=events.Origin(base="main", base_commit="b", branch=key, start_commit="b"),
            assignment=events.Assignment(workspace="", repo=self._repo, source="default"),
        )
        yield events.TaskFetched(
            title=f"{chance.choice(_VERBS)} {chance.choice(_NOUNS)} in {self._repo}",
            url=None,
            status="To Do",
            fingerprint="",
            task="",
            created=self._at - timedelta(minutes=chance.lognormvariate(3, 1)),
        )
        agenda = ("implement", *_GATES, "finalize")
        yield events.AttemptStarted(
            options=RunOptions(),
            configuration="",
            layer="repository",
            agenda=agenda,
            gates=(*_GATES,),
        )
        yield from self._step("implement", "implement", 400)
        for gate, (share, kinds) in _GATES.items():
            if chance.random() < share:
                item = Finding(
                    priority="high", issue="A made-up fault.", category=chance.choice(kinds)
                )
                yield from self._step(gate, None, 30, Verdict(approved=False, items=(item,)))
                yield from self._step("__repair-1", "repair", 120)
            yield from self._step(gate, "verify" if gate == "verify" else None, 30)
        if self._status == "delivered":
            yield from self._step("finalize", None, 3)
            yield events.PullRequestPublished(number=self._number, url=self._url)
        yield events.RunFinished(status=self._status)

    def _step(
        self, step: str, purpose: Purpose | None, seconds: float, failure: Verdict | None = None
    ) -> Iterator[events.Event]:
        call: dict[str, Any] = {
            "step": step,
            "purpose": purpose,
            "agent": self._agent,
            "model": None,
        }
        yield events.StepStarted(step=step, gate=step in _GATES)
        if purpose:
            yield events.AgentCallStarted(**call, read_only=step in _GATES, transcript="")
        took = seconds * self._chance.lognormvariate(0, 0.5)
        self._at += timedelta(seconds=took)
        if purpose:
            usage = Usage(cost_usd=(price := _AGENTS[self._agent]) and price * took / 300)
            yield events.AgentCallFinished(**call, status="ok", text="Done.", usage=usage)
        yield events.StepFinished(
            step=step,
            result="fail" if failure else "continue",
            has_failed=failure is not None,
            judged=None if failure else _WORK.tree,
            snapshot=_WORK,
            agenda=("__repair-1",) if failure else (),
            loopback=failure and events.Loopback(reason=None, feedback=failure, until=step),
        )
