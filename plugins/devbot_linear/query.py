"""The form of `--query`: `team:ENG label:devbot state:Todo`, or Linear's own filter as JSON."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from devbot.api import ConfigError, nearest, same_status
from devbot_linear.replies import FINAL

Filter = dict[str, Any]

_TERM = re.compile(r'(?:(-?[a-z]+):)?(?:"([^"]*)"|(\S+))', re.IGNORECASE)
_PRIORITIES = ("none", "urgent", "high", "medium", "low")
_IS: dict[str, list[Filter]] = {
    "open": [{"state": {"type": {"nin": FINAL}}}],
    "closed": [{"state": {"type": {"in": FINAL}}}],
    "all": [],
}
_FORMS = (
    "Use team:KEY, label:NAME, -label:NAME, state:NAME, project:NAME, assignee:WHO, creator:WHO, "
    "priority:NAME, cycle:current, is:open, is:closed, is:all and words of the title."
)


def issue_filter(query: str, statuses: Callable[[], Sequence[str]]) -> Filter:
    """Make an `IssueFilter`. A term that is not known is an error: it would match too much."""
    if query.lstrip().startswith("{"):
        try:
            return dict(json.loads(query))
        except (ValueError, RecursionError) as error:
            raise ConfigError(
                f"The query starts with {{, but is not JSON: {error}.",
                'Write a filter such as {"labels": {"name": {"eq": "devbot"}}}.',
            ) from None

    terms = [*_TERM.finditer(query)]
    names = {(term[1] or "").lower() for term in terms}
    conditions = [] if names & {"is", "state", "status"} else [*_IS["open"]]
    for term in terms:
        name, quoted, bare = (term[1] or "").lower(), term[2], term[3]
        values = [quoted] if bare is None else bare.split(",") if name else [bare]
        if not all(values) or (bare and ('"' in bare or bare.endswith(":"))):
            raise _unknown(term[0])

        if name == "is" and values[0].lower() in _IS and len(values) == 1:
            conditions += _IS[values[0].lower()]
        elif name == "-label":
            conditions += [{"labels": {"every": {"name": {"neqIgnoreCase": v}}}} for v in values]
        else:
            choices = [_condition(name, value, statuses) for value in values]
            conditions.append({"or": choices} if len(choices) > 1 else choices[0])
    return {"and": conditions} if conditions else {}


def _condition(name: str, value: str, statuses: Callable[[], Sequence[str]]) -> Filter:
    named = {"eqIgnoreCase": value}
    match name, value.lower():
        case "", _:
            return {"title": {"containsIgnoreCase": value}}
        case "team", _:
            return {"team": {"key": named}}
        case "label", _:
            return {"labels": {"some": {"name": named}}}
        case "project", _:
            return {"project": {"name": named}}
        case "state" | "status", _:
            return {"state": {"name": {"in": _spellings(value, statuses())}}}
        case "assignee" | "creator", "me":
            return {name: {"isMe": {"eq": True}}}
        case "assignee" | "creator", "none":
            return {name: {"null": True}}
        case "assignee" | "creator", _:
            return {name: {"email" if "@" in value else "displayName": named}}
        case "priority", level if level in _PRIORITIES:
            return {"priority": {"eq": _PRIORITIES.index(level)}}
        case "priority", _:
            raise ConfigError(f"Linear has no priority '{value}'.", nearest(value, _PRIORITIES))
        case "cycle", "current":
            return {"cycle": {"isActive": {"eq": True}}}
    raise _unknown(f"{name}:{value}")


def _spellings(status: str, known: Sequence[str]) -> list[str]:
    if names := [name for name in known if same_status(name, status)]:
        return names
    raise ConfigError(f"No team on Linear has the state '{status}'.", nearest(status, known))


def _unknown(term: str) -> ConfigError:
    return ConfigError(f"A Linear query cannot hold '{term}'.", _FORMS)
