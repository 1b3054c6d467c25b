"""Pull requests, and what devbot needs from the forge that hosts them."""

from collections.abc import Sequence
from typing import Literal, Protocol

from devbot.core.tracker import Comment
from devbot.core.value import Value

EVIDENCE_STATUS = "devbot/evidence"
"""The context of the commit status that devbot sets."""


class NewPullRequest(Value):
    """A pull request to open."""

    title: str
    body: str
    branch: str
    base: str
    draft: bool = False


class PullRequest(Value):
    """A pull request as the forge has it."""

    number: int
    url: str
    title: str
    body: str
    branch: str
    base: str
    state: Literal["open", "closed", "merged"]
    draft: bool = False
    head: str | None = None
    """The commit at the tip of its branch."""


class CommitStatus(Value):
    """A result to show beside a commit."""

    context: str
    state: Literal["success", "failure"]
    description: str
    """At most 140 characters."""
    url: str | None = None


class GitLogin(Value):
    """What git sends to an HTTP remote as basic authentication."""

    username: str
    password: str


class Forge(Protocol):
    """The service behind one repository's remote. It raises as a `Tracker` does."""

    @property
    def max_body_length(self) -> int:
        """The most characters in a pull request's body or in a comment."""

    def check(self) -> str:
        """Prove that the credentials reach the repository, and name it."""

    def git_login(self) -> GitLogin | None:
        """Return a login that is valid now, or None unless the remote is HTTP on this forge."""

    def file_url(self, commit: str, path: str) -> str:
        """Return where a browser gets the raw bytes of a file in a pushed commit."""

    def find_pull_request(self, branch: str) -> PullRequest | None:
        """Return the open pull request from this repository's `branch`, or else its latest."""

    def open_pull_request(self, request: NewPullRequest) -> PullRequest:
        """Open a pull request; a normal one where drafts are not available."""

    def edit_body(self, pull_request: PullRequest, body: str) -> None:
        """Replace the description."""

    def add_labels(self, pull_request: PullRequest, labels: Sequence[str]) -> None:
        """Add labels. Safe to repeat."""

    def request_reviews(self, pull_request: PullRequest, reviewers: Sequence[str]) -> None:
        """Ask people, or teams written as `org/team`, for a review. Safe to repeat."""

    def set_status(self, commit: str, status: CommitStatus) -> None:
        """Put a status on a pushed commit, in place of any with its context. Safe to repeat."""

    def comments(self, pull_request: PullRequest) -> Sequence[Comment]:
        """Read the conversation, oldest first."""

    def add_comment(self, pull_request: PullRequest, markdown: str) -> str:
        """Post a comment and return its id."""

    def edit_comment(self, pull_request: PullRequest, comment_id: str, markdown: str) -> None:
        """Replace a comment's text."""
