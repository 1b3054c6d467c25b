"""How many pull requests stand, in one GraphQL query."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

from devbot.core.following import Pulse
from devbot.services.github import graphql
from devbot.services.github.client import Client

_BATCH = 100

# A reply in a thread is a review of its own. Counts show what happens within one second.
_FIELDS = """
    number state headRefOid updatedAt closedAt mergeable
    comments { totalCount }
    reviews(states: [APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED]) { totalCount }
    statusCheckRollup { contexts(first: 100) { totalCount nodes {
        __typename
        ... on CheckRun { id conclusion }
        ... on StatusContext { id state createdAt }
    } } }
"""


def read(client: Client, numbers: Sequence[int]) -> Iterator[Pulse]:
    """Yield a pulse for each of these pull requests that exists."""
    aim, fields = f"read pull requests of {client.name}", " ".join(_FIELDS.split())
    for start in range(0, len(numbers), _BATCH):
        batch = numbers[start : start + _BATCH]
        query = " ".join(f"p{n}: pullRequest(number: {n}) {{ {fields} }}" for n in batch)
        yield from _ask(client, aim, query)


def _ask(client: Client, aim: str, query: str) -> list[Pulse]:
    withheld = set()

    def is_harmless(error: object) -> bool:
        match error:
            case {"type": "NOT_FOUND", "path": ["repository", _]}:
                return True
            # No fine-grained token may read check runs.
            case {"type": "FORBIDDEN", "path": [_, alias, "statusCheckRollup", *_]}:
                withheld.add(alias)
                return True
        return False

    return [
        Pulse(
            number=pull["number"],
            state=pull["state"].lower(),
            head=pull["headRefOid"],
            version=_digest(
                [pull[key] for key in ("headRefOid", "updatedAt", "comments", "reviews")]
            ),
            conflicts=pull["state"] == "OPEN" and pull["mergeable"] == "CONFLICTING",
            checks=None if alias in withheld else _checks(pull["statusCheckRollup"]),
            ended=None if pull["state"] == "OPEN" else pull["closedAt"],
        )
        for alias, pull in graphql.ask(client, aim, query, harmless=is_harmless).items()
        if pull
    ]


def _checks(rollup: Any) -> str | None:
    contexts: Any = rollup["contexts"] if rollup else {"totalCount": 0, "nodes": []}
    if contexts["totalCount"] > len(contexts["nodes"]):
        return None
    return _digest(sorted(map(repr, contexts["nodes"])))


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
