"""What trackers share whose tasks are no tickets."""

from collections.abc import Iterator, Sequence

from devbot.core.errors import ServiceError
from devbot.core.tracker import Attachment, Comment, Listing, Task, Vetting


class Ticketless:
    """It has no comments or statuses, so its tasks run with no tracker writes."""

    max_comment_length = 0

    def search(self, query: str) -> Iterator[Listing]:
        """Find nothing."""
        return iter(())

    def blockers(self, listing: Listing) -> Sequence[str]:
        """Name none."""
        return ()

    def vet(self, task: Task) -> Vetting:
        """Trust it: the operator wrote it, or named it."""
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
    return ServiceError(f"This task has no ticket, and so no {what}.")
