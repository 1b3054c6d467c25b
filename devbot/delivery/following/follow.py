"""The way of one follow-up: fetch, decide, run the pipeline, reply."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from devbot.core import events
from devbot.core.following import FollowableForge
from devbot.core.history import History
from devbot.delivery.case import TaskName
from devbot.delivery.following.base import case_of, configured_by_base, conflicts, origin_of
from devbot.delivery.following.ending import conclude, note_reopened
from devbot.delivery.following.look import Look
from devbot.delivery.following.replies import Replies
from devbot.delivery.following.situation import Situation
from devbot.delivery.following.trust import Trust
from devbot.delivery.following.wording import ended
from devbot.delivery.holding import Cancellation, Hold, fenced
from devbot.delivery.opening import Opening, Reopening
from devbot.delivery.order import Order, Rest, Watcher, take_reply
from devbot.delivery.report import report
from devbot.delivery.wiring import ticket_of
from devbot.delivery.working import Lookout, work
from devbot.delivery.workplace import Workplace
from devbot.services.retry import patiently
from devbot.store.journal import Journal
from devbot.store.pulls import Pulls, pull_id
from devbot.store.store import Store

_SOON_SECONDS = 30
_LONGEST_LAG_SECONDS = 600


def follow(
    order: Order, name: TaskName, place: Workplace, store: Store, hold: Hold, watcher: Watcher
) -> History | Rest:
    """Do one round on a pull request, or go on with the last one."""
    done = _follow(order, name, place, store, hold, watcher)
    if isinstance(done, Rest) and (latest := store.run_ids(task_id=name.task_id, limit=1)):
        return replace(done, task_key=store.history(latest[0]).started.task_key)
    return done


def _follow(
    order: Order, name: TaskName, place: Workplace, store: Store, hold: Hold, watcher: Watcher
) -> History | Rest:
    forge, number = place.followable(str(order.pull_request))
    forge = fenced(forge, place.confirm)
    pull_request = patiently(partial(forge.pull_request, number))
    place = place.with_base(pull_request.base)
    if pull_request.state != "open":
        conclude(pull_request, name, Reopening(place, store, order.options, watcher.event))
        return Rest(ended(pull_request.state))
    note_reopened(store, pull_request.url)
    if order.options.plan_only:
        return Rest("--plan-only was given, and a round would write code.")

    runs = _runs_with_reply(order, name, place, store)
    seconds_on_head = Pulls(store.database).seconds_on(pull_id(pull_request.url), pull_request.head)
    upstream = place.upstream(forge)
    assert upstream
    if not (origin := place.mending(partial(origin_of, pull_request, place, upstream))):
        moved = f"{pull_request.branch} is not where the forge says. It may be in a fork."
        return Rest(moved, _SOON_SECONDS if seconds_on_head < _LONGEST_LAG_SECONDS else None)
    has_conflicts = conflicts(forge, number, place, origin)
    situation = Situation.fetch(forge, pull_request, has_conflicts, runs, order.options.force)

    with configured_by_base(place, origin) as place:
        settings = place.configuration().settings
        case = case_of(name, place, store, settings, situation)
        opened = Look(
            order=order,
            opening=Opening(place, store, order.options, watcher.event, case),
            watcher=watcher,
            forge=forge,
            settings=settings.follow_up,
            trust=Trust(forge, settings.follow_up.review_bots),
            situation=situation,
            origin=origin,
            seconds_on_head=seconds_on_head,
        ).open()
    if not isinstance(opened, tuple):
        return opened

    journal, toolkit = opened
    ticket = ticket_of(journal, place, toolkit, case.tracker)
    # It has a forge of its own, since it looks beside the run.
    lookout = partial(_cancel_if_ended, *place.followable(pull_request.url), journal, hold)
    work(ticket, place, toolkit, hold, Lookout(lookout, order.watch_seconds), watcher)
    report(ticket, Replies(forge, pull_request, journal, ticket.policy).write)
    return journal.history


def _runs_with_reply(
    order: Order, name: TaskName, place: Workplace, store: Store
) -> Sequence[History]:
    """Return the task's runs, once any reply that the order brings is in its round's journal."""
    runs = store.histories(name.task_id, with_follow_ups=True)
    # A follow-up with no work for the agent takes no round's place.
    rounds = [
        run
        for run in runs
        if run.follow_up and (run.follow_up.is_round or run.started.run_id == order.retry)
    ]
    take_reply(order, rounds, place, store)
    return store.histories(name.task_id, with_follow_ups=True) if order.reply else runs


def _cancel_if_ended(forge: FollowableForge, number: int, journal: Journal, hold: Hold) -> None:
    """Before a push, not knowing is an error."""
    state = patiently(partial(forge.pull_request, number)).state
    if state != "open" and not journal.history.attempt.last(events.BranchWritten):
        hold.cancel(Cancellation(ended(state)))
