"""What the fake GitLab holds."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

DEVELOPER = 30

_TICKS = count(1)


def now():
    """Each thing that is done happens six seconds after the last."""
    moment = datetime(2025, 5, 1, tzinfo=UTC) + timedelta(seconds=6 * next(_TICKS))
    return moment.strftime("%Y-%m-%dT%H:%M:%S.000Z")


@dataclass
class Account:
    id: int
    username: str
    level: int = 0
    """Its highest role in the project. 0 is no member."""
    bot: bool = False
    state: str = "active"


@dataclass
class Note:
    id: int
    author: str
    body: str
    system: bool = False
    internal: bool = False
    imported: bool = False
    position: dict | None = None
    reply_to: int | None = None
    resolved: bool = False
    created: str = field(default_factory=now)
    edited: str | None = None


@dataclass
class Issue:
    number: int
    title: str
    body: str | None
    author: str
    state: str = "opened"
    imported: bool = False
    labels: list[str] = field(default_factory=list)
    label_events: list[dict] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    links: list[tuple[str, str, str]] = field(default_factory=list)
    """Each link's type, with the other issue's full reference and its state."""
    created: str = field(default_factory=now)


@dataclass
class MergeRequest(Issue):
    branch: str = ""
    base: str = ""
    fork: int | None = None
    reviewers: list[str] = field(default_factory=list)
    review_states: dict[str, str] = field(default_factory=dict)
    head: str | None = None
    checked: tuple[str, str] | None = None
    """The head and the base when conflicts were last looked for."""
    merge_result: str | None = None
    """The trial merge that its pipelines run on, where they run on merged results."""


@dataclass
class Status:
    id: int
    sha: str
    name: str
    status: str
    ref: str = "branch"
    log: str | None = None
    """None for a status from outside."""
    allow_failure: bool = False
    description: str | None = None
    target_url: str | None = None
    retried: bool = False
