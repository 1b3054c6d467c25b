"""A run's attempts as rows of steps and agent calls: a pure function of its journal.

Bars are placed on a clock that stops while nobody works, or a night's wait for an answer would
squeeze all else into a sliver.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from devbot.core import events
from devbot.core.agent import Deed, Usage
from devbot.core.history import History
from devbot.core.verdict import Finding
from devbot.store.spending import is_unpriced
from devbot.store.summary import label_of

CUT_SHORT = "cut short"


@dataclass
class Call:
    """One agent call. Its `start` and `end` are seconds of its attempt's work."""

    number: int
    """Its place among the run's calls, from 1."""
    step: str
    purpose: str
    agent: str
    branch: str | None
    start: float
    end: float
    file: str
    status: str = "running"
    usage: Usage = field(default_factory=Usage)
    is_unpriced: bool = False
    transcript: str | None = None
    deeds: list[Deed] = field(default_factory=list)


@dataclass
class Step:
    """One execution of a step."""

    name: str
    start: float
    end: float
    lap: int = 1
    """Which time this is, in its attempt."""
    is_in_loop: bool = False
    result: str = "running"
    note: str | None = None
    reason: str | None = None
    findings: tuple[Finding, ...] = ()
    back_to: str | None = None
    """The step that it sent the work back to."""
    calls: list[Call] = field(default_factory=list)
    cost_usd: float | None = None
    unpriced_calls: int = 0
    kind: Literal["step"] = "step"


@dataclass
class Pause:
    """A time when nobody worked."""

    status: str
    seconds: float = 0
    said: list[events.Answered | events.Decided | events.RetryAsked] = field(default_factory=list)
    kind: Literal["pause"] = "pause"


@dataclass
class Attempt:
    """The rows from one freezing of the configuration to the next."""

    number: int
    started: datetime
    to_come: tuple[str, ...]
    rows: list[Step | Pause] = field(default_factory=list)
    seconds: float = 0
    status: str | None = None

    @property
    def steps(self) -> list[Step]:
        """The rows that are steps."""
        return [row for row in self.rows if isinstance(row, Step)]


def attempts_of(run: History, now: datetime | None) -> list[Attempt]:
    """Lay a run out. `now` is given only while a process is at work on it."""
    layout = _Layout(run.started.at)
    for event in run.events:
        layout.take(event)
    if now:
        layout.tick(now)
    else:
        layout.cut_short()
    return layout.attempts


def calls_of(attempts: list[Attempt]) -> list[Call]:
    """Return every call, in the order that they began."""
    return [call for attempt in attempts for step in attempt.steps for call in step.calls]


