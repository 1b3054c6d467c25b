"""What each gate made of a run's work, read from the journal alone."""

from contextlib import suppress
from typing import Literal

from pydantic import ValidationError

from devbot.core.events import AgentCallStarted, StepFinished, StepStarted
from devbot.core.history import History
from devbot.core.text import one_line
from devbot.core.value import Value
from devbot.core.verdict import Criterion, Verdict

GateResult = Literal["passed", "warned", "failed", "waiting", "skipped", "not run"]

_RESULTS: dict[str, GateResult] = {
    "continue": "passed",
    "warn": "warned",
    "skipped": "skipped",
    "wait": "waiting",
    "fail": "failed",
    "halt": "failed",
    "repeat": "failed",
}


class GateRecord(Value):
    """One gate's row of the evidence."""

    step: str
    result: GateResult
    """Delivered work can have a gate that `failed`, if its `onFail` is `warn`."""
    note: str | None = None
    commit: str | None = None
    """The commit that holds the files that it saw."""
    repairs: int = 0
    judge: Literal["command", "model"] | None = None
    criteria: tuple[Criterion, ...] = ()


def evidence_of(history: History) -> list[GateRecord]:
    """Return the latest result of each gate of the current attempt, in the pipeline's order."""
    begun = [each.step for each in history.attempt.all(StepStarted) if each.gate]
    gates = dict.fromkeys([*history.attempt_started.gates, *begun])
    return [_record(gate, history) for gate in gates]


def _record(gate: str, history: History) -> GateRecord:
    attempt = history.attempt
    results = [e for e in attempt.all(StepFinished) if e.step == gate and e.result in _RESULTS]
    if not results:
        return GateRecord(step=gate, result="not run")
    last = results[-1]
    if last.result == "skipped":
        return GateRecord(step=gate, result="skipped", note=one_line(last.reason or "") or None)

    has_called = any(call.step == gate for call in attempt.all(AgentCallStarted))
    return GateRecord(
        step=gate,
        result="failed" if last.has_failed else _RESULTS[last.result],
        note=last.note,
        commit=_commit_holding(last.judged or last.snapshot.tree, history),
        repairs=sum(each.result in ("fail", "repeat") for each in results),
        judge="model" if has_called else "command",
        criteria=_criteria_in(last),
    )


def _commit_holding(tree: str, history: History) -> str | None:
    """A gate may run before `commit`, and a commit may be signed or folded after a gate."""
    origin = history.started.origin
    snapshots = [each.snapshot for each in history.attempt.all(StepFinished)]
    heads = [each.settled for each in snapshots if each.tree == tree]
    return heads[-1] if heads and origin and heads[-1] != origin.start_commit else None


def _criteria_in(finished: StepFinished) -> tuple[Criterion, ...]:
    with suppress(ValidationError):
        return Verdict.model_validate(finished.data).criteria
    return ()
