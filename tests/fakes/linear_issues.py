"""The issues of a fake Linear, what people do to them, and the filters that find them."""

import operator
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

STATES = {
    "Triage": "triage",
    "Todo": "unstarted",
    "In Progress": "started",
    "In Review": "started",
    "Done": "completed",
    "Canceled": "canceled",
    "Duplicate": "duplicate",
}

_TICKS = count(1)


def now():
    """Each thing that is done happens five minutes after the last."""
    moment = datetime(2025, 5, 1, tzinfo=UTC) + timedelta(minutes=5 * next(_TICKS))
    return moment.strftime("%Y-%m-%dT%H:%M:%S.000Z")


@dataclass(frozen=True)
class By:
    """Who does something: an account, an integration, somebody outside, or several of those."""

    user: str | None = None
    bot: str | None = None
    outsider: str | None = None


ME, MEMBER = By("Dev Bot"), By("Ann")
GUEST, APP, SUSPENDED = By("Gus"), By("Helper"), By("Sue")
CUSTOMER = By(bot="intercom", outsider="Cleo")


@dataclass
class Comment:
    body: str
    by: By
    quoted: str | None = None
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    created: str = field(default_factory=now)
    edited: str | None = None

    def edit(self, body):
        self.body, self.edited = body, now()


@dataclass
class Link:
    url: str
    title: str
    by: By = MEMBER
    updated: str = field(default_factory=now)


@dataclass
class Change:
    by: By
    what: dict
    began: str = field(default_factory=now)
    ended: str | None = None


@dataclass
class Issue:
    """A comment leaves `updated` alone, which is the harder case for a poll."""

    key: str
    title: str
    description: str | None = None
    by: By = MEMBER
    state: str = "Todo"
    labels: list[str] = field(default_factory=list)
    priority: int = 0
    project: str | None = None
    assignee: str | None = None
    in_cycle: bool = False
    source: str | None = None
    """The integration that filed it."""
    requester: By = field(default_factory=By)
    """Who asked for it through Linear Asks."""
    source_comment: Comment | None = None
    relations: list[tuple[str, "Issue"]] = field(default_factory=list)
    """Those that point here: `("blocks", other)`."""
    archived: bool = False
    trashed: bool = False
    comments: list[Comment] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    history: list[Change] = field(default_factory=list)
    moves: list[str] = field(default_factory=list)
    created: str = field(default_factory=now)

    @property
    def team(self):
        return self.key.rpartition("-")[0]

    @property
    def updated(self):
        return self.history[-1].began if self.history else self.created

    @property
    def bot_comments(self):
        return [comment.body for comment in self.comments if comment.by == ME]

    def comment(self, body, by=MEMBER, **more):
        self.comments.append(Comment(body, by, **more))
        return self.comments[-1]

    def label(self, name, by=MEMBER):
        self.labels.append(name)
        return self._changed(by, addedLabelIds=[name])

    def rename(self, title, by=MEMBER):
        self.title = title
        return self._changed(by, toTitle=title)

    def describe(self, description, by=MEMBER):
        self.description = description
        return self._changed(by, updatedDescription=True)

    def move(self, state, by=MEMBER):
        self.state = state
        self.moves.append(state)
        return self._changed(by)

    def _changed(self, by, **what):
        self.history.append(Change(by, what))
        return self.history[-1]


_COMPARATORS = {
    "eq": operator.eq,
    "in": lambda value, given: value in given,
    "nin": lambda value, given: value not in given,
    "eqIgnoreCase": lambda value, given: value.lower() == given.lower(),
    "neqIgnoreCase": lambda value, given: value.lower() != given.lower(),
    "containsIgnoreCase": lambda value, given: given.lower() in value.lower(),
}


def matches(value, wanted):
    """Apply a filter to an object as the API shows it. An unknown field raises `KeyError`."""
    return all(_holds(value, name, given) for name, given in wanted.items())


def _holds(value, name, given):
    if name in ("and", "or"):
        return (all if name == "and" else any)(matches(value, each) for each in given)
    if name in ("some", "every"):
        nodes = value(first=250)["nodes"]
        return (any if name == "some" else all)(matches(node, given) for node in nodes)
    if name == "null" or value is None:
        return name == "null" and (value is None) == given
    if name in _COMPARATORS:
        return _COMPARATORS[name](value, given)
    return matches(value[name], given)
