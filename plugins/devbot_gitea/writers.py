"""Who can write to a repository, which no one request tells an ordinary token."""

from contextlib import suppress
from functools import cache, cached_property
from typing import TypeVar
from urllib.parse import quote

from devbot.api import CredentialError, NotFoundError, ServiceError
from devbot_gitea.client import Client
from devbot_gitea.replies import Many, Membership, Permission, Team, User

T = TypeVar("T")

_WRITING = ("write", "admin", "owner")


class Writers:
    """Holds a login only where Gitea shows that it can write."""

    def __init__(self, client: Client, repository: str) -> None:
        self._client = client
        self._aim = f"learn who can write to {repository}"
        self._path = f"/repos/{repository}"
        self._owner = repository.partition("/")[0]
        self._writes = cache(self._find_out)

    def __contains__(self, login: str) -> bool:
        return self._writes(login)

    def _find_out(self, login: str) -> bool:
        # The assignees are the writers, and also the members of teams that can only read.
        if login not in self._assignees:
            return False
        writing = [team for team in self._teams if team.units_map.get("repo.code") in _WRITING]
        if writing == self._teams:
            return True

        name = quote(login, "")
        if any(self._ask(f"/teams/{team.id}/members/{name}", User) for team in writing):
            return True
        membership = self._ask(f"/users/{name}/orgs/{self._owner}/permissions", Membership)
        if membership and membership.is_owner:
            return True
        # This knows collaborators, but calls the members of a writing team readers.
        access = self._ask(f"{self._path}/collaborators/{name}/permission", Permission)
        return access is not None and access.permission in _WRITING

    @cached_property
    def _assignees(self) -> set[str]:
        users = self._client.call(self._aim, "GET", f"{self._path}/assignees", Many[User])
        return {user.login for user in users}

    @cached_property
    def _teams(self) -> list[Team]:
        try:
            return self._client.call(self._aim, "GET", f"{self._path}/teams", Many[Team])
        except ServiceError:
            return []  # The owner is a person, not an organisation.

    def _ask(self, path: str, shape: type[T]) -> T | None:
        """Return None for a no, and for what this token is not told."""
        with suppress(NotFoundError, CredentialError):
            return self._client.call(self._aim, "GET", path, shape)
        return None
