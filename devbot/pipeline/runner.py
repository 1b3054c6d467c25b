"""Running a pipeline: take the next step, journal what it says, and go on until one ends the run.

The runner keeps no state of its own. Each turn reads the journal, so a resumed run is just a run.
"""

import asyncio
import inspect
import signal
import threading
from collections.abc import Awaitable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Literal

from pydantic import ValidationError

from devbot.core.errors import DevbotError, StepExecutionError, UsageLimitError
from devbot.core.events import StepAborted, StepFinished, StepStarted, Warned
from devbot.core.history import CLARITY
from devbot.core.outcome import Ending
from devbot.pipeline.agenda import Move, advance, agenda_of, pending_ending, standing_verdict
from devbot.pipeline.budget import check_time
from devbot.pipeline.context import Context
from devbot.pipeline.results import Conclusion, Halt, Result, Retry, Unmet
from devbot.pipeline.run import Run
from devbot.pipeline.slips import checked
from devbot.pipeline.step import Gate, Step
from devbot.process.disk import require_room

# These change the work only through git and the launcher, which both say when they have run.
_HANDS_OFF = (CLARITY, "implement", "commit", "auto-review", "finalize")


def run_pipeline(run: Run) -> Ending:
    """Run steps until the run ends. An unexpected error leaves its step to be resumed."""
    while not (ending := pending_ending(run.history)):
        step = run.pipeline.step(agenda_of(run.history)[0])
        run.record(StepStarted(step=step.id, gate=isinstance(step, Gate)))
        try:
            with _watching(step, run):
                result = _result_of(step, run)
                require_room(run.output_dir)  # Or the result may be the disk's doing.
                move = advance(run.pipeline, run.history, result)
                finished, warnings = _conclude(step, move, run)
        except BaseException as error:
            run.record(StepAborted(step=step.id, cause=_cause_of(error)))
            raise
        run.record(*warnings, finished)
    return ending


def _result_of(step: Step, run: Run) -> Result:
    try:
        check_time(run)
        if reason := run.unmet_by(step):
            return Unmet(reason)
        if failure := standing_verdict(step, run.history.attempt):
            return failure
        if step.id != CLARITY and not run.options.plan_only:
            run.ticket.start_work()
        with _view_for(step, run), _time_limit(step, run):
            result = step.run(Context(run, step))
            if inspect.isawaitable(result):
                result = asyncio.run(_awaited(result))
    except Conclusion as conclusion:
        return conclusion.result
    except StepExecutionError as error:
        return Retry(str(error))
    return checked(step.id, result)


def _watching(step: Step, run: Run) -> AbstractContextManager[None]:
    """Spare a walk of the files wherever nothing can have changed them."""
    can_watch = step.name in _HANDS_OFF and run.options.enable_git
    return run.worktree.snapshots.watching() if can_watch else nullcontext()


def _view_for(step: Step, run: Run) -> AbstractContextManager[None]:
    """Keep a gate's pass from resting on a file that no commit will hold."""
    is_hidden = isinstance(step, Gate) and run.options.enable_git
    return run.worktree.without_withheld() if is_hidden else nullcontext()


def _cause_of(error: BaseException) -> Literal["error", "limit", "signal"]:
    if isinstance(error, KeyboardInterrupt):
        return "signal"
    return "limit" if isinstance(error, UsageLimitError) else "error"


def _conclude(step: Step, move: Move, run: Run) -> tuple[StepFinished, list[Warned]]:
    """Save the work, and put a move into events."""
    found = run.history.checkpoint
    went_on = step.judges_tree and move.result in ("continue", "warn", "skipped")
    try:
        finished = StepFinished(
            step=step.id,
            result=move.result,
            reason=move.reason,
            data=move.data,
            note=move.note,
            has_failed=move.has_failed,
            is_unmet=move.is_unmet,
            judged=found.tree if found and went_on else None,
            snapshot=run.save_work(),
            agenda=move.agenda,
            loopback=move.loopback,
            ending=move.ending,
        )
    except ValidationError:
        raise DevbotError(
            f"Step '{step.id}' returned a result that cannot be journalled.",
            "Its reason must be text, and its data JSON.",
        ) from None
    return finished, [Warned(text=text, step=step.id) for text in move.warnings]


async def _awaited(result: Awaitable[Result | None]) -> Result | None:
    return await result


@contextmanager
def _time_limit(step: Step, run: Run) -> Iterator[None]:
    """Bound a plugin's own code. A built-in step only waits on processes, which have limits."""
    seconds = step.timeout or (run.settings.budget.minutes or 0) * 60
    can_signal = threading.current_thread() is threading.main_thread()
    if step.id not in run.pipeline.from_plugins or not can_signal or not seconds:
        yield
        return

    def expire(*_: object) -> None:
        raise Conclusion(Halt(f"Step '{step.id}' ran past its time limit of {seconds:g} s."))

    # Not SIGALRM: a worker's task keeps that timer for its dead man's switch.
    previous = signal.signal(signal.SIGUSR1, expire)
    timer = threading.Timer(seconds, signal.pthread_kill, (threading.get_ident(), signal.SIGUSR1))
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGUSR1, previous)
