"""The parts of GitLab's replies that devbot reads."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator

from devbot_gitlab.quick_actions import as_written

Text = Annotated[str, BeforeValidator(lambda text: text or "")]
"""What nobody filled in is null."""

Markdown = Annotated[str, BeforeValidator(lambda text: as_written(text or ""))]


class User(BaseModel):
    """An account. What a deleted one wrote passes to `ghost`."""

    id: int
    username: str


class Profile(User):
    """An account, as it is told of singly."""

    bot: bool = False
    is_admin: bool = False


class Member(BaseModel):
    """Somebody's highest role in a project, from any group."""

    access_level: int
    state: str
    membership_state: str = "active"


class Overview(BaseModel):
    """A project."""

    id: int
    path_with_namespace: str


class Label(BaseModel):
    """A label of a project or of a group above it."""

    name: str


class Post(BaseModel):
    """What issues, merge requests and notes share."""

    author: User | None
    created_at: datetime
    updated_at: datetime
    imported: bool = False

    @property
    def writer(self) -> User | None:
        """Who wrote it, unless it was imported, and so filed under whoever ran the import."""
        return None if self.imported else self.author

    @property
    def by(self) -> str:
        """Who wrote it, for people to read. It is no username unless there is a `writer`."""
        name = self.author.username if self.author else "(deleted)"
        return f"{name} (imported)" if self.imported else name


class Position(BaseModel):
    """Where in a diff a note is. One on a whole file or an image has no line."""

    new_path: str | None = None
    old_path: str | None = None
    new_line: int | None = None
    old_line: int | None = None


class Note(Post):
    """A comment, or GitLab's own record of what somebody did."""

    id: int
    body: Markdown
    system: bool
    internal: bool | None = False
    resolved: bool | None = False
    position: Position | None = None

    @property
    def is_for_all(self) -> bool:
        """Whether a person wrote it, for all readers. What devbot reads may end up in public."""
        return not (self.system or self.internal)


class Discussion(BaseModel):
    """A thread, or a note by itself."""

    id: str
    individual_note: bool
    notes: list[Note]


class References(BaseModel):
    """How an issue is named."""

    full: str


class Issue(Post):
    """An issue."""

    iid: int
    title: str
    description: Markdown
    state: str
    web_url: str
    labels: list[str]
    user_notes_count: int
    issue_type: str | None = None

    @property
    def key(self) -> str:
        """As `Task.key`."""
        return f"gl-{self.iid}"

    @property
    def closed(self) -> bool:
        """Whether it is finished."""
        return self.state == "closed"


class LinkedIssue(BaseModel):
    """An issue that another is linked to."""

    state: str
    link_type: str
    references: References


class LabelEvent(BaseModel):
    """A label being added or removed. It is null once the label is deleted."""

    user: User | None
    action: str
    label: Label | None
    created_at: datetime


class MergeRequest(Post):
    """A merge request."""

    iid: int
    title: str
    description: Markdown
    state: str
    web_url: str
    draft: bool
    source_branch: str
    target_branch: str
    source_project_id: int | None
    sha: str | None
    """Null until GitLab has prepared the diff."""
    has_conflicts: bool = False
    user_notes_count: int = 0
    reviewers: list[User] | None = None
    merged_at: datetime | None = None
    closed_at: datetime | None = None

    @property
    def standing(self) -> Literal["open", "closed", "merged"]:
        """As `PullRequest.state`. One that is `locked` is being merged, which may yet fail."""
        return (
            "merged" if self.state == "merged" else "closed" if self.state == "closed" else "open"
        )


class Status(BaseModel):
    """A CI job, a trigger of another pipeline, or a status from outside."""

    id: int
    sha: str
    ref: Text
    name: str
    status: str
    pipeline_id: int | None = None
    allow_failure: bool | None = False
    description: Text = ""
    target_url: Text = ""


class Job(BaseModel):
    """What only a CI job has."""

    web_url: str
    failure_reason: Text = ""


class Upload(BaseModel):
    """An uploaded file."""

    url: str
    """Relative to its project."""
