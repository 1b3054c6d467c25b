"""Finding a past run, and what it takes to go on with it."""

import os
from dataclasses import replace
from pathlib import Path

from devbot.config.environment import user_name
from devbot.core.errors import ConfigError, NotFoundError
from devbot.core.history import History
from devbot.core.options import RunOptions
from devbot.delivery.answers import Reply
from devbot.delivery.order import Order
from devbot.delivery.workplace import Workplace
from devbot.store.pulls import Pulls
from devbot.store.store import Store
from devbot.trackers.pull_request import TICKETLESS


class PastRuns:
    """The runs of the devbot home that the current folder and environment lead to."""

    def __init__(self, env_file: Path | None) -> None:
        self._env_file = env_file
        self.home = Workplace.nearest(Path.cwd(), os.environ, env_file).home

    def store(self, name: str) -> Store:
        """Open the store in which to look for the run `name`, and make none."""
        if not self.home.has_store:
            raise NotFoundError(
                f"There is no run '{name}': {self.home.path} has none yet.", "Check DEVBOT_HOME."
            )
        return Store(self.home.database)

    def history(self, name: str) -> History:
        """Read the run that an id, the start of one, or a task's key names."""
        with self.store(name) as store:
            return store.history(store.find(name))

    def order_for(
        self,
        name: str,
        answer: str | None = None,
        approved: bool | None = None,
        *,
        resume: bool = False,
    ) -> tuple[Order, Workplace]:
        """Return what retries, resumes or answers a run, in its repository and with its flags."""
        if approved is None and answer is not None and not answer.strip():
            raise ConfigError("The answer is empty.", "Give it as the last argument.")
        history = self.history(name)
        started, options = history.started, history.options.model_copy(update={"force": False})
        is_planned = history.finished and history.finished.status == "planned"
        # A retry makes another plan. The dashboard asks for one, and then resumes.
        if is_planned and resume and not history.is_retry_asked:
            options = options.model_copy(update={"plan_only": False})
        place = self.place_of(history).with_tracker(started.tracker)
        url = history.follow_up.url if history.follow_up else None
        order = Order(started.reference, options, pull_request=url)
        if answer is None:
            return replace(order, retry=None if resume else started.run_id), place
        reply = Reply(started.run_id, answer, approved, "" if approved is None else user_name())
        return replace(order, reply=reply), place

    def opener_of(self, url: str) -> tuple[str, RunOptions, Workplace] | None:
        """Return the ticket, flags and place of the run that opened a pull request, if any."""
        if not self.home.has_store:
            return None
        with Store(self.home.database) as store:
            pull = Pulls(store.database).at(url)
            run = store.history(pull.run_id) if pull else None
        if not run or run.started.tracker == TICKETLESS:
            return None
        place = self.place_of(run).with_tracker(run.started.tracker)
        return run.started.reference, run.options, place

    def place_of(self, run: History) -> Workplace:
        """Return the repository that a run belongs to."""
        cwd, started = Path.cwd(), run.started
        process = {**os.environ, "DEVBOT_HOME": str(self.home.path)}
        if given := started.assignment:
            from devbot.delivery.premises import Premises

            # The run may have begun on a host that keeps the file somewhere else.
            file = Path(given.workspace) if Path(given.workspace).exists() else None
            premises = Premises.open(file, cwd, process, self._env_file)
            return premises.place(
                given.repo, premises.source_of(started), run.options.pr_target_branch
            )
        return Workplace.open(
            cwd,
            process,
            env_file=self._env_file,
            enable_git=run.options.enable_git,
            root=Path(started.repository),
        )
