"""Fanning work out inside a step. Each lane has a thread, and its own calls in the journal."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import replace
from typing import TypeVar

from devbot.core.errors import AgentError
from devbot.pipeline.context import Context
from devbot.pipeline.run import Lane

T = TypeVar("T")


def fan_out(
    ctx: Context, jobs: Mapping[str, Callable[[Context], T]], *, apart: bool = False
) -> dict[str, T | AgentError]:
    """Do jobs at once, and return what each gave, or how its agent failed.

    They only read the step's files, unless they are `apart`: then each gets a worktree of its own,
    with the work as it is now. Any other error is raised once all have ended, so that no call that
    is being paid for is thrown away. A signal stops them all at once.
    """
    run, stop = ctx.run, threading.Event()
    width = min(len(jobs), run.settings.budget.parallel_calls)
    work = run.save_work() if apart else run.workdir.snapshot()

    def do(name: str) -> T | AgentError:
        launcher = replace(run.launcher, stop=stop)
        lane = replace(run, lane=Lane(name, width, is_apart=apart), launcher=launcher)
        with run.set_apart(lane, work) if apart else nullcontext(lane) as own:
            try:
                return jobs[name](Context(own, ctx.step, main=ctx))
            except AgentError as error:
                return error

    with ThreadPoolExecutor(width) as threads:
        futures: dict[str, Future[T | AgentError]] = {}
        try:
            futures = {name: threads.submit(do, name) for name in jobs}
            # In short waits, since a signal that another thread receives does not end a long one.
            while wait(futures.values(), timeout=0.5).not_done:
                pass
        except BaseException:
            stop.set()
            threads.shutdown(cancel_futures=True)
            raise
        finally:
            if not apart:
                ctx.calls.discard_edits(work, "A read-only call")
    return {name: future.result() for name, future in futures.items()}
