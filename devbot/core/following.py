"""What happens to a pull request once it is open, and what devbot needs to follow that."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Literal, Protocol

from devbot.core import limits
from devbot.core.forge import Forge, PullRequest
from devbot.core.value import Value

CheckState = Literal["pending", "passed", "failed", "cancelled"]


class Pulse(Value):
    """What a listing says of a pull request: enough to tell that nothing has happened to it."""

    number: int
    state: Literal["open", "closed", "merged"]
    head: str
    """The commit at the tip of its branch."""
    version: str
    """Differs after a new comment, review or push."""
    conflicts: bool = False
    """Whether the forge says that it does not merge. It may lag behind, and only git is sure."""
    checks: str | None = None
    """Differs when a check on the head has ended. None where only `checks` can tell."""
    ended: datetime | None = None
    """When it was merged or closed."""


class Remark(Value):
    """Something that was said on a pull request."""

    id: str
    """Unique among all kinds of remark. For a `comment`, its id as a `Comment`."""
    kind: Literal["comment", "review", "inline"]
    """In the conversation; a submitted review's own text; or on a line of the diff."""
    author: str
    body: str
    created: datetime
    url: str | None = None
    own_account: bool = False
    """Written by the account that devbot uses, which a person may share."""
    is_bot: bool = False
    requests_changes: bool = False
    """For a review that still asks for changes: not dismissed, nor followed by an approval."""
    thread: str | None = None
    """For an inline remark, what all the remarks of its thread share."""
    path: str | None = None
    line: int | None = None
    hunk: str | None = None
    """The piece of the diff that it was made on."""
    resolved: bool = False


class Check(Value):
    """The latest result of one CI job or commit status."""

    name: str
    """The same on every commit."""
    state: CheckState
    """Skipped or neutral is `passed`. `cancelled` is any end with no verdict on the code."""
    id: str
    """Differs each time that the job runs."""
    url: str | None = None
    summary: str = ""
    can_rerun: bool = False


def one_for_each_name(checks: Iterable[Check]) -> list[Check]:
    """Where a job ran twice on one commit, as for a push and a pull request, keep the graver."""
    rising = ("cancelled", "passed", "failed", "pending")
    in_order = sorted(checks, key=lambda check: rising.index(check.state))
    return list({check.name: check for check in in_order}.values())


def end_of_log(pieces: Iterable[bytes]) -> str:
    """Read a log of any size, and keep its last MiB."""
    end = bytearray()
    for piece in pieces:
        end += piece
        del end[: -limits.MIB]
    return end.decode("utf-8-sig", errors="replace")


class FollowableForge(Forge, Protocol):
    """A forge whose pull requests devbot can follow to their merge. It is known by `pulses`."""

    def pulses(self, numbers: Collection[int]) -> Sequence[Pulse]:
        """Tell how these pull requests stand, in a few requests however many they are.

        The watcher keeps one forge for each repository, so it may remember ETags. A pull request
        that is gone is left out.
        """

    def pull_request(self, number: int) -> PullRequest:
        """Read a pull request as it is now."""

    def number_in(self, url: str) -> int | None:
        """Read the number from the address of one of this repository's pull requests."""

    def remarks(self, pull_request: PullRequest) -> Sequence[Remark]:
        """Read all that was said, oldest first, less reviews that are not yet submitted.

        A review with no text is left out, unless it requests changes.
        """

    def can_write(self, author: str) -> bool:
        """Say whether an account may push to the repository. False if the forge will not tell."""

    def reply(self, pull_request: PullRequest, remark: Remark, markdown: str) -> str:
        """Answer in the remark's thread, or else in the conversation. Return the new one's id."""

    def checks(self, commit: str) -> Sequence[Check]:
        """List a commit's checks, one for each name."""

    def log(self, check: Check) -> str:
        """Return a job's log, or its last MiB. It is empty if the forge has none to give."""

    def rerun(self, check: Check) -> None:
        """Run a failed job again, if `can_rerun`, unless that was done since it was listed.

        Other failed jobs of its workflow may run with it. A forge that must first see the whole
        workflow end raises `OutageError` until then.
        """
