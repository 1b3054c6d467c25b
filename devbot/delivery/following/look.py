"""Choosing between going on with a pull request's latest follow-up and starting another."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from devbot.config.settings import FollowUpSettings
from devbot.core import events
from devbot.core.following import FollowableForge
from devbot.core.history import History
from devbot.delivery.answers import decisions_in, has_reply
from devbot.delivery.cancelling import can_go_on, cancel_at_rest
from devbot.delivery.decision import Decision
from devbot.delivery.following.base import base_checks
from devbot.delivery.following.situation import Situation
from devbot.delivery.following.triage import Triage
from devbot.delivery.following.trust import Trust
from devbot.delivery.following.wording import aim_of
from devbot.delivery.holding import Cancellation
from devbot.delivery.opening import Opening
from devbot.delivery.order import Order, Rest, Watcher
from devbot.delivery.toolkit import Toolkit
from devbot.store.journal import Journal

Opened = tuple[Journal, Toolkit]

_MOST_FAILURES = 5
_PATIENCE_SECONDS = 3600
_LATER_SECONDS = 300


@dataclass(frozen=True)
class Look:
    """One look at an open pull request."""

    order: Order
    opening: Opening
    watcher: Watcher
    forge: FollowableForge
    settings: FollowUpSettings
    trust: Trust
    situation: Situation
    origin: events.Origin
    seconds_on_head: float

    def open(self) -> Opened | History | Rest:
        """Return a run to work on, or one that goes on waiting, or why there is none."""
        for run in self.situation.follow_ups:
            if run.started.run_id == self.order.retry:
                return self.opening.retry(run)

        if not (latest := self.opening.case.latest):
            return self._start()
        if not can_go_on(latest):
            return self._start() if latest.reported else self.opening.reopen(latest)
        if self._is_given_up(latest):
            return self._start()
        if latest.finished and latest.finished.status == "waiting":
            return self._after_waiting(latest)
        self._say("resume", f"Going on with run {latest.started.run_id}.")
        return self.opening.resume(latest)

    def _is_given_up(self, run: History) -> bool:
        """A worker gives up on a round that keeps failing, so that the next one can begin."""
        if not run.finished or run.finished.status in ("interrupted", "deferred"):
            return False
        if self.order.options.force or run.finished.status not in ("waiting", "failed"):
            return True
        if run.finished.status == "waiting" or self.order.host is None:
            return False
        failures = sum(each.status == "failed" for each in run.attempt.all(events.RunFinished))
        return run.finished.needs_person or failures >= _MOST_FAILURES

    def _start(self) -> Opened | Rest:
        situation, place = self.situation, self.opening.place
        triage = Triage(
            situation,
            self.settings,
            self.trust.may_ask,
            base_checks(self.forge, place, self.origin) if situation.failures else (),
            is_patient=self._is_patient(),
        )
        if (follow_up := triage.follow_up()).is_empty:
            return Rest(triage.why_not(), _LATER_SECONDS if triage.is_waiting else None)

        self._say("start", aim_of(follow_up))
        afresh = replace(self.opening, case=replace(self.opening.case, runs=()))
        journal, toolkit = afresh.follow_up(follow_up, self.origin, aim_of(follow_up))
        replaced = Cancellation(f"Run {journal.run_id} has taken its place.")
        for stuck in filter(can_go_on, situation.follow_ups if follow_up.is_round else ()):
            cancel_at_rest(self.opening.store, stuck, replaced)
        return journal, toolkit

    def _is_patient(self) -> bool:
        """A worker waits for checks, but one that never ends must not hold up the others."""
        now = datetime.now(UTC)
        since_reruns = [(now - each.at).total_seconds() for each in self.situation.reruns]
        waited = min([self.seconds_on_head, *since_reruns])
        return self.order.host is not None and waited < _PATIENCE_SECONDS

    def _after_waiting(self, run: History) -> Opened | History:
        opening = self.opening
        if not has_reply(run):
            if not (reply := self._reply_to(run)):
                return run if run.reported else opening.reopen(run)
            Journal(opening.store, run.started.run_id, opening.place.secrets).record(reply)
        self._say("resume", "There is an answer.")
        return opening.resume(run)

    def _reply_to(self, run: History) -> events.Answered | events.Decided | None:
        """Read what trusted people have said since a run began to wait."""
        assert run.finished
        said = list(filter(self.trust.may_decide, self.situation.answers))
        ids = tuple(each.id for each in said)
        if run.finished.approval:
            decisions = decisions_in(run, self.situation.remarks)
            return next((each for each in reversed(decisions) if each.comment_id in ids), None)
        text = "\n\n".join(f"{each.author}: {each.body}" for each in said)
        questions = run.finished.reason or ""
        return events.Answered(questions=questions, text=text, remarks=ids) if said else None

    def _say(self, action: Literal["start", "resume"], why: str) -> None:
        self.watcher.decided(self.opening.case.task.key, Decision(action, why))
