"""What all agent calls have cost, day by day. Days are UTC's."""

from collections.abc import Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from devbot.core.events import AgentCallFinished, Event
from devbot.core.value import Value
from devbot.store.database import Database
from devbot.store.schema import spending


class Spent(Value):
    """One day's spend."""

    usd: float = 0
    unpriced_calls: int = 0
    """Calls whose agent reported no cost, which `usd` therefore leaves out."""


def is_unpriced(call: AgentCallFinished) -> bool:
    """Say whether a call may have cost something that it did not report."""
    return call.usage.cost_usd is None and call.status != "limited"


def spent_on(database: Database, moment: datetime) -> Spent:
    """Return the spend of the day that holds `moment`."""
    rows = database.rows(spending.select().where(spending.c.day == _day(moment)))
    return Spent(usd=rows[0].usd, unpriced_calls=rows[0].unpriced_calls) if rows else Spent()


def add_spending(database: Database, connection: sa.Connection, new: Sequence[Event]) -> None:
    """Count the calls among events, in the transaction that stores them."""
    for call in (event for event in new if isinstance(event, AgentCallFinished)):
        day, cost, unpriced = _day(call.at), call.usage.cost_usd or 0, int(is_unpriced(call))
        connection.execute(database.insert_new(spending), {"day": day, **dict(Spent())})
        connection.execute(_ADD, {"on": day, "cost": cost, "unpriced": unpriced})


def _day(moment: datetime) -> str:
    return moment.astimezone(UTC).date().isoformat()


_ADD = (
    spending.update()
    .where(spending.c.day == sa.bindparam("on"))
    .values(
        usd=spending.c.usd + sa.bindparam("cost"),
        unpriced_calls=spending.c.unpriced_calls + sa.bindparam("unpriced"),
    )
)
