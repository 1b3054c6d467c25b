"""What runs next: pure functions of a step's result and of the attempt so far."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import assert_never

from pydantic import JsonValue

from devbot.core import limits
from devbot.core.errors import DevbotError
from devbot.core.events import Loopback, RunFinished, StepFinished
from devbot.core.history import History
from devbot.core.outcome import Ending, ResultName, Status
from devbot.core.text import one_line
from devbot.core.verdict import Finding, Verdict
from devbot.pipeline import results
from devbot.pipeline.definition import ASKED_PLAN, REPAIR, Pipeline
from devbot.pipeline.step import Gate, Step


@dataclass(frozen=True)
class Move:
    """What follows from one result."""

    result: ResultName
    agenda: tuple[str, ...]
    reason: str | None = None
    data: JsonValue = None
    warnings: tuple[str, ...] = ()
    loopback: Loopback | None = None
    ending: Ending | None = None
    note: str | None = None
    has_failed: bool = False
    is_unmet: bool = False


def agenda_of(history: History) -> tuple[str, ...]:
    """Return the steps still to run, the next one first."""
    return (history.attempt.last(StepFinished) or history.attempt_started).agenda


def pending_ending(history: History) -> Ending | None:
    """Return the ending that the last step called for, unless the run has had it already."""
    last = history.attempt.last(StepFinished)
    had = {each.status for each in history.since(StepFinished).all(RunFinished)}
    return last.ending if last and last.ending and last.ending.status not in had else None


def open_loopback(attempt: History) -> Loopback | None:
    """Return why the next step is running again, if it is."""
    stack: list[Loopback] = []
    for finished in attempt.all(StepFinished):
        if finished.result not in ("retry", "wait"):
            stack = [each for each in stack if each.until != finished.step]
        stack += [finished.loopback] if finished.loopback else []
    return stack[-1] if stack else None


def due_again(
    pipeline: Pipeline, attempt: History, tree: str, holds: Callable[[Step], bool]
) -> str | None:
    """Return the first step that must run again before `tree` is published. People come last.

    Its result is for another tree, or it was skipped and its `when` holds now.
    """
    latest = {finished.step: finished for finished in attempt.all(StepFinished)}
    steps = map(pipeline.step, pipeline.after_implement)
    for step in sorted(steps, key=lambda step: step.name == "approve"):
        last = latest.get(step.id)
        is_stale = step.judges_tree and not (last and last.judged == tree)
        if is_stale or (last and last.is_unmet and holds(step)):
            return step.id
    return None


def standing_verdict(step: Step, attempt: History) -> results.Fail | None:
    """Return a gate's last failure, if the repair that followed it changed nothing."""
    match attempt.all(StepFinished)[-2:]:
        case [
            StepFinished(result="fail", loopback=Loopback(feedback=Verdict() as verdict)) as failed,
            repair,
        ]:
            if failed.step == step.id and failed.snapshot == repair.snapshot:
                return results.Fail(verdict, failed.data, note=failed.note)
    return None


def advance(pipeline: Pipeline, history: History, result: results.Result) -> Move:
    """Work out what follows the result of the step at the head of the agenda."""
    agenda, attempt = agenda_of(history), history.attempt
    step, rest = pipeline.step(agenda[0]), agenda[1:]

    match result:
        case results.Continue() if not rest:
            return _end("continue", "delivered", None, agenda)
        case results.Continue() if history.options.plan_only and step.name in ("plan", ASKED_PLAN):
            return Move("continue", rest, data=result.data, ending=Ending(status="planned"))
        case results.Continue():
            return Move("continue", rest, data=result.data, note=result.note)
        case results.Warn():
            reason = result.reason
            return Move("warn", rest, reason, result.data, warnings=(reason,), note=result.note)
        case results.Skip():
            return Move("skipped", rest, result.reason)
        case results.Unmet():
            return Move("skipped", rest, result.reason, is_unmet=True)
        case results.Halt():
            status: Status = "stopped" if result.kind == "stop" else result.kind
            return _end("halt", status, result.reason, agenda, result.data)
        case results.Wait():
            ending = Ending(status="waiting", reason=result.reason, approval=result.approval)
            return Move("wait", agenda, result.reason, ending=ending)
        case results.Retry():
            last = attempt.last(StepFinished)
            if last and last.result == "retry":
                return _end("halt", "incomplete", result.reason, agenda)
            return Move("retry", agenda, result.reason)
        case results.Repeat():
            return _repeat(pipeline, step, result, agenda, attempt)
        case results.Fail():
            move = _fail(step, result, agenda, attempt)
            return replace(move, data=result.data, note=result.note, has_failed=True)
        case results.Recheck():
            return _recheck(pipeline, result, agenda, attempt)
        case _:
            assert_never(result)


