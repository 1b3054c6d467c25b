"""What every tracker must do under strain: the companions of `TrackerConformance`.

class TestMyTracker(TrackerConformance, ExtremesConformance, FaultConformance): ...
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import pytest

from devbot.core.errors import ConfigError, CredentialError, OutageError, ServiceError
from devbot.core.tracker import Task, Tracker, same_status
from devbot.testing.trackers import MARKER, SampleTicket

_USES: dict[str, Callable[[Tracker, Task, SampleTicket], Any]] = {
    "fetch": lambda tracker, task, ticket: tracker.fetch(ticket.reference),
    "search": lambda tracker, task, ticket: [*tracker.search(ticket.query)],
    "look_up": lambda tracker, task, ticket: [*tracker.look_up([task.reference])],
    "comments": lambda tracker, task, ticket: tracker.comments(task),
    "add_comment": lambda tracker, task, ticket: tracker.add_comment(task, f"Done\n\n{MARKER}"),
    "move": lambda tracker, task, ticket: tracker.move(task, "In Progress"),
}


class People(Protocol):
    """Fills the tracker from outside, as trusted people would."""

    page_size: int
    """The most tickets or comments that the tracker gets in one reply."""

    def file(self, titles: Sequence[str], description: str | None) -> str:
        """File tickets with every optional field unset, and return a query for just those."""

    def comment(self, task: Task, texts: Sequence[str]) -> None:
        """Add comments, in this order."""


class Faults(Protocol):
    """Makes the service fail, each time in the way that it really does."""

    def rate_limit(self, seconds: int) -> None:
        """Refuse the next request, and say when to come back."""

    def lose_reply(self) -> None:
        """Let the next write have its effect, and lose its reply."""

    def expire_credential(self) -> None:
        """Stop accepting the tracker's credential."""


class ExtremesConformance:
    """Paging, null fields and oversized text. Add the fixture `people`, a `People`."""

    def test_lists_go_through_every_page(self, tracker: Tracker, people: People) -> None:
        """A ticket that is left out would never be done, or be taken for deleted."""
        titles = [f"Ticket {number}" for number in range(people.page_size + 2)]

        found = [*tracker.search(people.file(titles, "Please."))]
        again = tracker.look_up([listing.reference for listing in found])

        assert sorted(listing.title for listing in found) == sorted(titles)
        assert sorted(listing.title for listing in again) == sorted(titles)

    def test_comments_go_through_every_page(
        self, tracker: Tracker, task: Task, people: People
    ) -> None:
        """The last may be the answer that a run waits for."""
        texts = [f"Comment {number}" for number in range(people.page_size + 2)]

        people.comment(task, texts)

        assert [comment.body for comment in tracker.comments(task)] == texts
        assert [comment.body for comment in tracker.fetch(task.reference).comments] == texts

    def test_a_ticket_with_only_a_title_is_read(self, tracker: Tracker, people: People) -> None:
        """Services send null for what nobody filled in."""
        (listing,) = tracker.search(people.file(["Bare"], None))

        task = tracker.fetch(listing.reference)

        assert (task.title, task.description.strip()) == ("Bare", "")
        assert (task.comments, task.attachments, listing.components) == ((), (), ())
        assert (listing.priority, [*tracker.blockers(listing)]) == (3, [])

    def test_a_long_description_is_read_whole(self, tracker: Tracker, people: People) -> None:
        """Its end may hold the request."""
        description = "Words " * 5000 + "and the end."

        (listing,) = tracker.search(people.file(["Long"], description))

        assert tracker.fetch(listing.reference).description.strip() == description

    def test_an_oversized_comment_is_never_cut(self, tracker: Tracker, task: Task) -> None:
        """It would lose its marker. It is posted whole, or refused for good."""
        text = "word " * tracker.max_comment_length + "end"

        try:
            tracker.add_comment(task, text)
        except (ConfigError, ServiceError):
            assert not tracker.comments(task)
        else:
            assert [comment.body for comment in tracker.comments(task)] == [text]


class FaultConformance:
    """For a tracker that is reached over a network. Add the fixture `faults`, a `Faults`."""

    @pytest.mark.parametrize("use", _USES)
    def test_a_rate_limit_is_an_outage_that_says_how_long(
        self, tracker: Tracker, task: Task, ticket: SampleTicket, faults: Faults, use: str
    ) -> None:
        """The tracker neither waits nor tries again: devbot does."""
        faults.rate_limit(45)

        with pytest.raises(OutageError) as raised:
            _USES[use](tracker, task, ticket)

        assert raised.value.retry_after == pytest.approx(45, abs=15)
        _USES[use](tracker, task, ticket)

    def test_a_comment_whose_reply_is_lost_is_there_once(
        self, tracker: Tracker, task: Task, faults: Faults
    ) -> None:
        """Before it tries again, devbot looks for the marker among its own comments."""
        faults.lose_reply()

        with pytest.raises(OutageError):
            tracker.add_comment(task, f"Done\n\n{MARKER}")

        (comment,) = tracker.comments(task)
        assert (comment.own_account, comment.body.splitlines()[-1]) == (True, MARKER)

    def test_a_move_whose_reply_is_lost_can_be_repeated(
        self, tracker: Tracker, task: Task, faults: Faults
    ) -> None:
        """It may have been done, or half done."""
        faults.lose_reply()
        with pytest.raises(OutageError):
            tracker.move(task, "In Progress")

        tracker.move(task, "In Progress")

        assert same_status(tracker.fetch(task.reference).status, "In Progress")

    @pytest.mark.parametrize("use", _USES)
    def test_an_expired_credential_is_named(
        self, tracker: Tracker, task: Task, ticket: SampleTicket, faults: Faults, use: str
    ) -> None:
        """Even in mid-run, it is not taken for a missing ticket or an empty list."""
        faults.expire_credential()

        with pytest.raises(CredentialError) as raised:
            _USES[use](tracker, task, ticket)

        assert raised.value.fix
