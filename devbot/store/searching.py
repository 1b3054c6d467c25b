"""Finding runs, newest first, in a time that does not grow with their number.

Each run is listed under a few terms. A search walks the list of its rarest term, for a bounded
stretch, and checks each run that it meets against all that was asked for.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from devbot.core.value import Value
from devbot.store.database import Database
from devbot.store.schema import summaries, terms
from devbot.store.summary import Summary

STRETCH = 2000
"""The most runs that one page looks at."""

# Scripts that put no space between words are searched by the character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_STEMS = (6, 3)
_MOST_WORDS = 8
_NEEDING = ("waiting", "incomplete", "failed")


class Search(Value):
    """What to look for. All that is given must hold."""

    text: str = ""
    """Each word must start a word of the task's key, its title or the run's id."""
    state: str = ""
    repo: str = ""
    agent: str = ""
    gate: str = ""
    """A gate that failed at least once."""
    mark: str = ""
    """`limited` for a run that met a usage limit; `stuck` for a direct one that needs a person."""


@dataclass(frozen=True)
class Found:
    """A page of runs."""

    runs: list[Summary]
    older: int | None
    """What to pass as `before` for the next page, if there may be one."""
    is_cut_short: bool = False
    """The page is not full only because it stopped looking."""


def facts_of(run: Summary) -> list[str]:
    """Return all that a run can be found by."""
    facets = [("state", run.state), ("repo", run.repo), ("agent", run.agent)]
    facets += [("gate", each.gate) for each in run.gates if each.has_caught]
    facets += [("mark", "limited")] if run.limits else []
    facets += [("mark", "stuck")] if run.is_direct and run.state in _NEEDING else []
    words = _words(f"{run.task} {run.title} {run.run_id}")
    return [*(f"{name}={value}" for name, value in facets), *dict.fromkeys(words)]


def spelled(facts: list[str]) -> str:
    """Write facts for `summaries.facts`, so that each one's start and end can be matched."""
    return "".join(f"\n{fact}" for fact in facts) + "\n"


def terms_of(spelled_facts: str) -> set[str]:
    """Return the terms under which a run with these facts is listed."""
    facts = spelled_facts.split("\n")[1:-1]
    return {fact if "=" in fact else fact[:length] for fact in facts for length in _STEMS}


def find(database: Database, search: Search, limit: int, before: int | None = None) -> Found:
    """Return the newest runs that match, among those whose number is less than `before`."""
    query = sa.select(summaries.c.number, summaries.c.body).order_by(summaries.c.number.desc())
    floor = None
    if wanted := dict(_wanted(search)):
        lists = [_listed(term, before) for term in sorted(set(wanted.values()))]
        ends = [each.offset(STRETCH - 1).limit(1).scalar_subquery() for each in lists]
        floors = list(database.rows(sa.select(*ends))[0])
        # The rarest term is the one whose stretch reaches furthest back.
        floor = min(floors, key=lambda each: each or 0)
        query = query.where(
            summaries.c.number.in_(lists[floors.index(floor)].limit(STRETCH)),
            *(sa.func.replace(summaries.c.facts, it, "") != summaries.c.facts for it in wanted),
        )
    elif search.text.strip():
        return Found([], None)  # There is no word in it.
    elif before:
        query = query.where(summaries.c.number < before)

    rows = database.rows(query.limit(limit + 1))
    runs = [Summary.model_validate_json(row.body) for row in rows[:limit]]
    if len(rows) > limit:
        return Found(runs, rows[limit - 1].number)
    return Found(runs, floor, is_cut_short=floor is not None and len(rows) < limit)


def _wanted(search: Search) -> Iterator[tuple[str, str]]:
    """Yield each text that a run's facts must hold, with a term that lists all such runs."""
    for name in ("state", "repo", "agent", "gate", "mark"):
        if value := getattr(search, name):
            yield f"\n{name}={value}\n", f"{name}={value}"
    for word in _words(search.text)[:_MOST_WORDS]:
        stem = next((word[:length] for length in _STEMS if len(word) >= length), None)
        # Too many words start with one or two given letters, so those must be the whole word.
        yield (f"\n{word}", stem) if stem else (f"\n{word}\n", word)


def _listed(term: str, before: int | None) -> sa.Select[int]:
    query = sa.select(terms.c.number).where(terms.c.term == term).order_by(terms.c.number.desc())
    return query.where(terms.c.number < before) if before else query


def _words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return _WORD.findall("".join(each for each in letters if not unicodedata.combining(each)))
