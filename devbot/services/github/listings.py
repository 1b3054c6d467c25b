"""Many issues in one GraphQL request: how each stands now, and what blocks it."""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from devbot.core.priorities import priority_from_labels
from devbot.core.tracker import Listing
from devbot.services.github import graphql
from devbot.services.github.client import Client

BATCH = 100

_STANDING = (
    "title body url state createdAt updatedAt comments { totalCount } "
    "labels(first: 100) { nodes { name } }"
)
# GitHub allows an issue 50 blockers.
_BLOCKERS = "blockedBy(first: 50) { nodes { number state repository { nameWithOwner } } }"


def as_listing(
    client: Client,
    number: int,
    *,
    title: str,
    body: str,
    url: str,
    closed: bool,
    labels: Sequence[str],
    comments: int,
    created: datetime,
    updated: datetime,
) -> Listing:
    """Describe an issue, the same whichever API told of it."""
    # Its time counts whole seconds, so all else that a search shows is folded in.
    content = repr((updated.timestamp(), title, body, closed, sorted(labels), comments))
    return Listing(
        reference=f"{client.site.web_url}/{client.name}/issues/{number}",
        key=f"gh-{number}",
        title=title,
        version=hashlib.sha256(content.encode()).hexdigest()[:16],
        url=url,
        project=client.name,
        labels=tuple(labels),
        priority=priority_from_labels(labels),
        created=created,
        closed=closed,
    )


def look_up(client: Client, numbers: Sequence[int]) -> Iterator[Listing]:
    """List those of the repository's issues that still exist."""
    for start in range(0, len(numbers), BATCH):
        for number, issue in _ask(client, numbers[start : start + BATCH], _STANDING).items():
            yield as_listing(
                client,
                number,
                title=issue["title"],
                body=issue["body"],
                url=issue["url"],
                closed=issue["state"] == "CLOSED",
                labels=[label["name"] for label in issue["labels"]["nodes"]],
                comments=issue["comments"]["totalCount"],
                created=datetime.fromisoformat(issue["createdAt"]),
                updated=datetime.fromisoformat(issue["updatedAt"]),
            )


def open_blockers(client: Client, numbers: Sequence[int]) -> dict[int, list[str]]:
    """Name the open issues that block each of these, of which there are at most `BATCH`."""
    found: dict[int, list[str]] = {number: [] for number in numbers}
    for number, issue in _ask(client, numbers, _BLOCKERS).items():
        for blocker in issue["blockedBy"]["nodes"]:
            if blocker is None:
                found[number].append("a hidden issue")
            elif blocker["state"] == "OPEN":
                home = blocker["repository"]["nameWithOwner"]
                prefix = "gh-" if home == client.name else f"{home}#"
                found[number].append(f"{prefix}{blocker['number']}")
    return found


def _ask(client: Client, numbers: Sequence[int], fields: str) -> dict[int, Any]:
    issues = " ".join(f"i{number}: issue(number: {number}) {{ {fields} }}" for number in numbers)
    found = graphql.ask(client, f"read issues of {client.name}", issues, harmless=_is_an_absence)
    return {int(alias[1:]): issue for alias, issue in found.items() if issue}


def _is_an_absence(error: object) -> bool:
    """An issue is gone, a blocker is out of the token's reach, or the server has no blockers."""
    match error:
        case (
            {"type": "NOT_FOUND", "path": ["repository", _]}
            | {"type": "NOT_FOUND" | "FORBIDDEN", "path": [_, _, "blockedBy", "nodes", *_]}
            | {"extensions": {"code": "undefinedField", "fieldName": "blockedBy"}}
        ):
            return True
    return False
