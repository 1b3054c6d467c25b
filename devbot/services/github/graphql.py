"""GraphQL queries about one repository."""

from collections.abc import Callable, Iterator
from typing import Any

from github import GithubException

from devbot.core import limits
from devbot.core.errors import ServiceError
from devbot.services.github.client import GHOST, Client

ACTOR = "{ __typename login }"
"""What to select of an account, for `login_of`."""

PAGE_INFO = "pageInfo { hasNextPage endCursor }"


def ask(
    client: Client,
    aim: str,
    fields: str,
    *,
    harmless: Callable[[object], bool] = lambda error: False,
    after: str | None = None,
) -> dict[str, Any]:
    """Select `fields` of the repository. What a `harmless` error spoils comes back as None."""
    owner, name = client.name.split("/")
    variables: dict[str, str | None] = {"owner": owner, "name": name}
    declared = "$owner: String!, $name: String!"
    if "$after" in fields:
        variables["after"] = after
        declared += ", $after: String"
    query = f"query({declared}) {{ repository(owner: $owner, name: $name) {{ {fields} }} }}"

    def send() -> Any:
        try:
            return client.github.requester.graphql_query(query, variables)[1]
        except GithubException as error:
            errors = error.data.get("errors") if isinstance(error.data, dict) else None
            if not errors or not all(map(harmless, errors)):
                raise
            return error.data

    return (client.attempt(aim, send).get("data") or {}).get("repository") or {}


def nodes(
    client: Client, aim: str, parent: str, connection: str, fields: str, page: Any = None
) -> Iterator[Any]:
    """Yield all of a connection of `parent`, going on from `page` if that is at hand."""
    listed = f"{connection}(first: 100, after: $after) {{ {PAGE_INFO} nodes {{ {fields} }} }}"

    def read(after: str | None) -> Any:
        return ask(client, aim, f"it: {parent} {{ {listed} }}", after=after)["it"][connection]

    page = page or read(None)
    for _ in range(limits.PAGES):
        yield from filter(None, page["nodes"])
        if not page["pageInfo"]["hasNextPage"]:
            return
        page = read(page["pageInfo"]["endCursor"])
    raise ServiceError(f"Could not {aim}: there are more than {limits.PAGES} pages.")


def login_of(actor: dict[str, str] | None) -> str:
    """Spell an account as the REST API does."""
    match actor:
        case {"__typename": "Bot", "login": login}:
            # Without the suffix, it could be the name of a person too.
            return f"{login.removesuffix('[bot]')}[bot]"
        case {"__typename": "User" | "EnterpriseUserAccount", "login": login}:
            return login
    # Deleted, or the stand-in for the author of something imported.
    return GHOST
