"""Which repository a ticket belongs to, and how soon. Both are pure functions."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from devbot.config.workspace import Rule, Source, Workspace
from devbot.core.text import listed
from devbot.core.tracker import Listing

# The queue orders by one integer below 2**31, so a rank is a priority's band and an age within it.
# The first band is for follow-ups, which go before any new ticket.
FOLLOW_UP_RANK = 1
_BAND = 350_000_000
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_TICK_SECONDS = 10


@dataclass(frozen=True)
class Route:
    """A repository, or why there is none."""

    repo: str | None
    reason: str | None = None


def route(workspace: Workspace, source: Source, ticket: Listing) -> Route:
    """Find the one repository that a ticket can be for. It never guesses."""
    if source.repo:
        return Route(workspace.repo(source.repo).name)
    rules = workspace.routing.rules
    if not rules and len(workspace.repos) == 1:
        return Route(workspace.repos[0].name)

    matched = {workspace.repo(rule.repo).name for rule in rules if _matches(rule, source, ticket)}
    if len(matched) == 1:
        return Route(matched.pop())
    if matched:
        return Route(None, f"Rules for several repositories match it: {listed(sorted(matched))}.")
    facts = {
        "project": ticket.project,
        "labels": listed(ticket.labels),
        "components": listed(ticket.components),
    }
    known = "; ".join(f"{name}: {value or 'none'}" for name, value in facts.items())
    return Route(None, f"No routing rule matches it ({known}).")


def rank(ticket: Listing) -> int:
    """Order tickets: higher priority first, and then older."""
    created = (ticket.created or datetime.now(UTC)).astimezone(UTC)
    age = int((created - _EPOCH).total_seconds()) // _TICK_SECONDS
    return min(max(ticket.priority, 1), 5) * _BAND + min(max(age, 0), _BAND - 1)


def same_priority(one: int, other: int) -> bool:
    """Say whether two ranks differ in age alone."""
    return one // _BAND == other // _BAND


def _matches(rule: Rule, source: Source, ticket: Listing) -> bool:
    criteria = [
        (rule.project, [ticket.project or ""]),
        (rule.labels, ticket.labels),
        (rule.components, ticket.components),
        (rule.source, [source.name]),
    ]
    return all(wanted is None or _folded(wanted) & _folded(has) for wanted, has in criteria)


def _folded(names: Iterable[str]) -> set[str]:
    return {name.strip().casefold() for name in names}
