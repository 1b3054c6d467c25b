"""Several tasks at once, each in a process of its own, so that plugins never leak between them."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from devbot.core.errors import DevbotError
from devbot.core.events import Event
from devbot.core.outcome import Outcome
from devbot.delivery.decision import Decision
from devbot.delivery.deliver import deliver
from devbot.delivery.order import Order, Watcher
from devbot.delivery.warming import warm_up
from devbot.delivery.workplace import Workplace

_TICK_SECONDS = 0.2
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def stop_on_signals(stop: Callable[[], None] | None = None) -> None:
    """Turn the first signal to stop into `KeyboardInterrupt`, or into a call of `stop`."""

    def handle(*_: object) -> None:
        # A terminal and a parent both send one, and the second must not break the clean-up.
        for number in _SIGNALS:
            signal.signal(number, lambda *_: None)
        if stop is None:
            raise KeyboardInterrupt
        stop()

    for number in _SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, handle)


def deliver_all(
    orders: Sequence[tuple[Order, Workplace]],
    watchers: Sequence[Watcher],
    *,
    jobs: int,
    tick: Callable[[], None],
) -> Iterator[tuple[int, Outcome]]:
    """Yield each order's position and outcome as it ends. `tick` is called while waiting."""
    # A fork spares each task the imports. macOS's system libraries do not survive one.
    processes = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing
    if sys.platform == "linux":
        _load_forge(orders[0][1])
        warm_up()
    waiting = list(enumerate(orders))
    running: dict[Connection, tuple[int, BaseProcess]] = {}
    stopped = threading.Event()

    def stop() -> None:
        stopped.set()
        for _, process in running.values():
            process.terminate()

    stop_on_signals(stop)
    while running or (waiting and not stopped.is_set()):
        while waiting and len(running) < jobs and not stopped.is_set():
            position, (order, place) = waiting.pop(0)
            ours, theirs = processes.Pipe(duplex=False)
            process = processes.Process(target=_child, args=(order, place.afresh(), theirs))
            process.start()
            theirs.close()
            running[ours] = (position, process)

        ready = wait(list(running), _TICK_SECONDS)
        for pipe in [pipe for pipe in running if pipe in ready]:
            position, child = running[pipe]
            if outcome := _receive(pipe, watchers[position], orders[position][0], child):
                del running[pipe]
                pipe.close()
                child.join()
                yield position, outcome
        tick()

    for position, (order, _) in waiting:
        yield position, Outcome(task=order.reference, status="interrupted")


def _load_forge(place: Workplace) -> None:
    """Its client library can take longer to import than a task takes to deliver."""
    with suppress(DevbotError):  # Each task will say what is wrong.
        place.forge_in(place.installed).create(place.context())


def _receive(
    pipe: Connection, watcher: Watcher, order: Order, child: BaseProcess
) -> Outcome | None:
    try:
        message = pipe.recv()
    except (EOFError, OSError):
        child.join()
        reason = f"The task's process ended with code {child.exitcode}, and gave no outcome."
        return Outcome(task=order.reference, status="failed", reason=reason)
    if isinstance(message, Outcome):
        return message
    method, arguments = message
    getattr(watcher, method)(*arguments)
    return None


@dataclass(frozen=True)
class _Relay:
    """A watcher whose other end is in the parent."""

    pipe: Connection

    def event(self, event: Event) -> None:
        self.pipe.send(("event", (event,)))

    def activity(self, text: str) -> None:
        self.pipe.send(("activity", (text,)))

    def decided(self, task_key: str, decision: Decision) -> None:
        self.pipe.send(("decided", (task_key, decision)))


def _child(order: Order, place: Workplace, pipe: Connection) -> None:
    threading.Thread(target=_die_with_parent, daemon=True).start()
    stop_on_signals()
    with suppress(KeyboardInterrupt):
        pipe.send(deliver(order, place, _Relay(pipe)))


def _die_with_parent() -> None:
    """Go when the batch is killed, or this process would hold its task against the next run."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
