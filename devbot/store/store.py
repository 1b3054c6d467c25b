"""Reading and writing runs."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from devbot.core.errors import DevbotError, NotFoundError
from devbot.core.events import EVENT_TYPES, Event, RunStarted
from devbot.core.history import History
from devbot.store.database import Database
from devbot.store.leases import Lease
from devbot.store.schema import blobs, events, runs
from devbot.store.spending import add_spending

# Built once, since they go with every event.
_READ_END = runs.select().where(runs.c.id == sa.bindparam("run"))
_MOVE_END = runs.update().where(runs.c.id == sa.bindparam("run"))
_ADD_EVENTS = events.insert()


class BranchTakenError(DevbotError):
    """Another task's run has just chosen the same branch."""


class Store:
    """Every run of one devbot home, or of a fleet."""

    def __init__(self, location: Path | str) -> None:
        self.database = Database(location)
        self.lease: Lease | None = None
        """While there is one, an append succeeds only if it is still held."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def append(self, new: Sequence[Event]) -> None:
        """Add one run's next events, all or none, each chained to the one before."""
        first = new[0]
        this_run = {"run": first.run_id}

        def write(connection: sa.Connection) -> None:
            if self.lease:
                self.lease.check(connection)
            end = connection.execute(_READ_END, this_run).first()
            if end is None and isinstance(first, RunStarted):
                _add_run(connection, first)
            rows = _chained(new, end.last_hash if end else "")
            if end and end.last_seq == new[-1].seq and _has(connection, rows[-1]):
                return  # The last try was committed, and only the server's reply was lost.
            connection.execute(_ADD_EVENTS, rows)
            last = {"last_seq": new[-1].seq, "last_hash": rows[-1]["hash"]}
            connection.execute(_MOVE_END, this_run | last)
            add_spending(self.database, connection, new)

        turn = f"branches {first.repository}" if isinstance(first, RunStarted) else None
        self.database.write(write, turn=turn)

    def history(self, run_id: str) -> History:
        """Read a run's events."""
        rows = self.database.rows(
            events.select().where(events.c.run_id == run_id).order_by(events.c.seq)
        )
        try:
            return History([EVENT_TYPES[row.type].model_validate_json(row.body) for row in rows])
        except (KeyError, ValueError):
            raise DevbotError(
                f"The journal of run {run_id} has an entry that this devbot cannot read.",
                f"Upgrade devbot, or look for damage with: devbot runs audit {run_id}",
            ) from None

    def end_of(self, run_id: str) -> tuple[int, str]:
        """Return the number and the hash of a journal's last entry."""
        end = self.database.rows(runs.select().where(runs.c.id == run_id))[0]
        return end.last_seq, end.last_hash

    def histories(self, task_id: str, *, with_follow_ups: bool = False) -> list[History]:
        """Read a task's runs, oldest first."""
        every = map(self.history, reversed(self.run_ids(task_id=task_id)))
        return [run for run in every if with_follow_ups or not run.follow_up]

    def run_ids(self, *, task_id: str | None = None, limit: int | None = None) -> list[str]:
        """List runs, newest first."""
        query = sa.select(runs.c.id).order_by(runs.c.number.desc()).limit(limit)
        if task_id:
            query = query.where(runs.c.task_id == task_id)
        return [row.id for row in self.database.rows(query)]

    def find(self, name: str) -> str:
        """Return the run that an id, the start of one, or a task's key (its latest) names."""
        query = sa.select(runs.c.id).order_by(runs.c.number.desc())
        by_key = self.database.rows(
            query.where(sa.func.lower(runs.c.task_key) == sa.func.lower(name))
        )
        by_id = self.database.rows(
            query.where(runs.c.id.startswith(name, autoescape=True)).limit(2)
        )
        if by_key or len(by_id) == 1:
            return str((by_key or by_id)[0].id)
        problem = "More than one run starts with" if by_id else "No run or task is called"
        raise NotFoundError(f"{problem} '{name}'.", "See their ids with: devbot runs list")

    def claimed_branches(self, repository: str, *, except_by: str) -> set[str]:
        """Return the branch names that other tasks' runs have chosen in a repository."""
        query = sa.select(runs.c.branch).distinct().where(runs.c.repository == repository)
        rows = self.database.rows(query.where(runs.c.task_id != except_by))
        return {row.branch for row in rows if row.branch}

    def put(self, content: bytes) -> str:
        """Keep content, and return the digest by which to get it."""
        digest = sha256(content).hexdigest()
        self.database.change(self.database.insert_new(blobs).values(digest=digest, content=content))
        return digest

    def get(self, digest: str) -> bytes:
        """Return kept content, which is checked against its digest."""
        rows = self.database.rows(blobs.select().where(blobs.c.digest == digest))
        if not rows or sha256(rows[0].content).hexdigest() != digest:
            raise DevbotError(
                f"The stored content {digest[:12]} is missing or was altered.",
                "Restore the store from a backup, or start a new run with --force.",
            )
        return bytes(rows[0].content)

    def audit(self, run_id: str, published: str | None = None) -> list[str]:
        """Follow a journal's chain of hashes, and say where it is broken.

        A chain can be written anew from end to end, but not so that it passes through a hash that
        was `published` before.
        """

        def read(connection: sa.Connection) -> tuple[Any, Sequence[Any]]:
            # The lock keeps the run from growing between the two reads.
            end = connection.execute(runs.select().where(runs.c.id == run_id).with_for_update())
            query = events.select().where(events.c.run_id == run_id).order_by(events.c.seq)
            return end.one(), connection.execute(query).all()

        end, rows = self.database.write(read)

        present = {row.seq for row in rows}
        faults = {n: "is missing" for n in range(1, end.last_seq + 1) if n not in present}
        # What the chain says each entry's hash is: the next entry says, or the run's own row.
        vouched = {row.seq - 1: row.previous_hash for row in rows} | {end.last_seq: end.last_hash}
        for row in rows:
            actual = _hash(row.previous_hash, row.body)
            intact = actual == row.hash == vouched.get(row.seq, actual)
            if row.seq > end.last_seq:
                faults[row.seq] = "was added"
            elif not intact or not row.body.startswith(f'{{"type":"{row.type}"'):
                faults[row.seq] = "was altered"
        found = [f"Entry {seq} {fault}." for seq, fault in sorted(faults.items())]
        is_anchored = published is None or any(row.hash == published.lower() for row in rows)
        return found if is_anchored else [*found, f"No entry has the hash {published}."]


