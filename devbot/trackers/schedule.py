"""A workspace's schedule, as a tracker with one ticket that changes at every occurrence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from devbot.config.workspace import Schedule
from devbot.core.text import one_line
from devbot.core.tracker import Listing, Task
from devbot.trackers.ticketless import Ticketless

PREFIX = "schedule:"
"""Starts a schedule's name as a source, and a reference: `schedule:ID@TIME`."""


@dataclass(frozen=True)
class ScheduleTracker(Ticketless):
    """Time brings its tasks."""

    schedule: Schedule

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

    def look_up(self, references: Sequence[str]) -> Iterator[Listing]:
        """List these occurrences."""
        return (self.listing(reference.partition("@")[2]) for reference in references)
