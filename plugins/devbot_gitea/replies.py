"""The parts of Gitea's replies that devbot reads."""

from datetime import datetime
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, Field

T = TypeVar("T")

_ACTIONS_ID = -2

Many = Annotated[list[T], BeforeValidator(lambda items: items or [])]
"""Go writes an empty list as null."""


class User(BaseModel):
    """An account."""

    id: int
    login: str


class Label(BaseModel):
    """A label of a repository or of its organisation."""

    id: int
    name: str


class Asset(BaseModel):
    """A file on an issue or a comment."""

    uuid: str
    name: str
    size: int
    created_at: datetime


class Post(BaseModel):
    """What issues and comments share."""

    id: int
    body: str
    user: User | None
    html_url: str = ""
    original_author: str = ""
    assets: Many[Asset] = []
    created_at: datetime

    @property
    def login(self) -> str | None:
        """The account that wrote it, unless that was deleted or the post was imported."""
        # An imported post is filed under whoever ran the import, and a deleted account is id -1.
        if self.original_author or not self.user or self.user.id < 0:
            return None
        return self.user.login

    @property
    def is_from_actions(self) -> bool:
        """Whether a workflow wrote it. Gitea's API marks no other account as a bot."""
        return self.user is not None and self.user.id == _ACTIONS_ID

    @property
    def author(self) -> str:
        """Who wrote it, for people to read."""
        imported = self.original_author and f"{self.original_author} (imported)"
        return self.login or imported or "(deleted)"


class Issue(Post):
    """An issue, or a pull request seen as one."""

    number: int
    title: str
    state: str
    labels: Many[Label] = []
    pull_request: object = None
    comments: int
    updated_at: datetime

    @property
    def key(self) -> str:
        """As `Task.key`."""
        return f"gitea-{self.number}"


class Note(Post):
    """A comment, with where it is and when it last changed."""

    issue_url: str = ""
    """Empty on a pull request."""
    updated_at: datetime


class Event(Post):
    """Something in an issue's timeline. The body of a label's is "1" if it was added."""

    type: str
    label: Label | None = None


class Revision(BaseModel):
    """One version of an issue's text."""

    name: str
    """HTML that says who wrote it and when."""


class Revisions(BaseModel):
    """The edits that an issue's page lists."""

    results: Many[Revision]


class Status(BaseModel):
    """The latest status of a commit in one context."""

    id: int
    context: str
    status: str
    description: str = ""
    target_url: str = ""


class Combined(BaseModel):
    """Some of a commit's statuses."""

    statuses: Many[Status]


class Home(BaseModel):
    """The repository that an issue is in."""

    full_name: str


class Dependency(BaseModel):
    """An issue that another waits for. Gitea leaves much out of one that the token cannot read."""

    number: int = 0
    state: str = "open"
    repository: Home | None = None

    def name_in(self, repository: str) -> str:
        """Name it as people in `repository` would."""
        if not (self.repository and self.number):
            return "a hidden issue"
        if self.repository.full_name.lower() == repository.lower():
            return f"gitea-{self.number}"
        return f"{self.repository.full_name}#{self.number}"


class Branch(BaseModel):
    """One end of a pull request."""

    label: str
    """The branch's name. Unlike `ref`, it stays when the branch is deleted."""
    repo_id: int
    sha: str = ""


class Pull(BaseModel):
    """A pull request."""

    number: int
    html_url: str
    title: str
    body: str
    state: str
    merged: bool
    draft: bool = False
    head: Branch
    base: Branch
    mergeable: bool = True
    """False for a conflict, but also for a draft, and while Gitea is still looking."""
    comments: int = 0
    review_comments: int = 0
    """How many reviews it has."""
    updated_at: datetime | None = None
    closed_at: datetime | None = None

    @property
    def standing(self) -> Literal["open", "closed", "merged"]:
        """As `PullRequest.state`."""
        return "open" if self.state == "open" else "merged" if self.merged else "closed"


class Review(Post):
    """A review, or a request for one."""

    state: str
    dismissed: bool = False
    comments_count: int
    created_at: datetime = Field(validation_alias="submitted_at")


class LineComment(Post):
    """A review's comment on a line of the new file, or else of the old."""

    path: str
    position: int
    original_position: int
    diff_hunk: str
    resolver: User | None = None


class File(BaseModel):
    """A file that a commit or a pull request changes."""

    filename: str
    previous_filename: str = ""


class Commit(BaseModel):
    """A commit."""

    files: Many[File] = []


class Comparison(BaseModel):
    """The commits that one branch has and another lacks."""

    commits: Many[Commit]


class Work(BaseModel):
    """A run of Gitea Actions, or one of its jobs."""

    id: int
    html_url: str


class Runs(BaseModel):
    """Some runs."""

    workflow_runs: Many[Work]


class Jobs(BaseModel):
    """Some of a run's jobs."""

    jobs: Many[Work]


class Rights(BaseModel):
    """What the token's account may do in a repository."""

    push: bool


class Overview(BaseModel):
    """A repository."""

    full_name: str
    permissions: Rights


class Team(BaseModel):
    """A team that has access to a repository."""

    id: int
    units_map: Annotated[dict[str, str], BeforeValidator(lambda units: units or {})] = {}
    """Its access to each part, such as `repo.code`."""


class Membership(BaseModel):
    """Somebody's standing in an organisation."""

    is_owner: bool


class Permission(BaseModel):
    """Somebody's access to a repository."""

    permission: str
