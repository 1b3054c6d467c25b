"""What was written to a forge or a tracker, or seen there."""

from typing import Literal

from devbot.core.events.event import Event


class BranchWritten(Event):
    """The work reached its branch."""

    type: Literal["branch.written"] = "branch.written"
    branch: str
    commit: str
    pushed: bool
    """False for a local branch."""


class PullRequestPublished(Event):
    """The pull request was opened, or found open and brought up to date."""

    type: Literal["pull_request.published"] = "pull_request.published"
    number: int
    url: str


class PullRequestEnded(Event):
    """One of the task's pull requests was found merged or closed, and that was dealt with."""

    type: Literal["pull_request.ended"] = "pull_request.ended"
    number: int
    state: Literal["merged", "closed"]


class StatusSet(Event):
    """The gates' result was put on a commit."""

    type: Literal["commit.status"] = "commit.status"
    commit: str
    state: Literal["success", "failure"]
    description: str


class CheckRerun(Event):
    """The forge was asked to run a failed check again."""

    type: Literal["check.rerun"] = "check.rerun"
    commit: str
    name: str
    check_id: str
    is_granted: bool


class ArtifactUploaded(Event):
    """An artifact was put where reviewers can see it."""

    type: Literal["artifact.uploaded"] = "artifact.uploaded"
    artifact_id: str
    url: str


class CommentWritten(Event):
    """A comment was posted or edited."""

    type: Literal["comment.written"] = "comment.written"
    on: Literal["ticket", "pull_request"]
    topic: str
    comment_id: str


class TicketMoved(Event):
    """The ticket's status was set."""

    type: Literal["ticket.moved"] = "ticket.moved"
    status: str


class TicketSeen(Event):
    """The ticket was found in a status that a person had given it."""

    type: Literal["ticket.seen"] = "ticket.seen"
    status: str | None


class TicketLinked(Event):
    """The pull request was linked on the ticket."""

    type: Literal["ticket.linked"] = "ticket.linked"
    url: str
