"""A pull request in the place of its ticket, where the run that opened it is not in the store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from devbot.core.forge import PullRequest
from devbot.core.tracker import Listing, Task
from devbot.trackers.ticketless import Ticketless

TICKETLESS = "pull-request"


@dataclass(frozen=True)
class PullRequestTracker(Ticketless):
    """Its one task is the pull request's title and description."""

    pull_request: PullRequest

    def check(self) -> str:
        """Name the pull request."""
        return self.pull_request.url

    def identify(self, reference: str) -> str:
        """Name the pull request."""
        return self.pull_request.url

    def fetch(self, reference: str) -> Task:
        """Make a task of it."""
        found = self.pull_request
        key, url = f"pr-{found.number}", found.url
        return Task(key=key, title=found.title, reference=url, url=url, description=found.body)

    def look_up(self, references: Sequence[str]) -> Iterator[Listing]:
        """List nothing: no source polls it."""
        return iter(())
