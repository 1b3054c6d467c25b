"""What every tracker must do, as tests. Subclass `TrackerConformance` beside your own.

`tracker_strain` has its companions, for long lists and for a service that fails.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import pytest

from devbot.core.errors import NotFoundError
from devbot.core.tracker import Task, Tracker, Vetting, same_status

MARKER = "`devbot:outcome/run-1`"
"""A line like the one that ends each of devbot's comments, by which it finds them again."""


@dataclass(frozen=True)
class SampleTicket:
    """A ticket in To Do, by a trusted author and with no comments.

    It can move to In Progress and then In Review.
    """

    reference: str
    key: str
    title: str
    description: str
    """Words that the description holds."""
    query: str
    """A search that finds this ticket alone."""
    missing: str
    """A well-formed reference to a ticket that does not exist."""
    spellings: Sequence[str] = ()
    """Other references to this ticket."""
    labels: Sequence[str] = ()
    attachment: bytes | None = None
    """The content of its one attachment, where the tracker has them."""


class TrackerConformance:
    """Give a subclass named `Test...` two fixtures: `tracker`, and `ticket`, a `SampleTicket`."""

    @pytest.fixture
    def task(self, tracker: Tracker, ticket: SampleTicket) -> Task:
        """The sample ticket, fetched."""
        return tracker.fetch(ticket.reference)

    def test_check_names_what_it_reached(self, tracker: Tracker, ticket: SampleTicket) -> None:
        """`devbot doctor` prints it."""
        assert tracker.check().strip()

    def test_a_ticket_is_read(self, task: Task, ticket: SampleTicket) -> None:
        """This is what the agent gets."""
        assert (task.key, task.title) == (ticket.key, ticket.title)
        assert ticket.description in task.description
        assert set(ticket.labels) <= set(task.labels)
        assert same_status(task.status, "To Do")
        assert task.comments == ()

    def test_every_spelling_is_one_task(
        self, tracker: Tracker, task: Task, ticket: SampleTicket
    ) -> None:
        """Otherwise one ticket could be delivered twice."""
        for spelling in [task.reference, *ticket.spellings]:
            assert tracker.identify(spelling) == tracker.identify(ticket.reference)
            assert tracker.fetch(spelling) == task
        assert tracker.identify(ticket.missing) != tracker.identify(ticket.reference)

    def test_a_missing_ticket_is_not_found(self, tracker: Tracker, ticket: SampleTicket) -> None:
        """It is the user's mistake, and not an outage to wait for."""
        with pytest.raises(NotFoundError):
            tracker.fetch(ticket.missing)

    def test_a_listing_agrees_with_its_ticket(
        self, tracker: Tracker, task: Task, ticket: SampleTicket
    ) -> None:
        """The worker routes by the one, and delivers the other."""
        (listing,) = tracker.search(ticket.query)

        shared = {"reference", "key", "title", "url", "project", "labels", "closed"}
        assert listing.model_dump(include=shared) == task.model_dump(include=shared)
        assert not listing.closed
        assert listing.created is None or listing.created.tzinfo
        assert task.created in (None, listing.created)

    def test_look_up_leaves_out_what_is_gone(self, tracker: Tracker, ticket: SampleTicket) -> None:
        """The rest is listed as a search lists it, with the same version."""
        (listing,) = tracker.search(ticket.query)

        assert list(tracker.look_up([ticket.missing, listing.reference])) == [listing]
        assert list(tracker.look_up([ticket.missing])) == []
        assert list(tracker.look_up([])) == []

    def test_a_move_is_a_new_version(self, tracker: Tracker, task: Task) -> None:
        """The worker reads a ticket again only when its version differs."""
        (before,) = tracker.look_up([task.reference])

        tracker.move(task, "In Progress")

        (after,) = tracker.look_up([task.reference])
        assert after.version != before.version

    def test_nothing_blocks_a_lone_ticket(self, tracker: Tracker, ticket: SampleTicket) -> None:
        """A tracker that has no such links says so too."""
        (listing,) = tracker.search(ticket.query)

        assert list(tracker.blockers(listing)) == []

    def test_a_members_ticket_is_trusted(self, tracker: Tracker, task: Task) -> None:
        """So is what devbot adds to it."""
        assert tracker.vet(task) == Vetting()

        tracker.move(task, "In Progress")
        tracker.add_comment(task, f"Done\n\n{MARKER}")

        assert tracker.vet(tracker.fetch(task.reference)) == Vetting()

    def test_attachments_download_intact(
        self, tracker: Tracker, task: Task, ticket: SampleTicket
    ) -> None:
        """The bytes are the ones attached."""
        contents = [b"".join(tracker.download(attachment)) for attachment in task.attachments]

        assert contents == ([] if ticket.attachment is None else [ticket.attachment])

    def test_comments_read_back_in_order(self, tracker: Tracker, task: Task) -> None:
        """They carry the ids that posting gave, and are known as this account's."""
        posted = [(tracker.add_comment(task, text), text, True) for text in ("One", "Two", "Three")]

        comments = tracker.comments(task)

        assert [(each.id, each.body, each.own_account) for each in comments] == posted
        assert tracker.fetch(task.reference).comments == tuple(comments)

    def test_an_edit_replaces_one_comment(self, tracker: Tracker, task: Task) -> None:
        """It keeps its place."""
        first = tracker.add_comment(task, "Working")
        tracker.add_comment(task, "Other")

        tracker.edit_comment(task, first, "Done")

        assert [comment.body for comment in tracker.comments(task)] == ["Done", "Other"]

    def test_editing_a_missing_comment_is_not_found(self, tracker: Tracker, task: Task) -> None:
        """A person may have deleted it."""
        with pytest.raises(NotFoundError):
            tracker.edit_comment(task, "999999999", "Done")

    @pytest.mark.parametrize(
        "text",
        ["**Done**", "- one\n  - two", "> quoted", "| a |\n| - |\n| b |", "```\ncut off here"],
    )
    def test_the_marker_stays_the_last_line(self, tracker: Tracker, task: Task, text: str) -> None:
        """Otherwise a resumed run would comment again."""
        tracker.add_comment(task, f"{text}\n\n{MARKER}")

        assert tracker.comments(task)[0].body.splitlines()[-1] == MARKER

    def test_posted_text_stays_text(self, tracker: Tracker, task: Task) -> None:
        """Nothing in it is taken for the tracker's own markup, and zero-width spaces survive."""
        text = "[~ann] {code} List<int> snake_case C:\\temp @\u200beveryone 日本語 🎉"

        tracker.add_comment(task, text)

        assert tracker.comments(task)[0].body == text

    @pytest.mark.parametrize("filler", ["word ", "- *a*\n", '{["', "🎉"])
    def test_the_longest_comment_fits(self, tracker: Tracker, task: Task, filler: str) -> None:
        """However much it grows in the tracker's own format."""
        ending = f"\n\nThe end\n\n{MARKER}"
        room = tracker.max_comment_length - len(ending)

        tracker.add_comment(task, (filler * room)[:room] + ending)

        body = tracker.comments(task)[0].body
        assert "The end" in body
        assert body.splitlines()[-1] == MARKER

    def test_a_move_goes_by_the_present_status(self, tracker: Tracker, task: Task) -> None:
        """The task in hand is stale after the first move, and moves may be repeated."""
        for status in ("in progress", "In Progress", "To Do", "In Progress", "In Review"):
            tracker.move(task, status)

            assert same_status(tracker.fetch(task.reference).status, status)

    def test_listed_statuses_hold_the_current_one(self, tracker: Tracker, task: Task) -> None:
        """Unless any name will do."""
        statuses = tracker.statuses()

        assert statuses is None or any(same_status(task.status, name) for name in statuses)

    def test_own_writes_leave_the_ticket_unchanged(self, tracker: Tracker, task: Task) -> None:
        """A changed ticket would be worked on again."""
        tracker.move(task, "In Progress")
        tracker.add_comment(task, f"Done\n\n{MARKER}")
        for _ in range(2):
            tracker.link(task, "https://forge.example/pull/1", "Pull request 1")

        after = tracker.fetch(task.reference)

        assert (after.title, after.description) == (task.title, task.description)
        assert after.attachments == task.attachments
        assert len(after.comments) == 1
