"""Steering a run. The wish is journalled here; a worker, or a new process, does the work."""

import subprocess
import sys
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from devbot.core import events
from devbot.core.errors import BusyError, ConfigError
from devbot.core.history import History
from devbot.core.text import plain, tail
from devbot.core.value import Value
from devbot.dashboard.site import Row, Site
from devbot.delivery.answers import Reply
from devbot.delivery.cancelling import can_go_on, cancel
from devbot.delivery.holding import holding
from devbot.fleet.direct import record, withdraw
from devbot.store.hosts import Hosts
from devbot.store.journal import Journal
from devbot.store.ledger import ACTIVE, Entry, Ledger
from devbot.store.pulls import pull_id
from devbot.store.store import Store

Action = Literal["cancel", "retry", "resume", "answer", "approve", "reject"]
REPLIES = ("answer", "approve", "reject")

_CUT_SHORT = ("killed", "interrupted", "deferred")
_START_SECONDS = 30


class Wish(Value):
    """What goes with an action."""

    text: str = ""
    """The answer, or the comment on an approval or a rejection."""
    subject: str | None = None
    """For a reply, the run's `prospects.subject`, so that it holds only for what was shown."""


class Prospects(Value):
    """What will happen to a run that is not running, and what a person can do about any run."""

    actions: tuple[Action, ...] = ()
    subject: str | None = None
    """Stands for the questions, or for the thing to approve."""
    awaits: Literal["worker", "no worker", "process"] | None = None
    """What is to take it up. With `no worker`, it stays in the queue until one starts."""
    due: datetime | None = None
    obstacle: str | None = None
    """Why it has not been taken up."""


def prospects_of(site: Site, run: History, row: Row) -> Prospects:
    """Say what comes next for a run."""
    if row.replaced_by or row.state in ("delivered", "unchanged"):
        return Prospects()
    if row.state == "running":
        return Prospects(actions=("cancel",))

    entry, is_asked = _entry_of(site.store, run), _is_asked(run)
    stop: tuple[Action, ...] = ("cancel",) if can_go_on(run) else ()
    if entry and (entry.due_at or entry.state in (*ACTIVE, "held")) and can_go_on(run):
        is_up = any(not host.is_overdue for host in Hosts(site.store.database).all())
        due = datetime.fromtimestamp(entry.due_at or 0, UTC)
        is_later = due > datetime.now(UTC)
        return Prospects(
            actions=("resume", "retry", *stop) if is_later else stop,
            awaits="worker" if is_up else "no worker",
            due=due if is_later else None,
            obstacle=entry.reason if entry.state in ("refused", "held", "ready") else None,
        )
    if is_asked:
        file = _complaints(site, row.run_id)
        said = plain(file.read_text(errors="replace")).strip() if file.exists() else ""
        if not said and (datetime.now(UTC) - row.updated).total_seconds() < _START_SECONDS:
            return Prospects(actions=stop, awaits="process")
        obstacle = tail(said, 2000) or "Nothing has taken it up."
        return Prospects(actions=("resume", *stop), obstacle=obstacle)
    if row.state == "waiting":
        replies: tuple[Action, ...] = ("approve", "reject") if row.needs_approval else ("answer",)
        return Prospects(actions=(*replies, "retry", *stop), subject=_subject_of(run))
    resume: tuple[Action, ...] = ("resume",) if row.state in _CUT_SHORT else ()
    return Prospects(actions=(*resume, "retry", *stop))


