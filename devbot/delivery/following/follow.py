"""The way of one follow-up: fetch, decide, run the pipeline, reply."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Literal

from devbot.config.settings import Settings
from devbot.core import events
from devbot.core.following import Check, FollowableForge, Remark
from devbot.core.forge import PullRequest
from devbot.core.history import History
from devbot.core.tracker import Task
from devbot.delivery.answers import decisions_in
from devbot.delivery.cancelling import can_go_on
from devbot.delivery.case import Case, Reading, TaskName
from devbot.delivery.decision import Decision
from devbot.delivery.following.base import configured_by_base, origin_of
from devbot.delivery.following.ending import conclude, ended
from devbot.delivery.following.replies import Replies
from devbot.delivery.following.situation import Situation, checks_of
from devbot.delivery.following.triage import Triage
from devbot.delivery.following.wording import aim_of
from devbot.delivery.holding import Cancellation, Hold, fenced
from devbot.delivery.opening import Opening, Reopening
from devbot.delivery.order import Order, Rest, Watcher, take_reply
from devbot.delivery.report import report
from devbot.delivery.toolkit import Toolkit
from devbot.delivery.wiring import ticket_of
from devbot.delivery.working import Lookout, work
from devbot.delivery.workplace import Workplace
from devbot.services.retry import patiently
from devbot.store.journal import Journal
from devbot.store.pulls import Pulls, pull_id
from devbot.store.store import Store

_MOST_FAILURES = 5
_PATIENCE_SECONDS = 3600
_SOON_SECONDS, _LATER_SECONDS = 30, 300


def follow(
    order: Order, name: TaskName, place: Workplace, store: Store, hold: Hold, watcher: Watcher
) -> History | Rest:
    """Do one round on a pull request, or go on with the last one."""
    forge, number = place.followable(str(order.pull_request))
    forge = fenced(forge, place.confirm)
    pull_request = patiently(partial(forge.pull_request, number))
    place = place.with_base(pull_request.base)
    if pull_request.state != "open":
        conclude(pull_request, name, Reopening(place, store, order.options, watcher.event))
        return Rest(ended(pull_request))

    runs = store.histories(name.task_id, with_follow_ups=True)
    take_reply(order, [run for run in runs if run.follow_up], place, store)
    runs = store.histories(name.task_id, with_follow_ups=True) if order.reply else runs
    conflicts = any(each.conflicts for each in patiently(partial(forge.pulses, [number])))
    situation = Situation.fetch(forge, pull_request, conflicts, runs)

    with ExitStack() as stack:
        upstream = place.upstream(forge)
        assert upstream
        if not (origin := place.mending(partial(origin_of, pull_request, place, upstream))):
            moved = f"{pull_request.branch} is not where the forge says. It may be in a fork."
            return Rest(moved, _SOON_SECONDS)
        place = stack.enter_context(configured_by_base(place, origin))
        look = _Look(order, name, place, store, forge, situation, origin, watcher)
        opened = look.open()
    if not isinstance(opened, tuple):
        return opened

    journal, toolkit = opened
    ticket = ticket_of(journal, place, toolkit, look.case.tracker)
    work(ticket, place, toolkit, hold, _lookout(order, place, journal, hold), watcher)
    report(ticket, Replies(forge, pull_request, journal, ticket.policy).write)
    return journal.history


@dataclass(frozen=True)
class _Look:
    """Chooses between going on with the latest follow-up and starting another."""

    order: Order
    name: TaskName
    place: Workplace
    store: Store
    forge: FollowableForge
    situation: Situation
    origin: events.Origin
    watcher: Watcher

    def open(self) -> tuple[Journal, Toolkit] | History | Rest:
        order, opening = self.order, self._opening(self.case)
        if latest := self.case.latest:
            if order.retry or latest.is_retry_asked:
                return opening.retry(latest)
            if latest.finished and not can_go_on(latest) and not latest.reported:
                return opening.reopen(latest)
            if latest.finished and latest.finished.status == "waiting" and not order.options.force:
                return self._after_waiting(latest)
            if _is_worth_resuming(latest, by_hand=order.host is None, force=order.options.force):
                self._say("resume", f"Going on with run {latest.started.run_id}.")
                return opening.resume(latest)

        triage = Triage(
            self.situation,
            self._settings.follow_up,
            self._is_trusted,
            self._base_checks() if self.situation.failures else (),
            is_patient=self._seconds_on_head() < _PATIENCE_SECONDS and order.host is not None,
            is_forced=order.options.force,
        )
        if (follow_up := triage.follow_up()).is_empty:
            return Rest(triage.why_not(), _LATER_SECONDS if triage.is_waiting else None)
        self._say("start", aim_of(follow_up))
        afresh = self._opening(replace(self.case, runs=()))
        return afresh.follow_up(follow_up, self.origin, aim_of(follow_up))

    @cached_property
    def case(self) -> Case:
        """The ticket as it was delivered. A change to it is for a run of its own."""
        name, place, runs = self.name, self.place, self.situation.runs
        tracker = place.tracker(name.tracker, name.reference, self._settings.status_names)
        branch = self.origin.branch
        ours = [run for run in runs if run.started.origin and run.started.origin.branch == branch]
        task = (
            Task.model_validate_json(self.store.get(ours[-1].fetched.task))
            if ours
            else tracker.fetch(name.reference)
        )
        tracker = fenced(tracker, place.confirm)
        return Case(name, tracker, Reading(task), self.situation.follow_ups, changed=False)

    def _after_waiting(self, latest: History) -> tuple[Journal, Toolkit] | History:
        """Take what trusted people have said since the question as its answer."""
        said = [each for each in self.situation.answers if self._is_trusted(each)]
        said = [each for each in said if not each.is_bot]
        ids = tuple(each.id for each in said)
        decisions = decisions_in(latest, self.situation.remarks)
        replies: list[events.Event] = [each for each in decisions if each.comment_id in ids]
        if said and latest.finished and not latest.finished.approval:
            text = "\n\n".join(f"{each.author}: {each.body}" for each in said)
            questions = latest.finished.reason or ""
            replies = [events.Answered(questions=questions, text=text, remarks=ids)]

        since = latest.since(events.RunFinished)
        if not (since.last(events.Answered) or since.last(events.Decided)):
            if not replies:
                return latest if latest.reported else self._opening(self.case).reopen(latest)
            Journal(self.store, latest.started.run_id, self.place.secrets).record(replies[-1])
        self._say("resume", "There is an answer.")
        return self._opening(self.case).resume(latest)

    @cached_property
    def _settings(self) -> Settings:
        return self.place.configuration().settings

    def _is_trusted(self, remark: Remark) -> bool:
        listed = {name.casefold() for name in self._settings.follow_up.review_bots}
        if remark.author.casefold() in listed:
            return True
        return not remark.is_bot and self._can_write(remark.author)

    @cached_property
    def _can_write(self) -> Callable[[str], bool]:
        return cache(lambda author: patiently(partial(self.forge.can_write, author)))

    def _base_checks(self) -> list[Check]:
        origin, repository = self.origin, self.place.repository
        assert repository
        taken_in = repository.git.maybe("merge-base", origin.base_commit, origin.start_commit)
        commits = dict.fromkeys(filter(None, [origin.base_commit, taken_in]))
        return [check for commit in commits for check in checks_of(self.forge, commit)]

    def _seconds_on_head(self) -> float:
        """Note when this commit was first seen. A check that never ends must not hold up all."""
        pulls, now = Pulls(self.store.database), time.time()
        pull = pulls.get(pull_id(self.situation.pull_request.url))
        if pull and pull.head_since and pull.head == self.origin.start_commit:
            return now - pull.head_since
        if pull:
            pulls.update(pull.id, head=self.origin.start_commit, head_since=now)
        return 0

    def _opening(self, case: Case) -> Opening:
        return Opening(self.place, self.store, self.order.options, self.watcher.event, case)

    def _say(self, action: Literal["start", "resume"], why: str) -> None:
        self.watcher.decided(self.case.task.key, Decision(action, why))


def _is_worth_resuming(run: History, *, by_hand: bool, force: bool) -> bool:
    """A worker gives up on a round that keeps failing, so that the next one can begin."""
    if not run.finished or run.finished.status in ("interrupted", "deferred"):
        return True
    failures = sum(each.status == "failed" for each in run.attempt.all(events.RunFinished))
    is_hopeful = by_hand or (failures < _MOST_FAILURES and not run.finished.needs_person)
    return run.finished.status == "failed" and is_hopeful and not force


def _lookout(order: Order, place: Workplace, journal: Journal, hold: Hold) -> Lookout:
    """Cancel the round if its pull request ends. Before a push, not knowing is an error."""
    forge, number = place.followable(str(order.pull_request))

    def look() -> None:
        now: PullRequest = patiently(partial(forge.pull_request, number))
        if now.state != "open" and not journal.history.attempt.last(events.BranchWritten):
            hold.cancel(Cancellation(ended(now)))

    return Lookout(look, order.watch_seconds)
