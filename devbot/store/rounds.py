"""Recurring jobs, such as a source's poll. Whichever host claims a round first does it."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from devbot.core.value import Value
from devbot.store.database import Database
from devbot.store.schema import rounds

POLL, WATCH = "source:", "repo:"
"""These start the names of a source's poll, and of the watch on a repository's pull requests."""


class Round(Value):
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
class Rounds:
    """The fleet's recurring jobs."""

    database: Database

    def all(self) -> dict[str, Round]:
        """Return each job, by name."""
        return {row.name: Round(**row._asdict()) for row in self.database.rows(rounds.select())}

    def claim(self, name: str, seen: Round | None, **changes: Any) -> bool:
        """Change a job, unless another host has claimed it since it was `seen`."""
        if seen is None:
            new = Round(name=name, **changes).model_dump()
            return self.database.change(self.database.insert_new(rounds).values(new))
        unclaimed = sa.and_(rounds.c.name == name, rounds.c.claim == seen.claim)
        values = {**changes, "claim": seen.claim + 1}
        return self.database.change(rounds.update().where(unclaimed).values(values))

    def report(self, name: str, **changes: Any) -> None:
        """Say how a round went."""
        self.database.change(rounds.update().where(rounds.c.name == name).values(changes))
