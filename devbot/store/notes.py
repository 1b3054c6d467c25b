"""What agents have noted about a repository, for the runs that come later."""

from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from devbot.core import limits
from devbot.core.secrets import Secrets
from devbot.core.text import one_line
from devbot.core.value import Value
from devbot.store.database import Database
from devbot.store.schema import notes


class Note(Value):
    """A line of `memory list --json`."""

    id: int
    repository: str
    text: str
    run_id: str | None
    """The run whose agent wrote it, or None if a person was at the prompt."""
    written: datetime


@dataclass(frozen=True)
class Notes:
    """Every repository's notes."""

    database: Database

    def all(self, repository: str | None = None) -> list[Note]:
        """Return the notes, or one repository's, oldest first."""
        query = notes.select().order_by(notes.c.id)
        if repository is not None:
            query = query.where(notes.c.repository == repository)
        return [Note(**row._asdict()) for row in self.database.rows(query)]

    def add(self, repository: str, text: str, secrets: Secrets, run_id: str | None = None) -> None:
        """Keep a note, once. Past the limit, the repository's oldest makes way."""
        if not (text := one_line(secrets.redact(text), limits.NOTE_CHARACTERS)):
            return
        ours, now = notes.c.repository == repository, datetime.now(UTC).timestamp()
        newest = sa.select(notes.c.id).where(ours).order_by(notes.c.id.desc()).limit(limits.NOTES)

        def write(connection: sa.Connection) -> None:
            if not connection.execute(notes.select().where(ours, notes.c.text == text)).first():
                new = {"repository": repository, "text": text, "run_id": run_id, "written": now}
                connection.execute(notes.insert().values(new))
                connection.execute(notes.delete().where(ours, notes.c.id.not_in(newest)))

        self.database.write(write, turn=f"notes {repository}")

    def delete(self, note: Note) -> None:
        """Forget a note."""
        self.database.change(notes.delete().where(notes.c.id == note.id))
