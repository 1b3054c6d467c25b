"""The tickets of a fake Jira, and what people do to them."""

import re
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

BOT = "Dev Bot"
"""The account that the fake's token belongs to."""

# No transition is named for its destination, and To Do does not lead straight to In Review.
WORKFLOW = {
    "To Do": {"Start work": "In Progress", "Drop": "Done"},
    "In Progress": {"Stop work": "To Do", "Submit": "In Review"},
    "In Review": {"Rework": "In Progress", "Reject": "To Do", "Accept": "Done"},
    "Done": {"Reopen": "To Do"},
}

_LINK_WORDS = {"Blocks": "is blocked by", "Relates": "relates to"}
_IDS = map(str, count(10_000))
_CLAUSE = re.compile(r"""(project|key|status|labels)\s*=\s*("[^"]*"|'[^']*'|[\w-]+)""", re.I)


def _now():
    return _stamp(int(next(_IDS)))


@dataclass
class Change:
    author: str | None
    name: str
    before: str | None
    after: str | None
    at: str = field(default_factory=_now)


@dataclass
class Comment:
    body: str | dict
    """As Jira stores it: wiki markup, ADF, or a person's plain text."""
    author: str | None
    id: str = field(default_factory=_IDS.__next__)
    editor: str | None = None
    updated: str = field(default_factory=_now)

    def edit(self, body, by):
        self.body, self.editor, self.updated = body, by, _now()

    @property
    def text(self):
        """The words of an ADF body, a line for each block. Any other body as it is."""
        return _text(self.body).strip() if isinstance(self.body, dict) else self.body


@dataclass
class Attachment:
    name: str
    content: bytes
    url: str | None = None
    """Where the ticket says that it is, if not on the site."""
    redirect: str | None = None
    """Where the site sends a download on to."""
    author: str | None = "Ann"
    created: str = field(default_factory=_now)
    id: str = field(default_factory=_IDS.__next__)


@dataclass
class Issue:
    key: str
    summary: str
    description: str | dict | None = None
    status: str = "To Do"
    labels: tuple[str, ...] = ()
    type: str = "Task"
    reporter: str | None = "Ann"
    comments: list[Comment] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    links: dict[str, dict] = field(default_factory=dict)
    """Each remote link's `url` and `title`, by its global id."""
    moves: list[str] = field(default_factory=list)
    """Each status that it was moved to, in order."""
    priority: dict | None = None
    """As Jira sends it: `{"id": "2", "name": "High"}`."""
    components: tuple[str, ...] = ()
    inward: list[tuple[str, str]] = field(default_factory=list)
    """The links that point here, as a type and a key: `("Blocks", "PROJ-2")`."""
    former_keys: tuple[str, ...] = ()
    creator: str | None = None
    """Who filed it, if not the reporter."""
    project_type: str = "software"
    changes: list[Change] = field(default_factory=list)
    id: str = field(default_factory=_IDS.__next__)

    @property
    def created(self):
        return _stamp(int(self.id))

    @property
    def updated(self):
        """Tests change tickets in place, so this follows the content and not a clock."""
        return _stamp(zlib.crc32(repr(self).encode()))

    @property
    def project(self):
        return self.key.rpartition("-")[0]

    @property
    def bot_comments(self):
        """The text of each comment by devbot's account."""
        return [comment.text for comment in self.comments if comment.author == BOT]

    def comment(self, body, author="Ann"):
        """`author` is None for a deleted account, and `BOT` for a person who shares the token."""
        self.comments.append(Comment(body, author))
        return self.comments[-1]

    def attach(self, name, content, **where):
        self.attachments.append(Attachment(name, content, **where))
        return self.attachments[-1]

    def edit(self, name, value, by):
        """Change the `summary` or the `description`."""
        self.changes.append(Change(by, name, getattr(self, name), value))
        setattr(self, name, value)

    def relabel(self, *labels, by):
        self.changes.append(Change(by, "labels", " ".join(self.labels), " ".join(labels)))
        self.labels = labels

    def move(self, status):
        self.status = status
        self.moves.append(status)


def matching(issues, jql):
    """Run the JQL that tests need: `field = value` clauses joined by AND."""
    found = list(issues)
    for clause in filter(None, re.split(r"(?i)\s+and\s+", re.split(r"(?i)\s*order by", jql)[0])):
        if not (parts := _CLAUSE.fullmatch(clause.strip())):
            raise ValueError(f"Expecting a field, an operator and a value but got '{clause}'.")
        name, wanted = parts[1].lower(), parts[2].strip("'\"").lower()
        found = [issue for issue in found if wanted in _values(issue, name)]
    return found


def plain_fields(issue, issues):
    """The fields that Cloud and Data Center spell alike."""
    links = [_link(kind, "inwardIssue", issues[key]) for kind, key in issue.inward]
    for other in issues.values():
        links += [
            _link(kind, "outwardIssue", other) for kind, to in other.inward if to == issue.key
        ]
    return {
        "summary": issue.summary,
        "status": _status(issue),
        "project": {"key": issue.project, "projectTypeKey": issue.project_type},
        "issuetype": {"name": issue.type},
        "labels": list(issue.labels),
        "priority": issue.priority,
        "components": [{"name": name} for name in issue.components],
        "issuelinks": links,
        "created": issue.created,
        "updated": issue.updated,
    }


def _status(issue):
    category = {"To Do": "new", "Done": "done"}.get(issue.status, "indeterminate")
    return {"name": issue.status, "statusCategory": {"key": category}}


def _link(kind, side, other):
    linked = {"id": other.id, "key": other.key, "fields": {"status": _status(other)}}
    return {"type": {"name": kind, "inward": _LINK_WORDS[kind]}, side: linked}


def _stamp(milliseconds):
    moment = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "+0000")


def _values(issue, name):
    return [
        value.lower() for value in (issue.labels if name == "labels" else [getattr(issue, name)])
    ]


def _text(node):
    inner = node.get("text", "") + "".join(map(_text, node.get("content", [])))
    return inner + "\n" * (node["type"] in ("paragraph", "heading", "codeBlock", "hardBreak"))