def _add_run(connection: sa.Connection, started: RunStarted) -> None:
    branch = started.origin.branch if started.origin else None
    rivals = sa.select(runs.c.id).where(
        runs.c.repository == started.repository,
        runs.c.branch == branch,
        runs.c.task_id != started.task_id,
    )
    if started.origin and not started.origin.is_continued and connection.scalar(rivals):
        raise BranchTakenError(f"Another task has the branch {branch}.", "Run it again.")
    names = started.model_dump(include={"task_id", "task_key", "repository"})
    row = {"id": started.run_id, "branch": branch, "last_seq": 0, "last_hash": ""}
    connection.execute(runs.insert(), names | row)


def _chained(new: Sequence[Event], link: str) -> list[dict[str, Any]]:
    rows = []
    for event in new:
        body, previous = event.model_dump_json(), link
        link = _hash(previous, body)
        place = {"run_id": event.run_id, "seq": event.seq, "type": event.type}
        rows.append(place | {"body": body, "previous_hash": previous, "hash": link})
    return rows


def _has(connection: sa.Connection, row: dict[str, Any]) -> bool:
    same = [events.c[name] == row[name] for name in ("run_id", "seq", "body")]
    return connection.scalar(sa.select(events.c.seq).where(*same)) is not None


def _hash(previous: str, body: str) -> str:
    return sha256(f"{previous}\n{body}".encode()).hexdigest()
