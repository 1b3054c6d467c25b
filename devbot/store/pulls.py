"""The pull requests that runs have opened, and what became of them."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import takewhile
from typing import Any, Literal

import sqlalchemy as sa

from devbot.core.events import AgentCallFinished, PullRequestPublished
from devbot.core.follow_up import FollowUp
from devbot.core.history import History
from devbot.core.value import Value
from devbot.store.database import Database
from devbot.store.schema import pull_requests


class Pull(Value):
    """One pull request. Times are seconds since 1970."""

    id: str
    url: str
    number: int
    task_id: str
    run_id: str
    """The first run that had to do with it."""
    repository: str
    repo: str | None
    """Its name in the workspace."""
    branch: str
    state: Literal["open", "closed", "merged"] = "open"
    opened_at: float
    ended_at: float | None = None
    is_watched: bool = False
    """A workspace's is, until its merge has been dealt with or it has stayed closed."""
    rounds: int = 0
    cost_usd: float | None = None
    """Of its rounds and of every attempt that led to it, unless some call's cost is not known."""
    version: str | None = None
    """Stands for what the watcher saw when it last looked."""
    head: str | None = None
    head_since: float | None = None


@dataclass(frozen=True)
class Pulls:
    """The table of pull requests."""

    database: Database

    def get(self, pull_id: str) -> Pull | None:
        """Return one by its id."""
        return next(iter(self._where(pull_requests.c.id == pull_id)), None)

    def at(self, url: str) -> Pull | None:
        """Return the one at an address, which may be of one of its tabs or comments."""
        parts = re.split("[?#]", url.strip())[0].split("/")
        ids = [pull_id("/".join(parts[:length])) for length in range(1, len(parts) + 1)]
        return next(iter(self._where(pull_requests.c.id.in_(ids))), None)

    def has_ended(self, url: str | None) -> bool:
        """Say whether there is one at this address that was last seen merged or closed."""
        pull = self.get(pull_id(url)) if url else None
        return pull is not None and pull.state != "open"

    def watched(self, repo: str) -> list[Pull]:
        """Return those that are watched in a workspace's repository."""
        return self._where(pull_requests.c.is_watched, pull_requests.c.repo == repo)

    def watched_repos(self) -> set[str]:
        """Name the repositories that have any."""
        query = sa.select(pull_requests.c.repo).distinct().where(pull_requests.c.is_watched)
        return {row.repo for row in self.database.rows(query)}

    def update(self, pull_id: str, **changes: Any) -> None:
        """Change one."""
        row = pull_requests.update().where(pull_requests.c.id == pull_id)
        self.database.change(row.values(changes))

    def seconds_on(self, pull_id: str, head: str | None) -> float:
        """Say how long ago a commit was first seen at its tip, and note it if that is now."""
        pull, now = self.get(pull_id), time.time()
        if pull and pull.head_since and pull.head == head:
            return now - pull.head_since
        self.update(pull_id, head=head, head_since=now)
        return 0

    def tally(self, run: History, runs: Sequence[History]) -> None:
        """Enter a run's pull request, with figures from all of the task's runs. Safe to repeat."""
        started, known = run.started, _pull_of(run, runs)
        if not known or not started.origin:
            return
        ours = _runs_for(known.url, runs)
        calls = [call for each in ours for call in each.all(AgentCallFinished)]
        is_priced = all(each.usage.cost_usd is not None for each in calls if each.status == "ok")
        figures = {
            "rounds": sum(each.follow_up.is_round for each in ours if each.follow_up),
            "cost_usd": sum(each.usage.cost_usd or 0 for each in calls) if is_priced else None,
        }
        pull = Pull(
            id=pull_id(known.url),
            url=known.url,
            number=known.number,
            task_id=started.task_id,
            run_id=started.run_id,
            repository=started.repository,
            repo=started.assignment.repo if started.assignment else None,
            branch=started.origin.branch,
            opened_at=next(iter(run.all(PullRequestPublished)), started).at.timestamp(),
            is_watched=started.assignment is not None,
            **figures,
        )
        if not self.database.change(self.database.insert_new(pull_requests).values(dict(pull))):
            self.update(pull.id, **figures)

    def _where(self, *conditions: sa.ColumnElement[bool]) -> list[Pull]:
        query = pull_requests.select().where(*conditions).order_by(pull_requests.c.opened_at)
        return [Pull(**row._asdict()) for row in self.database.rows(query)]


def pull_id(url: str) -> str:
    """Stand for a pull request. Forges ignore the case of names."""
    return sha256(url.casefold().encode(errors="replace")).hexdigest()[:16]


def _pull_of(run: History, runs: Sequence[History]) -> FollowUp | PullRequestPublished | None:
    """Return the pull request that a run published or followed, or whose branch it went on with."""
    origin = run.started.origin
    if own := run.follow_up or run.last(PullRequestPublished):
        return own
    if not origin or not origin.is_continued:
        return None
    earlier = takewhile(lambda each: each.started.run_id != run.started.run_id, runs)
    published = [
        event
        for each in earlier
        if each.started.origin and each.started.origin.branch == origin.branch
        for event in each.all(PullRequestPublished)
    ]
    return published[-1] if published else None


def _runs_for(url: str, runs: Sequence[History]) -> list[History]:
    """An attempt that had no pull request belongs to the one that came next."""
    ours, next_url = [], None
    for run in reversed(runs):
        known = _pull_of(run, runs)
        next_url = known.url if known else next_url
        ours += [run] if next_url == url else []
    return ours