class _Layout:
    def __init__(self, began: datetime) -> None:
        self.attempts: list[Attempt] = []
        self._last = began
        self._step: Step | None = None
        self._pause: Pause | None = None
        self._laps = Counter[str]()
        self._loops: list[str] = []
        self._calls = 0

    def take(self, event: events.Event) -> None:
        if isinstance(event, events.AttemptStarted | events.RunResumed):
            self._take_up(event)
        if not self.attempts:
            return
        self.tick(event.at)
        match event:
            case events.SetupStarted() if not self._step:  # Or it is a part of that step.
                self._begin("setup")
            case events.WorkAdopted() | events.WorkRewound() if (
                self._step and self._step.name == "setup"
            ):
                self._end("continue")
            case events.StepStarted():
                self._begin(event.step)
            case events.StepFinished():
                self._finish(event)
            case events.StepAborted():
                self._end("error" if event.cause == "error" else CUT_SHORT)
            case events.AgentCallStarted():
                self._begin_call(event)
            case events.AgentActed():
                for call in [it for it in self._open_calls if it.branch == event.branch][-1:]:
                    call.deeds.append(event.deed)
            case events.AgentCallFinished():
                self._end_call(event)
            case events.RunFinished():
                self._end("error" if event.status == "failed" else CUT_SHORT)
                self.attempts[-1].status = event.status
                self._pause = self._pause or Pause(event.status)
            case events.Answered() | events.Decided() | events.RetryAsked():
                self._pause = self._pause or Pause("killed")
                self._pause.said.append(event)

    def tick(self, moment: datetime) -> None:
        """Move the clock on, and with it the end of whatever is going on."""
        # Hosts' clocks differ, and none may run backwards.
        passed, self._last = max((moment - self._last).total_seconds(), 0), moment
        if self._pause:
            self._pause.seconds += passed
            return
        self.attempts[-1].seconds += passed
        going: list[Step | Call] = [self._step, *self._open_calls] if self._step else []
        for each in going:
            each.end = self.attempts[-1].seconds

    def cut_short(self) -> None:
        """End what a dead process left open, and show what people have said since."""
        self._end(CUT_SHORT)
        if self._pause and self._pause.said:
            self.attempts[-1].rows.append(self._pause)

    def _take_up(self, event: events.AttemptStarted | events.RunResumed) -> None:
        if self.attempts:
            # Nobody journals the moment at which a process is killed.
            self._pause = self._pause or Pause("killed")
            self.tick(event.at)
            self._end(CUT_SHORT)
            self.attempts[-1].rows.append(self._pause)
            self._pause = None
        if isinstance(event, events.AttemptStarted):
            self.attempts.append(Attempt(len(self.attempts) + 1, event.at, event.agenda))
            self._laps, self._loops, self._last = Counter(), [], event.at
        else:
            self.attempts[-1].status = None

    def _begin(self, name: str) -> None:
        self._end(CUT_SHORT)
        attempt = self.attempts[-1]
        self._laps[name] += 1
        now = attempt.seconds
        self._step = Step(_label(name), now, now, self._laps[name], bool(self._loops))
        attempt.rows.append(self._step)
        if attempt.to_come[:1] == (name,):
            attempt.to_come = attempt.to_come[1:]

    def _finish(self, event: events.StepFinished) -> None:
        if step := self._step:
            step.note, step.reason = event.note, event.reason
            if loop := event.loopback:
                step.back_to = _label(event.agenda[0]) if event.agenda else None
                step.findings = loop.feedback.items if loop.feedback else ()
        if event.result not in ("retry", "wait"):
            self._loops = [until for until in self._loops if until != event.step]
        self._loops += [event.loopback.until] if event.loopback else []
        self.attempts[-1].to_come = () if event.ending else event.agenda
        self._end("fail" if event.has_failed else event.result)

    def _end(self, result: str) -> None:
        if step := self._step:
            for call in self._open_calls:
                call.status, call.is_unpriced = CUT_SHORT, True
            step.result = result
            self._add_up(step)
        self._step = None

    def _begin_call(self, event: events.AgentCallStarted) -> None:
        if not self._step:
            self._begin(event.step)
        assert self._step
        self._calls += 1
        now, about = self.attempts[-1].seconds, (event.purpose, label_of(event), event.branch)
        self._step.calls.append(
            Call(self._calls, _label(event.step), *about, now, now, event.transcript)
        )

    def _end_call(self, event: events.AgentCallFinished) -> None:
        lane = [call for call in self._open_calls if call.branch == event.branch]
        same = [call for call in lane if call.agent == label_of(event)]
        if self._step and (call := next(iter(same or lane), None)):
            call.status, call.usage, call.agent = event.status, event.usage, label_of(event)
            call.transcript, call.is_unpriced = event.transcript, is_unpriced(event)
            self._add_up(self._step)

    def _add_up(self, step: Step) -> None:
        step.cost_usd = Usage.total([call.usage for call in step.calls]).cost_usd
        step.unpriced_calls = sum(call.is_unpriced for call in step.calls)

    @property
    def _open_calls(self) -> list[Call]:
        return [call for call in self._step.calls if call.status == "running"] if self._step else []


def _label(step: str) -> str:
    return step.removeprefix("__")
