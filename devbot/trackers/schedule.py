"""A workspace's schedule, as a tracker with one ticket that changes at every occurrence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from devbot.config.workspace import Schedule
from devbot.core.errors import ServiceError
from devbot.core.text import one_line
from devbot.core.tracker import Attachment, Comment, Listing, Task, Vetting

PREFIX = "schedule:"
"""Starts a schedule's name as a source, and a reference: `schedule:ID@TIME`."""


@dataclass(frozen=True)
class ScheduleTracker:
    """It has no comments or statuses, so its tasks run with no tracker writes."""

    schedule: Schedule
    max_comment_length: int = 0

    def listing(self, occurrence: str) -> Listing:
        """Describe the task of one occurrence."""
        task = self.fetch(f"{PREFIX}{self.schedule.id}@{occurrence}")
        return Listing(reference=task.reference, key=task.key, title=task.title, version=occurrence)

    def check(self) -> str:
        """Name the schedule."""
        return f"the schedule {self.schedule.id}"

    def identify(self, reference: str) -> str:
        """Name the schedule, so that an occurrence continues the last one's open pull request."""
        return f"{PREFIX}{self.schedule.id}"

    def fetch(self, reference: str) -> Task:
        """Make a task of the prompt."""
        prompt = self.schedule.prompt.strip()
        return Task(
            key=self.schedule.id,
            title=one_line(prompt.partition("\n")[0].lstrip("# ").rstrip("."), 72),
            reference=reference,
            description=prompt,
            occurrence=reference.partition("@")[2],
        )

    def search(self, query: str) -> Iterator[Listing]:
        """Find nothing: time brings its tasks."""
        return iter(())

    def look_up(self, references: Sequence[str]) -> Iterator[Listing]:
        """List these occurrences."""
        return (self.listing(reference.partition("@")[2]) for reference in references)

    def blockers(self, listing: Listing) -> Sequence[str]:
        """Name none."""
        return ()

    def vet(self, task: Task) -> Vetting:
        """Trust it: the operator wrote the prompt."""
        return Vetting()

    def comments(self, task: Task) -> Sequence[Comment]:
        """Return none."""
        return ()

    def statuses(self) -> None:
        """Return None."""

    def download(self, attachment: Attachment) -> Iterator[bytes]:
        """Refuse."""
        raise _no("attachments")

    def add_comment(self, task: Task, markdown: str) -> str:
        """Refuse."""
        raise _no("comments")

    def edit_comment(self, task: Task, comment_id: str, markdown: str) -> None:
        """Refuse."""
        raise _no("comments")

    def move(self, task: Task, status: str) -> None:
        """Refuse."""
        raise _no("status")

    def link(self, task: Task, url: str, title: str) -> None:
        """Refuse."""
        raise _no("links")


def _no(what: str) -> ServiceError:
    return ServiceError(f"A scheduled task has no ticket, and so no {what}.")
