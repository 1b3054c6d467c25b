"""One run's journal, open for writing."""

import threading
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from devbot.core.events import Answered, CommentWritten, Decided, Event, RetryAsked
from devbot.core.history import History
from devbot.core.secrets import Secrets
from devbot.store.store import Store


class Journal:
    """Stores each event, less any credential, and then tells the listener."""

    def __init__(
        self,
        store: Store,
        run_id: str,
        secrets: Secrets,
        listener: Callable[[Event, History], None] = lambda event, history: None,
    ) -> None:
        self.store = store
        self.run_id = run_id
        self.lock = threading.RLock()
        """A step's lanes take turns at the journal, and so do its listeners."""
        self._secrets = secrets
        self._listener = listener
        self._events = list(store.history(run_id).events)
        self._announced = len(self._events)
        # An answer is stored before the run's plugins are loaded, so they have yet to hear of it.
        said = Answered | Decided | RetryAsked
        while self._announced and isinstance(self._events[self._announced - 1], said):
            self._announced -= 1

    @property
    def history(self) -> History:
        """All that has happened so far."""
        return History(tuple(self._events))

    def redact(self, text: str) -> str:
        """Take out the secrets known now, which may be more than when an event was stored."""
        return self._secrets.redact(text)

    def written_for_task(self) -> list[CommentWritten]:
        """Return the comments that any of the task's runs wrote."""
        runs = self.store.histories(self.history.started.task_id, with_follow_ups=True)
        return [written for run in runs for written in run.all(CommentWritten)]

    def record(self, *events: Event) -> None:
        """Append events, all or none, and announce them."""
        with self.lock:
            self.append(*events)
            self.announce()

    def announce(self) -> None:
        """Tell the listener of each event that it has not heard, with the run up to there."""
        while self._announced < len(self._events):
            self._announced += 1
            so_far = tuple(self._events[: self._announced])
            self._listener(so_far[-1], History(so_far))

    def append(self, *events: Event) -> None:
        """Store events, all or none."""
        stamp = {"run_id": self.run_id, "at": datetime.now(UTC)}
        new = [
            event.model_validate(storable(event.model_dump(), self._secrets) | stamp | {"seq": seq})
            for seq, event in enumerate(events, len(self._events) + 1)
        ]
        try:
            self.store.append(new)
            self._events += new
        except BaseException:
            # A signal can arrive just after the commit, and the next event must still follow on.
            self._events = list(self.store.history(self.run_id).events)
            raise


def storable(value: Any, secrets: Secrets) -> Any:
    """Redact every string in a dumped model, and replace what UTF-8 cannot hold."""
    match value:
        case str():
            return secrets.redact(value).encode(errors="replace").decode()
        case dict():
            return {storable(key, secrets): storable(each, secrets) for key, each in value.items()}
        case list() | tuple():
            return [storable(each, secrets) for each in value]
    return value
