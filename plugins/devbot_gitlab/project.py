"""What a project's issues and merge requests share: members, labels and notes."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from gitlab.v4 import objects

from devbot.api import Comment, CredentialError, NotFoundError, ServiceError
from devbot_gitlab.client import Client, read, read_all
from devbot_gitlab.quick_actions import inert
from devbot_gitlab.replies import Label, Member, Note, Overview, Profile, User

MAX_BODY_LENGTH = 65_536
"""GitLab takes more. This is GitHub's limit, so that a pipeline publishes the same on both."""

_ROLES = {"Planner": 15, "Developer": 30}


class Project:
    """One project, by its full path."""

    def __init__(self, client: Client, name: str) -> None:
        self.client = client
        self.name = name
        self._bots: dict[int, bool] = {}

    @cached_property
    def overview(self) -> Overview:
        """Its id, and its path as it is today."""
        with self.client.trying(f"find the project {self.name}"):
            return read(Overview, self.client.gitlab.projects.get(self.name))

    @cached_property
    def api(self) -> objects.Project:
        """The project in python-gitlab. It goes by id, since a former path takes no writes."""
        return self.client.gitlab.projects.get(self.overview.id, lazy=True)

    def describe(self, role: Literal["Planner", "Developer"]) -> str:
        """Prove that the token's account has at least this role, and name it and the project."""
        account = self.client.account
        where = f"{self.overview.path_with_namespace} on {self.client.site.name}"
        if not account.is_admin and self._level(account) < _ROLES[role]:
            raise CredentialError(
                f"{account.username} cannot write to {where}.",
                f"Give it the {role} role or higher.",
            )
        return f"{where}, as {account.username}"

    def can_write(self, user: User) -> bool:
        """Ask whether somebody is a Developer or higher, here or through any group."""
        return self._level(user) >= _ROLES["Developer"]

    def is_bot(self, user: User) -> bool:
        """Ask whether an account is an access token's, a service account, or GitLab's own."""
        if user.id not in self._bots:
            try:
                with self.client.trying(f"look up {user.username}"):
                    self._bots[user.id] = read(Profile, self.client.gitlab.users.get(user.id)).bot
            except NotFoundError:
                return False  # It is blocked or gone, and so is no member either.
        return self._bots[user.id]

    def is_ours(self, user: User | None) -> bool:
        """Whether this is the token's account."""
        return user is not None and user.id == self.client.account.id

    def user(self, username: str) -> User | None:
        """Find an account by its username."""
        with self.client.trying(f"look up {username}"):
            found = read_all(User, self.client.gitlab.users.list(username=username, get_all=False))
        return next((each for each in found if each.username.lower() == username.lower()), None)

    def labels(self) -> list[str]:
        """List the labels that can be used here, with those of the groups above."""
        with self.client.trying(f"list the labels of {self.name}"):
            return [label.name for label in read_all(Label, self.api.labels.list(iterator=True))]

    def _level(self, user: User) -> int:
        try:
            with self.client.trying(f"learn the role of {user.username} in {self.name}"):
                member = read(Member, self.api.members_all.get(user.id))
        except NotFoundError:
            return 0
        return member.access_level if member.state == member.membership_state == "active" else 0


class Notes:
    """The notes on one issue or merge request."""

    def __init__(self, project: Project, sign: Literal["#", "!"], number: int) -> None:
        self._project = project
        self._trying = project.client.trying
        self._name = f"{project.name}{sign}{number}"
        parents = project.api.issues if sign == "#" else project.api.mergerequests
        self._api = parents.get(number, lazy=True).notes

    def read(self) -> list[Note]:
        """Read all of them, GitLab's own too, oldest first."""
        with self._trying(f"read the comments on {self._name}"):
            return read_all(Note, self._api.list(iterator=True, order_by="created_at", sort="asc"))

    def as_comment(self, note: Note) -> Comment:
        """Convert a note, and say whether it is this account's."""
        return Comment(
            id=str(note.id),
            author=note.by,
            body=note.body,
            created=note.created_at,
            own_account=self._project.is_ours(note.writer),
        )

    def add(self, markdown: str) -> str:
        """Post a note and return its id."""
        with self._trying(f"comment on {self._name}"):
            return str(read(Note, self._api.create({"body": inert(markdown)})).id)

    def edit(self, note_id: str, markdown: str) -> None:
        """Replace a note's text."""
        with self._trying(f"edit a comment on {self._name}"):
            self._api.update(note_id, {"body": inert(markdown)})


def joined(labels: Iterable[str]) -> str:
    """Write labels as the API takes them."""
    names = list(labels)
    if split := next((name for name in names if "," in name), None):
        raise ServiceError(f"GitLab has no label '{split}'.", "Take the comma out of its name.")
    return ",".join(names)
