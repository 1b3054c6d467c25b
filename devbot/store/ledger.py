"""What the fleet knows of each ticket that it has seen."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from devbot.core.outcome import Status
from devbot.core.value import Value
from devbot.store.database import Database
from devbot.store.schema import hosts, tickets

State = Literal["unrouted", "blocked", "ready", "held", "queued", "running", "refused"] | Status
"""Where a ticket stands before or during a run, or else its last outcome."""

FOLLOW_UP = "(follow-up)"
"""The source of an entry that stands for a pull request, and not for a ticket."""

ACTIVE = ("queued", "running")
UNBEGUN = ("unrouted", "blocked", "ready", "held", "queued", "refused")

_IDS_AT_ONCE = 500
_IS_TICKET = tickets.c.source != FOLLOW_UP


class Entry(Value):
    """One ticket. Times are seconds since 1970, on the database's clock."""

    id: str
    source: str
    reference: str
    key: str
    title: str
    url: str | None = None
    repo: str | None = None
    rank: int = 0
    """Lower goes first."""
    state: State
    reason: str | None = None
    version: str | None = None
    """Of the listing that was last looked at."""
    tried: str | None = None
    """Stands for what a refused or failed ticket was last started with."""
    job: str | None = None
    """Its latest workflow in the queue."""
    sent: bool = False
    """Whether the queue is known to have that."""
    retries: int = 0
    due_at: float | None = None
    """When to queue it."""
    watched_until: float | None = None
    """Until when to look it up by its key, should it leave its source's query."""
    run_id: str | None = None
    branch: str | None = None
    pr_url: str | None = None
    pr_open: bool = False
    updated_at: float = 0

    @property
    def can_be_withdrawn(self) -> bool:
        """Whether it is only waiting for its first run."""
        return self.state in UNBEGUN and not self.run_id


class Load(Value):
    """What one repository asks of its reviewers."""

    open_prs: int
    states: Counter[str]
    """Of the tickets that have no open pull request and may yet bring one."""


