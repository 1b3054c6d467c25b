"""What the fake GitHub holds."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count

API = "/api/v3"
MOMENT = "2024-05-01T12:00:00Z"

_TICKS = count(1)


def now():
    """Each thing that is done happens five seconds after the last."""
    moment = datetime.fromisoformat(MOMENT) + timedelta(seconds=5 * next(_TICKS))
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass
class Event:
    kind: str
    by: str | None
    label: dict | None = None
    at: str = field(default_factory=now)


@dataclass
class Comment:
    id: int
    author: str | None
    """None for a deleted account."""
    body: str
    created: str = field(default_factory=now)
    edits: list[Event] = field(default_factory=list)


@dataclass
class Review(Comment):
    state: str = "COMMENTED"


@dataclass
class LineComment(Comment):
    review: int = 0
    path: str = ""
    line: int = 1
    reply_to: int | None = None
    outdated: bool = False
    resolved: bool = False


@dataclass
class Issue:
    number: int
    title: str
    body: str | None
    author: str | None
    state: str = "open"
    labels: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    blocked_by: list[int] = field(default_factory=list)
    created: str = field(default_factory=now)
    edits: list[Event] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


@dataclass
class Pull(Issue):
    """Its `state` is open, closed or merged."""

    branch: str = ""
    base: str = ""
    draft: bool = False
    fork: str | None = None
    """The repository that the branch is in, if it is not this one."""
    reviewers: list[str] = field(default_factory=list)
    teams: list[str] = field(default_factory=list)
    head: str | None = None
    """Its branch's tip when that was last looked at."""
    reviews: list[Review] = field(default_factory=list)
    line_comments: list[LineComment] = field(default_factory=list)
