"""A task's own process, which tells the worker how it goes."""

import logging
import os
import signal
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

from devbot.core import events
from devbot.core.errors import DevbotError
from devbot.core.secrets import Secrets
from devbot.delivery.batch import stop_on_signals
from devbot.delivery.confinement import require_sandbox_or_waiver
from devbot.delivery.decision import Decision
from devbot.delivery.deliver import carry_out
from devbot.delivery.holding import interrupt_work
from devbot.delivery.order import Order, Rest
from devbot.delivery.premises import Premises
from devbot.fleet.settling import Result


@dataclass(frozen=True)
class Job:
    """What a task's process is given."""

    order: Order
    premises: Premises
    repo: str
    source: str | None


@dataclass(frozen=True)
class Note:
    """A line for the worker's log."""

    event: str
    fields: dict[str, object]
    run_id: str | None = None
    level: int = logging.DEBUG


def serve(pipe: Connection) -> None:
    """Take one job, and send its notes and then its result."""
    stop_on_signals()
    pipe.send(os.getpid())
    job: Job = pipe.recv()
    threading.Thread(target=_obey, args=(pipe,), daemon=True).start()
    if job.premises.home.database_url:
        _die_if_paused(job.premises.workspace.limits.host_timeout * 0.6)
    pipe.send(_result_of(job, _Relay(pipe)))


def _result_of(job: Job, relay: "_Relay") -> Result:
    secrets = Secrets()
    try:
        base = job.order.options.pr_target_branch
        place = job.premises.place(job.repo, job.source, base, secrets)
        # The host, or the repository's env file, may have changed since the worker began.
        require_sandbox_or_waiver(place, job.order.options)
        # Plugins and the libraries that they use may read the process's own variables.
        os.environ.clear()
        os.environ.update(place.env)
        if isinstance(done := carry_out(job.order, place, relay), Rest):
            return Result(status="unchanged", reason=done.reason, look_again_in=done.look_again_in)
        return Result.of_run(done)
    except DevbotError as error:
        return Result.of_error(error, secrets)
    except KeyboardInterrupt:
        return Result(status="interrupted")
    except Exception:
        return Result(status="failed", reason=secrets.redact(traceback.format_exc(limit=-5)))


def _obey(pipe: Connection) -> None:
    """Stop when the worker says so, and die with it, or this would hold its task for nobody."""
    with suppress(EOFError, OSError):
        while pipe.recv():
            interrupt_work()
    os._exit(1)


def _die_if_paused(seconds: float) -> None:
    """Set a dead man's switch, which goes off before another host can take the task.

    The lease is checked before each write, but a host can be paused between the two. The kernel's
    timer runs on meanwhile, and its signal ends this process before it does anything more.
    """

    def keep_off() -> None:
        while True:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            time.sleep(seconds / 10)

    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    threading.Thread(target=keep_off, daemon=True).start()


@dataclass(frozen=True)
class _Relay:
    pipe: Connection

    def event(self, event: events.Event) -> None:
        match event:
            case events.RunStarted() | events.RunResumed():
                self._send(event, logging.INFO)
            case events.StepFinished():
                self._send(event, logging.DEBUG, "step", "result")
            case events.AgentCallFinished():
                self._send(event, logging.DEBUG, "purpose", "agent", "status")
            case events.AgentFellBack():
                self._send(event, logging.WARNING, "limited", "successor")
            case events.PolicyDecided():
                self._send(event, logging.DEBUG, "rule", "decision", "reason")
            case events.Warned():
                self._send(event, logging.WARNING, "text")

    def activity(self, text: str) -> None:
        pass

    def decided(self, task_key: str, decision: Decision) -> None:
        self.pipe.send(Note("task.decided", {"action": decision.action, "why": decision.reason}))

    def _send(self, event: events.Event, level: int, *names: str) -> None:
        fields = {name: getattr(event, name) for name in names}
        self.pipe.send(Note(event.type, fields, event.run_id, level))
