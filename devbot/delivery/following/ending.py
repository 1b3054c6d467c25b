"""What follows when a pull request is merged or closed."""

import time
from collections.abc import Sequence
from contextlib import suppress

from devbot.core import events
from devbot.core.errors import DevbotError
from devbot.core.forge import PullRequest
from devbot.core.history import History
from devbot.delivery.cancelling import can_go_on, cancel_at_rest
from devbot.delivery.case import TaskName
from devbot.delivery.following.wording import ended
from devbot.delivery.holding import Cancellation, fenced
from devbot.delivery.opening import Reopening
from devbot.delivery.toolkit import Toolkit
from devbot.delivery.wiring import ticket_of, workdir_of
from devbot.delivery.workplace import Workplace
from devbot.git.worktree import Worktree
from devbot.store.ledger import Ledger
from devbot.store.pulls import Pulls, pull_id
from devbot.store.store import Store


def conclude(pull_request: PullRequest, name: TaskName, opening: Reopening) -> None:
    """Stop its rounds, finish the ticket after a merge, and clean up. It is safe to repeat."""
    store, pulls = opening.store, Pulls(opening.store.database)
    runs = store.histories(name.task_id, with_follow_ups=True)
    ours = [
        run
        for run in runs
        if run.started.origin and run.started.origin.branch == pull_request.branch
    ]
    for run in ours:
        if run.follow_up and run.follow_up.number == pull_request.number and can_go_on(run):
            cancel_at_rest(store, run, Cancellation(ended(pull_request.state)))

    said = {(e.number, e.state) for run in runs for e in run.all(events.PullRequestEnded)}
    if runs and (pull_request.number, pull_request.state) not in said:
        # The ticket's latest run is where its known status is kept.
        latest = next((run for run in reversed(runs) if not run.follow_up), runs[-1])
        journal, toolkit = opening.reopen(latest)
        if pull_request.state == "merged" and _is_the_last(pull_request, runs):
            place, settings = opening.place, opening.place.configuration().settings
            tracker = place.tracker(name.tracker, name.reference, settings.status_names)
            ticket = ticket_of(journal, place, toolkit, fenced(tracker, place.confirm))
            ticket.move(settings.statuses_of(ticket.task.project).done)
        _clean_up(pull_request, ours, opening.place, toolkit)
        state = "merged" if pull_request.state == "merged" else "closed"
        journal.record(events.PullRequestEnded(number=pull_request.number, state=state))

    if pull := pulls.get(pull_id(pull_request.url)):
        Ledger(store.database).note_open(pull.url, is_open=False)
        for run in ours[-1:]:  # One that was killed has not counted itself.
            pulls.tally(run, runs)
        pulls.update(
            pull.id,
            state=pull_request.state,
            ended_at=pull.ended_at or time.time(),
            # People close one and open it again to start CI anew, so the watcher waits a while.
            is_watched=pull.is_watched and pull_request.state == "closed",
        )


def note_reopened(store: Store, url: str) -> None:
    """Follow an open pull request again, if it was recorded as closed."""
    pulls = Pulls(store.database)
    if (pull := pulls.get(pull_id(url))) and pull.state != "open":
        ledger = Ledger(store.database)
        ledger.note_open(pull.url, is_open=True)
        for entry in ledger.in_states(["held"], pull.repo):
            if entry.pr_url == pull.url:  # It needs no room now, so none would be made for it.
                ledger.update(entry, state="ready", reason=None, due_at=ledger.now())
        pulls.update(pull.id, state="open", ended_at=None, is_watched=pull.repo is not None)


def _is_the_last(pull_request: PullRequest, runs: Sequence[History]) -> bool:
    """A ticket that has gone on to another pull request is not done."""
    numbers = [each.number for run in runs for each in run.all(events.PullRequestPublished)]
    return pull_request.number >= max(numbers, default=0)


def _clean_up(
    pull_request: PullRequest, runs: Sequence[History], place: Workplace, toolkit: Toolkit
) -> None:
    """Remove what this host kept of the branch, but for a person's edits and unfinished work."""
    for run in runs:
        worktree = workdir_of(place, run, toolkit)
        if isinstance(worktree, Worktree) and worktree.is_ready and run.finished:
            with suppress(DevbotError, OSError):
                is_over = run.follow_up or not can_go_on(run)
                if is_over and worktree.snapshot() == run.finished.snapshot:
                    worktree.git_dir.remove()
    if toolkit.upstream:
        toolkit.upstream.forget(pull_request.branch)
