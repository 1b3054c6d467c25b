"""What one dashboard looks at."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Self

from fastapi import Depends, Request

from devbot.config.environment import Home
from devbot.config.scrubbing import Scrubber
from devbot.core.errors import NotFoundError
from devbot.core.history import History
from devbot.core.secrets import Secrets
from devbot.core.text import one_line
from devbot.delivery.holding import is_running
from devbot.store.store import Store
from devbot.store.summaries import Summaries
from devbot.store.summary import RunState, Summary

_CAUGHT_UP_A_REQUEST = 25
_PATIENCE_SECONDS = 3
_RUN_ID = re.compile(r"[0-9a-f]{10}")


class Row(Summary):
    """A run in a list, with what its journal cannot know."""

    replaced_by: str | None
    """The later run of its task that has taken its place."""
    pr_state: str | None
    """`open`, `merged` or `closed`, as last seen."""


@dataclass(frozen=True)
class Site:
    """A devbot home, its store, and how to start a `devbot` command on them."""

    home: Home
    store: Store
    workspace: Path
    """The file, which need not exist."""
    process: Mapping[str, str] = field(repr=False)
    env_file: Path | None
    secrets: Secrets

    @classmethod
    def open(
        cls,
        env: Mapping[str, str],
        process: Mapping[str, str],
        workspace: Path | None = None,
        env_file: Path | None = None,
    ) -> Self:
        """Open the store that `env` leads to. `process` is `env` less what env files add."""
        home = Home.of(env, Path.cwd())
        home.create()
        store = Store(home.database)
        store.database.patience = _PATIENCE_SECONDS
        here = {"DEVBOT_HOME": str(home.path), "DEVBOT_DATABASE_URL": home.database_url or ""}
        secrets = Secrets(Scrubber(env, ["DEVBOT_DATABASE_URL"], []).secret_values())
        return cls(home, store, workspace or home.workspace, {**process, **here}, env_file, secrets)

    @property
    def summaries(self) -> Summaries:
        """The read model."""
        return Summaries(self.store.database)

    def catch_up(self) -> int:
        """Take in the latest changes, and return how many older runs have yet to be read."""
        return 0 if self.summaries.catch_up(_CAUGHT_UP_A_REQUEST) else self.summaries.backlog()

    def history(self, run_id: str) -> History:
        """Read a run's journal."""
        if not _RUN_ID.fullmatch(run_id) or not (run := self.store.history(run_id)).events:
            raise NotFoundError(
                f"There is no run '{one_line(run_id, 40)}'.", "Look for it among the runs."
            )
        return run

    def rows(self, runs: Sequence[Summary]) -> list[Row]:
        """Add to summaries what is true of them now."""
        tasks = {run.task_id for run in runs}
        later, pulls = self.summaries.successors(runs), self.summaries.pull_states(tasks)
        return [
            Row(
                **dict(run) | {"state": self._state_of(run, run.run_id not in later)},
                replaced_by=later.get(run.run_id),
                pr_state=pulls.get(run.pr_url or ""),
            )
            for run in runs
        ]

    def _state_of(self, run: Summary, is_latest: bool) -> RunState:
        if run.state != "running" or (is_latest and is_running(self.home, self.store, run.task_id)):
            return run.state
        # It may have ended since it was summed up.
        finished = self.store.history(run.run_id).finished
        return finished.status if finished else "killed"


def _site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


Here = Annotated[Site, Depends(_site_of)]
"""Gives a route the site."""
