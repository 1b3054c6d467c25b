"""A conversation on disk: its messages, its to-dos, its journal of changes and its long outputs."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import Any, Literal, Self

from filelock import FileLock, Timeout
from pydantic import ValidationError

from devbot.api import ConfigError, Deed, NotFoundError, Secrets
from devbot_agent.job import Frozen

_STATE, _MESSAGES, _JOURNAL = "session.json", "messages.json", "journal.jsonl"


class Todo(Frozen):
    """One step of the work."""

    text: str
    status: Literal["pending", "doing", "done"] = "pending"


class State(Frozen):
    """What is known of a session besides its messages. Compaction never touches it."""

    title: str = ""
    goal: str = ""
    """The first request."""
    request: str = ""
    """The latest."""
    is_answered: bool = True
    todos: tuple[Todo, ...] = ()
    saved: datetime | None = None


class Session:
    """One session's folder. Nothing is written until there is something to keep."""

    def __init__(self, shelf: Path, name: str, secrets: Secrets) -> None:
        self.id, self.folder, self._secrets = name, shelf / name, secrets
        self.state = State()
        with suppress(FileNotFoundError, ValidationError):
            self.state = State.model_validate_json((self.folder / _STATE).read_bytes())

    @classmethod
    def new(cls, shelf: Path, secrets: Secrets) -> Self:
        """Begin one."""
        return cls(shelf, token_hex(4), secrets)

    @classmethod
    def all(cls, shelf: Path, secrets: Secrets) -> list[Self]:
        """List the saved ones, latest first."""
        found = [cls(shelf, file.parent.name, secrets) for file in shelf.glob(f"*/{_STATE}")]
        return sorted(found, key=lambda each: str(each.state.saved or ""), reverse=True)

    @classmethod
    def find(cls, shelf: Path, start: str, secrets: Secrets) -> Self:
        """Return the one whose id starts so, or with no start, the latest."""
        found = [each for each in cls.all(shelf, secrets) if each.id.startswith(start)]
        if not found:
            raise NotFoundError(
                f"This folder has no session '{start}'."
                if start
                else "This folder has no session.",
                "To list them: devbot agent --sessions",
            )
        if start and len(found) > 1:
            raise ConfigError(f"More than one session starts with '{start}'.", "Give more of it.")
        return found[0]

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other processes out. A session in which nothing was asked leaves no trace."""
        lock = FileLock(self._file("lock"))
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise ConfigError(
                f"Session {self.id} is open already.", "Close it there first."
            ) from None
        try:
            yield
        finally:
            lock.release()
            if not (self.folder / _STATE).exists():
                shutil.rmtree(self.folder, ignore_errors=True)

    def unless_open(self) -> Self:
        """Return it, or raise if it could not be held."""
        with self.held():
            return self

    def update(self, **changes: Any) -> None:
        """Change the state, and save it."""
        self.state = self.state.model_copy(update={**changes, "saved": datetime.now(UTC)})
        self._replace(_STATE, self.state.model_dump_json().encode())

    def messages(self) -> bytes:
        """Read the messages' JSON."""
        file = self.folder / _MESSAGES
        return file.read_bytes() if file.exists() else b"[]"

    def save_messages(self, messages: bytes) -> None:
        """Keep the messages' JSON. A kill at any moment leaves the old or the new."""
        self._replace(_MESSAGES, messages)

    def journal(self, deed: Deed) -> None:
        """Add a line to the journal."""
        line = json.dumps({"at": datetime.now(UTC).isoformat(), **deed.model_dump()})
        with self._file(_JOURNAL).open("a", encoding="utf-8") as journal:
            journal.write(self._secrets.redact(line) + "\n")

    def deeds(self) -> list[Deed]:
        """Read the journal, less any line that a kill cut short."""
        deeds = []
        with suppress(FileNotFoundError), (self.folder / _JOURNAL).open("rb") as journal:
            for line in journal:
                with suppress(ValidationError):
                    deeds.append(Deed.model_validate_json(line))
        return deeds

    def output(self, name: str | None = None) -> Path:
        """Return the file of a long output, or of a new one."""
        return self._file(name or f"output-{token_hex(4)}")

    def _file(self, name: str) -> Path:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.folder / name

    def _replace(self, name: str, content: bytes) -> None:
        draft = self._file(f"{name}.{token_hex(4)}")
        draft.write_bytes(self._secrets.redact_bytes(content))
        draft.replace(self.folder / name)
