"""The read model: a summary of each run, its search terms and the tallies, made from the journal.

Deliveries never write it. A run whose journal is longer than its summary is behind, which an index
knows, and whoever reads the model first catches up with those.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from devbot.core.events import EVENT_TYPES
from devbot.core.history import History
from devbot.core.text import one_line
from devbot.store import schema
from devbot.store.counting import Fate, count_task
from devbot.store.database import Database
from devbot.store.schema import events, pull_requests, runs, summaries, terms
from devbot.store.searching import facts_of, spelled, terms_of
from devbot.store.summary import Summary, summarise
from devbot.store.tallies import retally

_TURN = "summaries"
_IS_BEHIND = runs.c.summary_seq != runs.c.last_seq
_IS_UNTALLIED = pull_requests.c.tallied_state != pull_requests.c.state

_Row = sa.Row[*tuple[Any, ...]]


@dataclass(frozen=True)
class Summaries:
    """Keeps the read model in step with the journal and with what became of pull requests."""

    database: Database

    def catch_up(self, most: int) -> bool:
        """Take in up to `most` runs that are behind, newest first. Say whether that was all."""
        newest = sa.select(runs).where(_IS_BEHIND).order_by(runs.c.number.desc())
        behind = self.database.rows(newest.limit(most))
        ended = sa.select(pull_requests.c.task_id).where(_IS_UNTALLIED).limit(most)
        pulls = self.database.rows(ended)
        if behind or pulls:
            # Read outside the transaction, so that no delivery waits for it.
            made = self._summarise(behind)
            tasks = {row.task_id for row in (*behind, *pulls)}

            def write(connection: sa.Connection) -> None:
                _store(connection, behind, made)
                _recount(connection, tasks)

            self.database.write(write, turn=_TURN)
        return len(behind) < most and len(pulls) < most

    def backlog(self) -> int:
        """Count the runs that are behind."""
        return int(self.database.rows(sa.select(sa.func.count()).where(_IS_BEHIND))[0][0])

    def forget(self) -> None:
        """Empty the model, so that catching up makes it again."""

        def empty(connection: sa.Connection) -> None:
            for table in (summaries, terms, schema.tallies, schema.tallied):
                connection.execute(table.delete())
            connection.execute(runs.update().values(summary_seq=0))

        self.database.write(empty, turn=_TURN)

    def among(self, run_ids: Collection[str]) -> dict[str, Summary]:
        """Return the summaries that exist of these runs."""
        numbers = sa.select(runs.c.number).where(runs.c.id.in_(run_ids))
        found = self._where(summaries.c.number.in_(numbers))
        return {each.run_id: each for each in found}

    def of_task(self, task_id: str, limit: int) -> list[Summary]:
        """Return a task's runs, newest first."""
        return self._where(summaries.c.task_id == task_id, limit)

    def successors(self, given: Sequence[Summary]) -> dict[str, str]:
        """Name the run that has taken each one's place. Follow-ups are a line of their own."""
        later = runs.alias()
        query = (
            sa.select(runs.c.id, summaries.c.is_follow_up, later.c.id)
            .select_from(runs)
            .join(summaries, summaries.c.task_id == runs.c.task_id)
            .join(later, later.c.number == summaries.c.number)
            .where(runs.c.id.in_([run.run_id for run in given]), summaries.c.number > runs.c.number)
            .order_by(summaries.c.number)
        )
        kinds = {run.run_id: run.is_follow_up for run in given}
        return {old: new for old, kind, new in self.database.rows(query) if kind == kinds[old]}

    def pull_states(self, task_ids: Collection[str]) -> dict[str, str]:
        """Return the last known state of these tasks' pull requests, by URL."""
        query = sa.select(pull_requests).where(pull_requests.c.task_id.in_(task_ids))
        return {row.url: row.state for row in self.database.rows(query)}

    def _where(self, condition: sa.ColumnElement[bool], limit: int | None = None) -> list[Summary]:
        query = sa.select(summaries.c.body).where(condition).order_by(summaries.c.number.desc())
        rows = self.database.rows(query.limit(limit))
        return [Summary.model_validate_json(row.body) for row in rows]

    def _summarise(self, behind: Sequence[_Row]) -> dict[str, Summary]:
        query = sa.select(events.c.run_id, events.c.type, events.c.body)
        query = query.where(events.c.run_id.in_([run.id for run in behind]))
        journals = defaultdict(list)
        for row in self.database.rows(query.order_by(events.c.run_id, events.c.seq)):
            journals[row.run_id].append(row)
        return {run.id: _summary_of(run, journals[run.id]) for run in behind}


def _summary_of(run: _Row, journal: Sequence[_Row]) -> Summary:
    try:
        read = [EVENT_TYPES[kind].model_validate_json(body) for _, kind, body in journal]
        return summarise(History(read))
    except (LookupError, ValueError):
        # One damaged journal must not hide all the others.
        now = datetime.now(UTC)
        return Summary(
            run_id=run.id,
            task_id=run.task_id,
            task=one_line(run.task_key),
            title="A journal that this devbot cannot read",
            repo=one_line(run.repository, 100),
            state="unreadable",
            started=now,
            updated=now,
        )


def _store(connection: sa.Connection, behind: Sequence[_Row], made: Mapping[str, Summary]) -> None:
    numbers = [run.number for run in behind]
    now = sa.select(runs.c.number, runs.c.summary_seq).where(runs.c.number.in_(numbers))
    reached = {row.number: row.summary_seq for row in connection.execute(now)}
    # Another reader may have stored a newer summary in the meantime.
    if not (ours := [run for run in behind if reached[run.number] == run.summary_seq]):
        return

    are_ours = summaries.c.number.in_([run.number for run in ours])
    old = connection.execute(sa.select(summaries.c.number, summaries.c.facts).where(are_ours))
    had = {(term, number) for number, facts in old for term in terms_of(facts)}
    rows: list[dict[str, Any]] = [
        {
            "number": run.number,
            "task_id": run.task_id,
            "is_follow_up": made[run.id].is_follow_up,
            "facts": spelled(facts_of(made[run.id])),
            "body": made[run.id].model_dump_json(exclude_defaults=True),
        }
        for run in ours
    ]
    has = {(term, row["number"]) for row in rows for term in terms_of(row["facts"])}
    connection.execute(summaries.delete().where(are_ours))
    connection.execute(summaries.insert(), rows)

    unlist = terms.delete().where(*(column == sa.bindparam(column.name) for column in terms.c))
    for statement, pairs in ((unlist, had - has), (terms.insert(), has - had)):
        if pairs:
            connection.execute(statement, [{"term": t, "number": n} for t, n in sorted(pairs)])
    mark = runs.update().where(runs.c.number == sa.bindparam("run"))
    connection.execute(mark, [{"run": run.number, "summary_seq": run.last_seq} for run in ours])


def _recount(connection: sa.Connection, tasks: Collection[str]) -> None:
    work: dict[str, list[Summary]] = {task_id: [] for task_id in tasks}
    query = sa.select(summaries.c.task_id, summaries.c.body).where(summaries.c.task_id.in_(tasks))
    for task_id, body in connection.execute(query.order_by(summaries.c.number)):
        work[task_id].append(Summary.model_validate_json(body))

    seen = pull_requests.update().where(pull_requests.c.task_id.in_(tasks))
    seen = seen.values(tallied_state=pull_requests.c.state)
    pulls = connection.execute(seen.returning(*pull_requests.c["url", "state", "ended_at"]))
    fates = {url: Fate(state, ended_at) for url, state, ended_at in pulls}
    retally(connection, {task_id: count_task(each, fates) for task_id, each in work.items()})