@dataclass(frozen=True)
class Ledger:
    """The entries. A change holds only if nobody has moved the entry on since it was read."""

    database: Database
    host: str | None = None
    """The worker that writes. Once it is out of the fleet, its changes are ignored."""

    def now(self) -> float:
        """Read the database's clock."""
        return float(self.database.rows(sa.select(self.database.now))[0][0])

    def get(self, ticket_id: str) -> Entry | None:
        """Return one entry."""
        return next(iter(self._where(tickets.c.id == ticket_id)), None)

    def among(self, ticket_ids: Sequence[str]) -> dict[str, Entry]:
        """Return the entries that exist for these tickets."""
        batches = [
            ticket_ids[n : n + _IDS_AT_ONCE] for n in range(0, len(ticket_ids), _IDS_AT_ONCE)
        ]
        return {each.id: each for ids in batches for each in self._where(tickets.c.id.in_(ids))}

    def named(self, key: str) -> list[Entry]:
        """Return the entries with this key, in any letter case."""
        return self._where(_IS_TICKET, sa.func.lower(tickets.c.key) == sa.func.lower(key))

    def in_states(
        self, states: Collection[str], repo: str | None = None, limit: int | None = None
    ) -> list[Entry]:
        """Return entries by state, best first."""
        in_repo = tickets.c.repo == repo if repo else sa.true()
        return self._where(tickets.c.state.in_(states), in_repo, limit=limit)

    def backlog(self) -> dict[str, int]:
        """Count each repository's tickets that are queued, running or due."""
        query = sa.select(tickets.c.repo, sa.func.count()).group_by(tickets.c.repo)
        rows = self.database.rows(query.where(tickets.c.state.in_(ACTIVE) | self._is_due))
        return {row[0]: row[1] for row in rows}

    def unsettled(
        self, source: str | None = None, except_sources: Sequence[str] = ()
    ) -> list[Entry]:
        """Return the entries that are under way, have yet to begin, or are watched."""
        is_pending = tickets.c.state.in_([*UNBEGUN, "running"]) | tickets.c.due_at.is_not(None)
        in_source = (
            tickets.c.source == source if source else tickets.c.source.not_in(except_sources)
        )
        return self._where(in_source, is_pending | (tickets.c.watched_until > self.database.now))

    def due(self, limit: int) -> list[Entry]:
        """Return what is to be queued now, or was to be and may not have been, best first."""
        is_unsent = sa.and_(tickets.c.state == "queued", ~tickets.c.sent)
        return self._where(self._is_due | is_unsent, limit=limit)

    def note_open(self, pr_url: str, *, is_open: bool) -> None:
        """Count a pull request as open or not, whatever its ticket is doing."""
        self.database.change(
            tickets.update().where(tickets.c.pr_url == pr_url).values(pr_open=is_open)
        )

    def loads(self) -> dict[str, Load]:
        """Count each repository's open pull requests, and the tickets that may add to them."""
        keys = (tickets.c.repo, tickets.c.pr_open, tickets.c.state)
        is_coming = tickets.c.state.in_(["ready", "held", *ACTIVE]) | tickets.c.due_at.is_not(None)
        query = sa.select(*keys, sa.func.count()).where(_IS_TICKET, tickets.c.pr_open | is_coming)
        opened, coming = Counter[str](), dict[str, Counter[str]]()
        for repo, pr_open, state, count in self.database.rows(query.group_by(*keys)):
            opened[repo] += count if pr_open else 0
            coming.setdefault(repo, Counter())[state] += 0 if pr_open else count
        return {repo: Load(open_prs=opened[repo], states=coming[repo]) for repo in coming}

    def limited_until(self, repo: str) -> float | None:
        """Return when the usage limit that a repository's agents have met ends, if it has not."""
        is_deferred = sa.and_(tickets.c.state == "deferred", tickets.c.repo == repo)
        query = sa.select(sa.func.min(tickets.c.due_at)).where(is_deferred, ~self._is_due)
        until: float | None = self.database.rows(query)[0][0]
        return until

    def add(self, entry: Entry) -> bool:
        """Add an entry, unless its ticket has one."""
        row = {**entry.model_dump(), "updated_at": self.database.now}
        return self.database.change(self.database.insert_new(tickets).values(row))

    def put(self, ticket_id: str, entry: Entry | None, facts: dict[str, Any]) -> bool:
        """Change a ticket's entry, or add one if it was found to have none."""
        if entry:
            return self.update(entry, **facts) is not None
        return self.add(Entry(id=ticket_id, **facts))

    def update(self, entry: Entry, **changes: Any) -> Entry | None:
        """Change an entry, and return it."""
        changed = self.database.change(self._update(entry, changes))
        return entry.model_copy(update=changes) if changed else None

    def begin(self, entry: Entry, max_open_prs: int | None) -> Entry | None:
        """Mark a ticket as running, unless its pull request could be one too many."""
        will_resume = tickets.c.state.in_(["failed", "deferred"]) & tickets.c.due_at.is_not(None)
        is_promised = (tickets.c.state == "running") | will_resume
        promised = sa.select(sa.func.count()).where(
            _IS_TICKET,
            tickets.c.repo == entry.repo,
            tickets.c.id != entry.id,
            tickets.c.pr_open | is_promised,
        )
        changes = {"state": "running", "reason": None}

        def mark(connection: sa.Connection) -> bool:
            if max_open_prs is not None and (connection.scalar(promised) or 0) >= max_open_prs:
                return False
            return connection.execute(self._update(entry, changes)).rowcount > 0

        began = self.database.write(mark, turn=f"begin {entry.repo}")
        return entry.model_copy(update=changes) if began else None

    def forget(self, entry: Entry) -> bool:
        """Remove an entry."""
        return self.database.change(tickets.delete().where(self._as_read(entry)))

    @property
    def _is_due(self) -> sa.ColumnElement[bool]:
        return tickets.c.due_at <= self.database.now

    def _update(self, entry: Entry, changes: dict[str, Any]) -> sa.Update:
        stamp = {"updated_at": self.database.now} if "state" in changes else {}
        return tickets.update().where(self._as_read(entry)).values({**changes, **stamp})

    def _as_read(self, entry: Entry) -> sa.ColumnElement[bool]:
        return sa.and_(
            tickets.c.id == entry.id,
            tickets.c.state == entry.state,
            tickets.c.job == entry.job,
            sa.exists().where(hosts.c.id == self.host) if self.host else sa.true(),
        )

    def _where(self, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[Entry]:
        order = (tickets.c.rank, tickets.c.number)
        query = tickets.select().where(*conditions).order_by(*order).limit(limit)
        return [Entry(**row._asdict()) for row in self.database.rows(query)]
