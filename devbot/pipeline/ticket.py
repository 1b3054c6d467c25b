"""A run's writes to its ticket."""

from dataclasses import dataclass
from functools import partial

from devbot.config.settings import Statuses
from devbot.core.errors import DevbotError, DiskError, LeaseLostError, OutageError
from devbot.core.events import TicketLinked, TicketMoved, Warned
from devbot.core.tracker import Task, Tracker
from devbot.pipeline.comments import Conversation
from devbot.pipeline.policy import Policy
from devbot.services.retry import patiently
from devbot.store.journal import Journal


@dataclass
class Ticket:
    """Writes that are asked about first, safe to repeat, and journalled."""

    tracker: Tracker
    task: Task
    statuses: Statuses
    journal: Journal
    policy: Policy
    writable: bool
    _work_started: bool = False

    def start_work(self) -> None:
        """Move to In Progress, once. The work goes on whether or not that succeeds."""
        if self._work_started or self.journal.history.has_moved_to(self.statuses.in_progress):
            return
        self._work_started = True
        try:
            self.move(self.statuses.in_progress)
        except OutageError as error:
            self.journal.record(Warned(text=f"The ticket was not moved: {error.cause}"))

    def move(self, status: str | None) -> None:
        """Set the status. A tracker that refuses gets a warning; an outage is raised."""
        if not status or not self.writable or not self.policy.allows("transition", status=status):
            return
        try:
            patiently(partial(self.tracker.move, self.task, status))
        except (OutageError, LeaseLostError, DiskError):
            raise
        except DevbotError as error:
            self.journal.record(Warned(text=" ".join(filter(None, [error.cause, error.fix]))))
        else:
            self.journal.record(TicketMoved(status=status))

    def link(self, url: str, title: str) -> None:
        """Show the pull request on the ticket. It fails as `move` does."""
        if not self.writable or any(e.url == url for e in self.journal.history.all(TicketLinked)):
            return
        try:
            patiently(partial(self.tracker.link, self.task, url, title))
        except (OutageError, LeaseLostError, DiskError):
            raise
        except DevbotError as error:
            self.journal.record(Warned(text=f"The pull request was not linked: {error.cause}"))
        else:
            self.journal.record(TicketLinked(url=url))

    def comment(self, topic: str, markdown: str) -> None:
        """Post or edit the topic's comment."""
        if self.writable and self.policy.allows("comment", on="ticket", body=markdown):
            Conversation(
                "ticket",
                read=partial(self.tracker.comments, self.task),
                add=partial(self.tracker.add_comment, self.task),
                edit=partial(self.tracker.edit_comment, self.task),
            ).keep(topic, markdown, self.journal)