def _repeat(
    pipeline: Pipeline, step: Step, repeat: results.Repeat, agenda: tuple[str, ...], past: History
) -> Move:
    ids = pipeline.ids
    earlier = ids[1 : ids.index(step.id)]
    if repeat.from_step not in earlier:
        raise DevbotError(
            f"Step '{step.id}' asked to repeat from '{repeat.from_step}', which is not earlier.",
            f"Name one of: {', '.join(earlier)}.",
        )
    if type(repeat.max_repeats) is not int or repeat.max_repeats < 1:
        raise DevbotError(
            f"Step '{step.id}' gave {repeat.max_repeats!r} as max_repeats.", "Give 1 or more."
        )
    if _times(past, step.id, "repeat") >= repeat.max_repeats:
        reason = f"Task step '{step.id}' exceeded its repeat limit ({repeat.max_repeats})"
        return _end("halt", "incomplete", reason, agenda)

    again = ids[ids.index(repeat.from_step) :]
    if pipeline.step(repeat.from_step).name == "verify":
        again = (_next_repair(past), *again)
    feedback = _verdict_of(repeat.feedback) if isinstance(repeat.feedback, str) else repeat.feedback
    loopback = Loopback(reason=repeat.reason, feedback=feedback, until=step.id)
    return Move("repeat", again, repeat.reason, loopback=loopback)


def _fail(gate: Step, fail: results.Fail, agenda: tuple[str, ...], past: History) -> Move:
    if not isinstance(gate, Gate):
        raise DevbotError(
            f"Step '{gate.id}' returned Fail, and is not a gate.", "Extend Gate, or return Halt."
        )
    verdict = fail.verdict
    if isinstance(verdict, str):
        verdict = _verdict_of(verdict)
        details = verdict.items[0].issue
        warnings = [f"{gate.id} failed: {one_line(details, 500)}"]
    else:
        details = verdict.markdown
        warnings = [f"{gate.id}: {item}" for item in verdict.items] or [f"{gate.id} failed."]

    repairs = _times(past, gate.id, "fail")
    if gate.on_fail == "warn":
        return Move("warn", agenda[1:], details, warnings=tuple(warnings))
    if gate.on_fail == "halt":
        return _end("halt", "incomplete", f"'{gate.id}' failed.\n\n{details}", agenda)
    if repairs >= gate.max_iterations:
        reason = f"Task step '{gate.id}' exceeded its repeat limit ({gate.max_iterations})"
        return _end("halt", "incomplete", f"{reason}\n\n{details}", agenda)

    repair, reason = _next_repair(past), f"'{gate.id}' failed."
    reason += " The last repair changed nothing." if standing_verdict(gate, past) else ""
    stronger = gate.escalate_to if repairs + 1 == gate.max_iterations else None
    loopback = Loopback(reason=reason, feedback=verdict, until=repair, **dict(stronger or {}))
    return Move("fail", (repair, *agenda), details, loopback=loopback)


def _verdict_of(text: str) -> Verdict:
    finding = Finding(priority="high", issue=text.strip() or "No reason was given.")
    return Verdict(approved=False, items=(finding,))


def _recheck(
    pipeline: Pipeline, recheck: results.Recheck, agenda: tuple[str, ...], past: History
) -> Move:
    if recheck.gate:
        # A gate turns stale only when the work changes, and all that changes it is counted, but
        # for a gate's own edits. Those would go round for ever.
        gates = {gate.id for gate in pipeline.gates}
        meddled = [
            each.step
            for before, each in pairwise(past.all(StepFinished))
            if each.step in gates and each.snapshot.tree != before.snapshot.tree
        ]
        if meddlers := [step for step in meddled if meddled.count(step) > limits.GATE_EDITS]:
            reason = f"The gate '{meddlers[0]}' keeps changing the work that it judges."
            return _end("halt", "incomplete", reason, agenda)
        return Move("recheck", (recheck.gate, *agenda), f"'{recheck.gate}' saw an earlier tree.")

    laps = [each for each in past.all(StepFinished) if each.result == "recheck" and not each.reason]
    if len(laps) >= limits.FINALIZE_LAPS:
        reason = f"The branch changed {limits.FINALIZE_LAPS} times while it was being published."
        return _end("halt", "incomplete", reason, agenda)
    return Move("recheck", agenda)


def _end(
    result: ResultName,
    status: Status,
    reason: str | None,
    agenda: tuple[str, ...],
    data: JsonValue = None,
) -> Move:
    # The step stays on the agenda: it runs again after an answer, or to publish later.
    return Move(result, agenda, reason, data, ending=Ending(status=status, reason=reason))


def _times(past: History, step: str, result: ResultName) -> int:
    return sum(each.step == step and each.result == result for each in past.all(StepFinished))


def _next_repair(past: History) -> str:
    repairs = {each.step for each in past.all(StepFinished) if each.step.startswith(REPAIR)}
    return f"{REPAIR}-{len(repairs) + 1}"
