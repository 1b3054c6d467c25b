"""Counts rolled up by day, by week and by four weeks, so that any period is a few rows."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Literal

import sqlalchemy as sa

from devbot.store.counting import Cell, Counts
from devbot.store.database import Database
from devbot.store.schema import tallied, tallies

ALL = ""
"""In place of a repository or an agent, all of them."""
DAY, WEEK = 1, 7

_EVER, _FOUR_WEEKS = 0, 28
_KEY = (tallies.c.span, tallies.c.start, tallies.c.repo, tallies.c.agent)
_REMOVE = tallies.delete().where(*(column == sa.bindparam(column.name) for column in _KEY))


@dataclass(frozen=True)
class Tallies:
    """The totals of one repository and one agent, either of which may be `ALL`."""

    database: Database
    repo: str = ALL
    agent: str = ALL

    def series(self, span: int, first: int) -> dict[int, Counts]:
        """Return each day's or week's counts from `first` on, by the day on which it starts."""
        query = sa.select(tallies.c.start, tallies.c.counts).where(
            tallies.c.repo == self.repo,
            tallies.c.agent == self.agent,
            tallies.c.span == span,
            tallies.c.start >= first,
        )
        return {start: Counter(json.loads(counts)) for start, counts in self.database.rows(query)}

    def ever(self) -> Counts:
        """Return the counts of all time."""
        return self.series(_EVER, 0).get(0, Counter())

    def names(self, column: Literal["repo", "agent"]) -> list[str]:
        """Return every repository, or every agent, that has a run."""
        name = tallies.c[column]
        query = sa.select(name).distinct().where(tallies.c.span == _EVER, tallies.c.counts != "{}")
        return sorted(row[0] for row in self.database.rows(query) if row[0] != ALL)

    def by(self, column: Literal["repo", "agent"], first: int | None = None) -> dict[str, Counts]:
        """Return each repository's or agent's counts, from the day `first` on or else for ever."""
        other: Literal["repo", "agent"] = "agent" if column == "repo" else "repo"
        name, chosen = tallies.c[column], getattr(self, column)
        scope = (name == chosen if chosen else name > ALL, tallies.c[other] == getattr(self, other))
        totals: dict[str, Counts] = defaultdict(Counter)
        for stretch in _stretches(first):
            query = sa.select(name, tallies.c.counts).where(*scope, stretch)
            for each, counts in self.database.rows(query):
                totals[each].update(json.loads(counts))
        return {each: totals[each] for each in sorted(totals) if totals[each]}


def start_of(span: int, day: int) -> int:
    """Return the first day of the span that holds a day. Weeks start on Monday."""
    return day - (day - 1) % span if span else 0


def retally(connection: sa.Connection, tasks: Mapping[str, Mapping[Cell, Counts]]) -> None:
    """Put what these tasks now add to the totals in place of what they added before."""
    change: dict[Cell, Counts] = defaultdict(Counter)
    are_these = tallied.c.task_id.in_(tasks)
    for cells in connection.scalars(sa.select(tallied.c.cells).where(are_these)):
        for day, repo, agent, counts in json.loads(cells):
            change[day, repo, agent].subtract(counts)
    rows = []
    for task_id, cells in tasks.items():
        rows.append({"task_id": task_id, "cells": json.dumps([[*k, v] for k, v in cells.items()])})
        for cell, counts in cells.items():
            change[cell].update(counts)
    connection.execute(tallied.delete().where(are_these))
    connection.execute(tallied.insert(), rows)
    if changed := {cell: counts for cell, counts in change.items() if any(counts.values())}:
        _add(connection, changed)


def _add(connection: sa.Connection, change: Mapping[Cell, Counts]) -> None:
    rolled: dict[tuple[int, int, str, str], Counts] = defaultdict(Counter)
    for (day, *scope), counts in change.items():
        spans, repos, agents = (_EVER, DAY, WEEK, _FOUR_WEEKS), (scope[0], ALL), (scope[1], ALL)
        for span, repo, agent in product(spans, map(str, repos), map(str, agents)):
            rolled[span, start_of(span, day), repo, agent].update(counts)

    # A few rows too many are read, which is quicker than asking for each by its key.
    near = [column.in_({key[place] for key in rolled}) for place, column in enumerate(_KEY)]
    stored = {row[:4]: row.counts for row in connection.execute(tallies.select().where(*near))}
    rows = []
    for key, counts in rolled.items():
        counts.update(json.loads(stored.get(key, "{}")))
        rows.append(dict(zip(tallies.c.keys(), (*key, json.dumps(+counts)), strict=True)))
    if old := [row for key, row in zip(rolled, rows, strict=True) if key in stored]:
        connection.execute(_REMOVE, old)
    connection.execute(tallies.insert(), rows)


def _stretches(first: int | None) -> Iterator[sa.ColumnElement[bool]]:
    """Cover the time from a day on: days up to a Monday, then weeks, then four weeks at once."""
    if first is None:
        yield tallies.c.span == _EVER
        return
    for span, longer in ((DAY, WEEK), (WEEK, _FOUR_WEEKS)):
        end = start_of(longer, first + longer - 1)
        yield sa.and_(tallies.c.span == span, tallies.c.start >= first, tallies.c.start < end)
        first = end
    yield sa.and_(tallies.c.span == _FOUR_WEEKS, tallies.c.start >= first)
