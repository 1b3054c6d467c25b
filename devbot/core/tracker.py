"""Tasks, and what devbot needs from the tracker that holds them."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import ClassVar, Protocol, Self, TypeVar

from devbot.core.value import Value

Who = TypeVar("Who", bound=Hashable)


class Comment(Value):
    """One comment on a ticket or a pull request."""

    id: str
    author: str
    body: str
    """Markdown."""
    created: datetime | None = None
    own_account: bool = False
    """Written by the account that devbot uses, which a person may share."""


class Attachment(Value):
    """A file on a ticket."""

    id: str
    """Stays the same for as long as the content does."""
    name: str
    location: str
    """Where `Tracker.download` finds it."""
    size: int | None = None


class Task(Value):
    """One ticket, with its text as Markdown."""

    key: str
    """As people write it: `PROJ-123`, `gh-42`."""
    title: str
    reference: str
    """What `Tracker.fetch` takes to find this ticket again."""
    description: str = ""
    url: str | None = None
    status: str | None = None
    project: str | None = None
    type: str | None = None
    author: str | None = None
    labels: tuple[str, ...] = ()
    comments: tuple[Comment, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    closing_reference: str | None = None
    """What follows "Closes" in a pull request, where the tracker is also the forge."""
    closed: bool = False
    """Whether the tracker counts it as finished, done or not."""
    occurrence: str | None = None
    """For a recurring task, which time this is. It may well find nothing to change."""
    created: datetime | None = None
    """When it was written, if the tracker says."""


class Listing(Value):
    """What a search says of a ticket: enough to route and order it, with no request of its own."""

    reference: str
    """As `Task.reference`."""
    key: str
    title: str
    version: str
    """Differs after any change to the ticket's text, comments, attachments or status."""
    url: str | None = None
    project: str | None = None
    labels: tuple[str, ...] = ()
    components: tuple[str, ...] = ()
    priority: int = 3
    """From 1, the most urgent, to 5. A ticket that has none is at 3."""
    created: datetime | None = None
    closed: bool = False


class Vetting(Value):
    """Whether a ticket's words come from people who may tell devbot what to do.

    Those are people with write access, or a tracker's members. When one of them labels the
    ticket, they vouch for all that it said by then.
    """

    doubt: str | None = None
    """Why its title or description is not trusted, in a sentence that names who wrote it."""
    untrusted_comments: frozenset[str] = frozenset()
    """The ids of the comments that nobody trusted wrote or vouched for."""
    untrusted_attachments: frozenset[str] = frozenset()
    """The same, of attachments."""
    vouched_comments: frozenset[str] = frozenset()
    """Those that count only because of a label. They are read, and approve nothing."""

    UNDATED: ClassVar[datetime] = datetime.max.replace(tzinfo=UTC)
    """The time to give words whose time is not known: no label comes after it."""

    @classmethod
    def weigh(
        cls,
        *,
        text: Sequence[tuple[Who, datetime]],
        comments: Mapping[str, Sequence[tuple[Who, datetime]]],
        attachments: Mapping[str, Sequence[tuple[Who, datetime]]] | None = None,
        labellings: Sequence[tuple[Who, datetime]],
        objection: Callable[[Who], str | None],
    ) -> Self:
        """Decide from who wrote each part and when, and who added labels and when.

        `objection` names a person who is not trusted and says why: "Ann, who is a customer". It
        may cost a request, so it is called once for each person, and only if the answer matters.
        """
        against = cache(objection)
        latest_first = sorted(labellings, key=lambda labelling: labelling[1], reverse=True)

        def doubted(acts: Sequence[tuple[Who, datetime]]) -> str | None:
            for who, when in acts:
                vouchers = (labeller for labeller, labelled in latest_first if labelled > when)
                if (why := against(who)) and all(map(against, vouchers)):
                    return why
            return None

        why = doubted(text)
        untrusted = frozenset(key for key, acts in comments.items() if doubted(acts))
        outsiders = {key for key, acts in comments.items() if any(against(who) for who, _ in acts)}
        return cls(
            doubt=why
            and f"It was written or edited by {why}. Nobody trusted has labelled it since.",
            untrusted_comments=untrusted,
            vouched_comments=frozenset(outsiders - untrusted),
            untrusted_attachments=frozenset(
                key for key, acts in (attachments or {}).items() if doubted(acts)
            ),
        )

    @classmethod
    def refused(cls, task: Task, cause: str) -> Self:
        """Trust nothing but devbot's own comments, since the tracker would not tell."""
        return cls(
            doubt=f"Who wrote it is not known. {cause}",
            untrusted_comments=frozenset(c.id for c in task.comments if not c.own_account),
            untrusted_attachments=frozenset(each.id for each in task.attachments),
        )


class Tracker(Protocol):
    """A place where tickets live.

    A method sends each request once. It raises `OutageError` for a passing fault, and devbot
    decides whether to try again; `CredentialError`, `NotFoundError` or `ServiceError` otherwise.
    """

    @property
    def max_comment_length(self) -> int:
        """The most characters of Markdown that are sure to fit in one comment."""

    def check(self) -> str:
        """Prove that the credentials work, and say whose they are."""

    def identify(self, reference: str) -> str:
        """Name the ticket and its tracker instance, the same for each spelling, with no request."""

    def fetch(self, reference: str) -> Task:
        """Read a ticket, with all of its comments, oldest first."""

    def search(self, query: str) -> Iterator[Listing]:
        """List each ticket that matches, through every page."""

    def look_up(self, references: Sequence[str]) -> Iterator[Listing]:
        """List these tickets, in as few requests as can be. One that is gone is left out."""

    def blockers(self, listing: Listing) -> Sequence[str]:
        """Name the open tickets that block one which this tracker has just listed."""

    def vet(self, task: Task) -> Vetting:
        """Find out who wrote a ticket that was just fetched. What cannot be told is not trusted."""

    def download(self, attachment: Attachment) -> Iterator[bytes]:
        """Stream an attachment. The credential goes to this tracker's own host and no other."""

    def comments(self, task: Task) -> Sequence[Comment]:
        """Read the ticket's comments as they are now, oldest first."""

    def add_comment(self, task: Task, markdown: str) -> str:
        """Post a comment and return its id."""

    def edit_comment(self, task: Task, comment_id: str, markdown: str) -> None:
        """Replace a comment's text."""

    def statuses(self) -> Sequence[str] | None:
        """List the statuses that exist, or return None if any name will do."""

    def move(self, task: Task, status: str) -> None:
        """Put the ticket in `status`, unless it is there now. `task.status` may be out of date.

        Where no way leads there, raise a `ServiceError` that lists the statuses within reach.
        """

    def link(self, task: Task, url: str, title: str) -> None:
        """Show a pull request on the ticket, where the tracker has links. Safe to repeat."""


def same_status(one: str | None, other: str | None) -> bool:
    """Compare statuses whatever their case and spacing, so that `todo` is To Do."""
    if one is None or other is None:
        return False
    return _squeezed(one) == _squeezed(other)


def _squeezed(status: str) -> str:
    return "".join(status.replace("-", " ").replace("_", " ").casefold().split())
