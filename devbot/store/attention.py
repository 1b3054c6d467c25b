"""The ledger as a person looks at it: the first tickets of each kind, and their number."""

from typing import Literal

import sqlalchemy as sa

from devbot.store.database import Database
from devbot.store.ledger import Entry
from devbot.store.schema import tickets

Group = Literal["needing", "running", "queued"]

_ENDED = ("waiting", "incomplete", "failed")
_IN_LINE = ("queued", "ready", "held", "blocked")


def first_of(database: Database, group: Group, limit: int) -> tuple[list[Entry], int]:
    """Return a group's first tickets, and its size."""
    state, is_due = tickets.c.state, tickets.c.due_at.is_not(None)
    # A ticket that has been closed is no longer watched, and so needs nobody.
    is_stuck = sa.and_(tickets.c.watched_until > database.now, ~is_due, state.in_(_ENDED))
    condition = {
        "needing": is_stuck | state.in_(["refused", "unrouted"]),
        "running": state == "running",
        "queued": state.in_(_IN_LINE) | (is_due & state.in_([*_ENDED, "deferred"])),
    }[group]
    order = (
        (state != "waiting", tickets.c.updated_at.desc())
        if group == "needing"
        else (state != "queued", tickets.c.rank, tickets.c.number)
    )
    query = sa.select(tickets, sa.func.count().over().label("size")).where(condition)
    rows = database.rows(query.order_by(*order).limit(limit))
    return [Entry(**row._asdict()) for row in rows], rows[0].size if rows else 0
