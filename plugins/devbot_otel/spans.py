"""A run's spans, as a pure function of its journal. No text of a ticket or an agent is in them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import pairwise
from typing import TypeVar

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags

from devbot.api import Event, History, events

E = TypeVar("E", bound=Event)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CUT_SHORT = "cut_short"


@dataclass(frozen=True)
class _Span:
    name: str
    stretch: History
    """The events from the span's start to its end."""
    parent: Event | None
    """The event with which the parent span starts."""
    error: str | None
    attributes: Mapping[str, str | float | None]
    kind: SpanKind = SpanKind.INTERNAL


def new_spans(history: History, resource: Resource) -> list[ReadableSpan]:
    """Return the spans since the outcome before the latest: a killed process's too, none twice."""
    earlier = history.all(events.RunFinished)[:-1]
    unsent = History([each for each in history.events if not earlier or each.seq > earlier[-1].seq])
    sittings = _stretches(unsent, (events.AttemptStarted, events.RunResumed), (events.RunFinished,))
    return [
        _for_export(span, history.started, resource)
        for _, sitting in sittings
        for span in _of_sitting(sitting, history)
    ]


def _of_sitting(sitting: History, run: History) -> Iterator[_Span]:
    """Yield the spans of one process's work on a run."""
    first, root = sitting.events[0], run.all(events.AttemptStarted)[0]
    finished = sitting.last(events.RunFinished)
    pull_request = sitting.last(events.PullRequestPublished)
    status = finished.status if finished else _CUT_SHORT
    yield _Span(
        "run",
        sitting,
        # A span that has been sent cannot be made longer, so a run that goes on gets a child.
        parent=None if first.seq == root.seq else root,
        error=status if status in ("failed", _CUT_SHORT) else None,
        attributes={
            "devbot.run.status": status,
            "devbot.tracker": run.started.tracker,
            "devbot.branch": run.started.origin.branch if run.started.origin else None,
            "devbot.pull_request.url": pull_request.url if pull_request else None,
            # Totals have names of their own, so that a sum over a trace counts each call once.
            **{f"devbot.run.{name}": figure for name, figure in sitting.usage},
        },
    )

    ends = (events.StepFinished, events.StepAborted)
    for started, step in _stretches(sitting, (events.StepStarted,), ends):
        yield _of_step(started, step, parent=first)
        # Calls overlap where a step has several lanes, and follow each other within one.
        for branch in dict.fromkeys(each.branch for each in step.all(events.AgentCallStarted)):
            lane = History([e for e in step.events if getattr(e, "branch", branch) == branch])
            calls = _stretches(lane, (events.AgentCallStarted,), (events.AgentCallFinished,))
            yield from (_of_call(asked, call, parent=started) for asked, call in calls)


def _of_step(started: events.StepStarted, step: History, parent: Event) -> _Span:
    finished = step.last(events.StepFinished)
    without_result = "error" if step.last(events.StepAborted) else _CUT_SHORT
    result = finished.result if finished else without_result
    return _Span(
        f"step {started.step}",
        step,
        parent,
        # A gate that fails has done its job.
        error=result if result in ("retry", "error", _CUT_SHORT) else None,
        attributes={
            "devbot.step.id": started.step,
            "devbot.step.gate": started.gate,
            "devbot.step.result": result,
        },
    )


def _of_call(started: events.AgentCallStarted, call: History, parent: Event) -> _Span:
    finished, usage = call.last(events.AgentCallFinished), call.usage
    status = finished.status if finished else _CUT_SHORT
    return _Span(
        f"invoke_agent {started.agent}",
        call,
        parent,
        error=None if status == "ok" else status,
        attributes={
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": started.agent,
            "gen_ai.request.model": started.model,
            "gen_ai.response.model": finished.model if finished else None,
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "devbot.agent.cost_usd": usage.cost_usd,
            "devbot.agent.purpose": started.purpose,
            "devbot.agent.lane": started.branch,
            "devbot.agent.read_only": started.read_only,
        },
        kind=SpanKind.CLIENT,
    )


def _stretches(
    history: History, starts: tuple[type[E], ...], ends: tuple[type[Event], ...]
) -> Iterator[tuple[E, History]]:
    """Yield each start with the events up to its end, or without one up to the next start."""
    every = history.events
    found = {place: event for place, event in enumerate(every) if isinstance(event, starts)}
    for here, following in pairwise([*found, len(every)]):
        endings = (place + 1 for place in range(here, following) if isinstance(every[place], ends))
        yield found[here], History(every[here : next(endings, following)])


def _for_export(span: _Span, run: events.RunStarted, resource: Resource) -> ReadableSpan:
    """Build the span whole. A tracer would draw random ids, and read the process's environment."""
    first, last = span.stretch.events[0], span.stretch.events[-1]
    attributes = {
        "devbot.run.id": run.run_id,
        "devbot.task.key": run.task_key,
        "error.type": span.error,
        **span.attributes,
    }
    return ReadableSpan(
        name=span.name,
        context=_context(run, first),
        parent=_context(run, span.parent) if span.parent else None,
        resource=resource,
        attributes={name: value for name, value in attributes.items() if value is not None},
        kind=span.kind,
        status=Status(StatusCode.ERROR if span.error else StatusCode.UNSET),
        start_time=_nanoseconds(first.at),
        end_time=_nanoseconds(max(first.at, last.at)),
        instrumentation_scope=InstrumentationScope("devbot_otel"),
    )


def _context(run: events.RunStarted, start: Event) -> SpanContext:
    """Derive the ids from the journal, so that every process arrives at the same ones."""
    trace = f"{run.task_id}/{run.run_id}"
    return SpanContext(
        trace_id=int.from_bytes(sha256(trace.encode()).digest()[:16]),
        span_id=int.from_bytes(sha256(f"{trace}/{start.seq}".encode()).digest()[:8]),
        is_remote=False,
        trace_flags=TraceFlags(TraceFlags.SAMPLED),
    )


def _nanoseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1) * 1000
