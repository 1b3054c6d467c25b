"""Recurring jobs, such as a source's poll. Whichever host claims a shift first does it."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from devbot.core.value import Value
from devbot.store.database import Database
from devbot.store.schema import shifts

POLL, WATCH = "source:", "repo:"
"""These start the names of a source's poll, and of the watch on a repository's pull requests."""


class Shift(Value):
    """When a recurring job is due, and how it last went. Times are on the database's clock."""

    name: str
    setting: str
    """Stands for its configuration. When that changes, the times no longer hold."""
    due_at: float
    claim: int = 0
    done_at: float | None = None
    found: int | None = None
    failures: int = 0
    error: str | None = None


@dataclass(frozen=True)
class Shifts:
    """The fleet's recurring jobs."""

    database: Database

    def all(self) -> dict[str, Shift]:
        """Return each job, by name."""
        return {row.name: Shift(**row._asdict()) for row in self.database.rows(shifts.select())}

    def claim(self, name: str, seen: Shift | None, **changes: Any) -> bool:
        """Change a job, unless another host has claimed it since it was `seen`."""
        if seen is None:
            new = Shift(name=name, **changes).model_dump()
            return self.database.change(self.database.insert_new(shifts).values(new))
        unclaimed = sa.and_(shifts.c.name == name, shifts.c.claim == seen.claim)
        values = {**changes, "claim": seen.claim + 1}
        return self.database.change(shifts.update().where(unclaimed).values(values))

    def report(self, name: str, **changes: Any) -> None:
        """Say how a shift went."""
        self.database.change(shifts.update().where(shifts.c.name == name).values(changes))
