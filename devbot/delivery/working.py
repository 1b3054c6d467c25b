"""Taking an opened run to its outcome."""

import logging
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial

from devbot.core import events
from devbot.core.errors import DevbotError, LeaseLostError, PushRefusedError, UsageLimitError
from devbot.delivery.holding import Hold, repeating
from devbot.delivery.order import Watcher
from devbot.delivery.preparation import prepare
from devbot.delivery.toolkit import Toolkit
from devbot.delivery.wiring import wire, workdir_of
from devbot.delivery.workplace import Workplace
from devbot.git.worktree import Worktree
from devbot.pipeline.importing import blame, described
from devbot.pipeline.runner import run_pipeline
from devbot.pipeline.ticket import Ticket
from devbot.process.disk import blaming_disk
from devbot.store.journal import Journal
from devbot.store.pulls import Pulls

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lookout:
    """Cancels a run whose work is no longer wanted. It looks just before the push."""

    look: Callable[[], None] = lambda: None
    seconds: float | None = None
    """How often it looks until then."""


def work(
    ticket: Ticket,
    place: Workplace,
    toolkit: Toolkit,
    hold: Hold,
    lookout: Lookout,
    watcher: Watcher,
) -> None:
    """Run the pipeline unless the run has ended, then tidy up and enter its pull request."""
    journal = ticket.journal
    if not journal.history.finished:
        _run(ticket, place, toolkit, hold, lookout, watcher)

    history = journal.history
    workdir, finished = workdir_of(place, history, toolkit), history.finished
    if finished and finished.status in ("delivered", "unchanged") and isinstance(workdir, Worktree):
        workdir.git_dir.remove()
    origin = history.started.origin
    is_continued = history.follow_up or (origin and origin.is_continued)
    if is_continued or history.last(events.PullRequestPublished):
        ids = reversed(journal.store.run_ids(task_id=history.started.task_id))
        runs = [history if each == journal.run_id else journal.store.history(each) for each in ids]
        Pulls(journal.store.database).tally(history, runs)


def _run(
    ticket: Ticket,
    place: Workplace,
    toolkit: Toolkit,
    hold: Hold,
    lookout: Lookout,
    watcher: Watcher,
) -> None:
    """Run the pipeline, and journal how that ended, whatever happens."""
    run = snapshot = None
    look, seconds = lookout.look, lookout.seconds
    try:
        looking = repeating(look, seconds) if seconds else nullcontext()
        with blaming_disk(place.home.path), hold.working(), looking:
            wired = wire(ticket, place, toolkit, watcher.activity, look)
            place.mending(partial(prepare, wired))
            finished = events.RunFinished(**dict(run_pipeline(run := wired)))
    except KeyboardInterrupt:
        finished = events.RunFinished(status="interrupted", reason="It was stopped by a signal.")
    except LeaseLostError:
        raise
    except UsageLimitError as error:
        finished = events.RunFinished(
            status="deferred", reason=str(error), resets_at=error.resets_at
        )
    except DevbotError as error:
        is_final = isinstance(error, PushRefusedError)
        finished = events.RunFinished(status="failed", reason=str(error), needs_person=is_final)
    except (Exception, SystemExit) as error:
        reason = _unexpected(error, ticket.journal, place, toolkit)
        finished = events.RunFinished(status="failed", reason=reason)

    seen: tuple[events.TicketSeen, ...] = ()
    if finished.status == "interrupted" and (cancellation := hold.cancellation):
        finished = events.RunFinished(status="cancelled", reason=cancellation.reason)
        seen = cancellation.seen
    # The worktree is kept, so the work is safe even if git cannot read it just now.
    with suppress(DevbotError, OSError):
        snapshot = run.save_work() if run and finished.status != "delivered" else None
    ticket.journal.record(*seen, finished.model_copy(update={"snapshot": snapshot}))


def _unexpected(error: BaseException, journal: Journal, place: Workplace, toolkit: Toolkit) -> str:
    unmirrored = toolkit.configuration.unmirrored
    trace = unmirrored(place.secrets.redact("".join(traceback.format_exception(error))))
    log.error("%s", trace)
    (place.home.output_dir(journal.run_id) / "error.log").write_text(trace, errors="replace")
    return unmirrored(f"{blame(error)}: {described(error)}")
