"""What `delivery` is asked to do, and who is told of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from devbot.core import events
from devbot.core.errors import ConfigError
from devbot.core.history import History
from devbot.core.options import RunOptions
from devbot.delivery.answers import Reply
from devbot.delivery.decision import Decision
from devbot.delivery.workplace import Workplace
from devbot.store.journal import Journal
from devbot.store.store import Store


class Watcher(Protocol):
    """Follows one task as it happens."""

    def event(self, event: events.Event) -> None:
        """Take a journalled event."""

    def activity(self, text: str) -> None:
        """Take a line on what the agent is doing."""

    def decided(self, task_key: str, decision: Decision) -> None:
        """Take what running the task turned out to mean."""


@dataclass(frozen=True)
class Order:
    """One task to deliver."""

    reference: str
    options: RunOptions
    retry: str | None = None
    """A run at which to make a new attempt."""
    reply: Reply | None = None
    """What a person says to a waiting run."""
    pull_request: str | None = None
    """The address of the task's pull request, if the order is to follow that up."""
    host: str | None = None
    """The worker whose task it is."""
    watch_seconds: float | None = None
    """How often to look whether a person has taken the ticket back."""


@dataclass(frozen=True)
class Rest:
    """A follow-up found nothing for a run to do."""

    reason: str
    look_again_in: float | None = None
    """Seconds, if that may change with no sign on the pull request."""
    task_key: str | None = None
    """As the task's runs have it, if it has any."""


def take_reply(order: Order, runs: Sequence[History], place: Workplace, store: Store) -> None:
    """Check the run that an order names, and journal its reply before anything can fail."""
    if not (run_id := order.retry or (order.reply and order.reply.run_id)):
        return
    if run_id not in [run.started.run_id for run in runs]:
        raise ConfigError(
            f"Run {run_id} was for another tracker or repository than these settings lead to.",
            "Use the environment that it ran with.",
        )
    if (latest := runs[-1].started.run_id) != run_id:
        raise ConfigError(f"Run {latest} has taken the place of {run_id}.", "Name that one.")
    if order.reply:
        Journal(store, run_id, place.secrets).record(order.reply.event(runs[-1]))