@dataclass(frozen=True)
class Steering:
    """One person's hand on the runs."""

    site: Site
    by: str

    def act(self, run_id: str, action: Action, wish: Wish) -> None:
        """Carry an action out, or raise why not."""
        site, started = self.site, self.site.history(run_id).started
        # A lease belongs to a store, and the site's own is shared by every request.
        with Store(site.home.database) as store:
            if action == "cancel":
                reason = f"It was cancelled by {self.by}."
                record(store, cancel(site.home, store, run_id, reason))
                return
            with holding(site.home, store, started.task_id, started.task_key):
                run = store.history(run_id)
                _require_at_rest(store, run)
                if event := self._event(run, action, wish):
                    Journal(store, run_id, site.secrets).record(event)
            self._hand_over(store, run)

    def withdraw(self, ticket_id: str) -> None:
        """Cancel a ticket that has no run yet."""
        entry = Ledger(self.site.store.database).get(plain(ticket_id))
        if not entry or not withdraw(self.site.store, entry):
            raise ConfigError("That ticket is no longer in the queue.", "Cancel its run, if any.")

    def _event(self, run: History, action: Action, wish: Wish) -> events.Event | None:
        run_id, text = run.started.run_id, plain(wish.text.replace("\r\n", "\n")).strip()
        if run.finished and run.finished.status in ("delivered", "unchanged"):
            raise ConfigError(
                f"Run {run_id} has ended as {run.finished.status}.",
                "For a new attempt, change its ticket, or run its task with --force.",
            )
        if action == "resume" and not can_go_on(run):
            raise ConfigError(f"Run {run_id} has ended, so it cannot be resumed.", "Retry it.")
        if action == "resume" or (action == "retry" and run.is_retry_asked):
            return None
        if action == "retry":
            return events.RetryAsked(by=self.by)

        if _is_asked(run):
            raise ConfigError(f"Somebody has just replied to run {run_id}.", "See what they said.")
        approved = None if action == "answer" else action == "approve"
        shown = None if action == "answer" else wish.subject
        event = Reply(run_id, text, approved, self.by, shown).event(run)
        if wish.subject != _subject_of(run):
            raise ConfigError(
                f"This reply does not name what run {run_id} is now waiting for.",
                "Read the run again, and reply to that.",
            )
        if action == "answer" and not text:
            raise ConfigError("The answer is empty.", "Write what the agent should know.")
        return event

    def _hand_over(self, store: Store, run: History) -> None:
        ledger = Ledger(store.database)
        while entry := _entry_of(store, run):
            ready = {"state": "ready", "reason": None, "retries": 0, "due_at": ledger.now()}
            if entry.state in ACTIVE or ledger.update(entry, **ready):
                return
        self._start_process(run.started.run_id)

    def _start_process(self, run_id: str) -> None:
        """Start one that outlives the dashboard."""
        site = self.site
        flags = ["--quiet", *(["--env-file", str(site.env_file)] if site.env_file else [])]
        site.home.output_dir(run_id).mkdir(parents=True, exist_ok=True)
        with _complaints(site, run_id).open("wb") as complaints:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "devbot", "runs", "resume", run_id, *flags],
                env=site.process,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=complaints,
                start_new_session=True,
            )
        threading.Thread(target=process.wait, daemon=True).start()


def _require_at_rest(store: Store, run: History) -> None:
    started = run.started
    runs = store.histories(started.task_id, with_follow_ups=True)
    rivals = [each for each in runs if bool(each.follow_up) == bool(run.follow_up)]
    if (latest := rivals[-1].started.run_id) != started.run_id:
        raise ConfigError(f"Run {latest} has taken the place of {started.run_id}.", "Use that one.")
    if (entry := _entry_of(store, run)) and entry.state == "running":
        # It would write the outcome that it knows of over the wish.
        raise BusyError(f"A worker still has {entry.key}.", "Try again in a moment.")


def _entry_of(store: Store, run: History) -> Entry | None:
    """Return a run's ticket, if the run is a worker's: one begun by hand has flags of its own."""
    key = pull_id(run.follow_up.url) if run.follow_up else run.started.ticket_id
    entry = Ledger(store.database).get(key)
    return entry if entry and entry.job and entry.run_id == run.started.run_id else None


def _is_asked(run: History) -> bool:
    """Say whether a person has had their say, and no process has acted on it yet."""
    since = run.since(events.AttemptStarted, events.RunResumed, events.RunFinished)
    return run.is_retry_asked or bool(since.last(events.Answered) or since.last(events.Decided))


def _subject_of(run: History) -> str | None:
    return (run.finished.approval or f"questions-{run.finished.seq}") if run.finished else None


def _complaints(site: Site, run_id: str) -> Path:
    return site.home.output_dir(run_id) / "resume-errors.txt"
