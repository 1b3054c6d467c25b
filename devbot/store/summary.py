"""A run in brief, as lists and charts need it: a pure function of its journal."""

from contextlib import suppress
from datetime import datetime
from pathlib import PurePath
from typing import Literal

from pydantic import ValidationError

from devbot.core import events
from devbot.core.history import History
from devbot.core.outcome import RunUsage, Status
from devbot.core.text import one_line
from devbot.core.value import Value
from devbot.core.verdict import Verdict
from devbot.store.spending import is_unpriced

RunState = Status | Literal["running", "killed", "unreadable"]
"""The journal cannot tell `killed` from `running`: only a look at the task's lock can."""

NO_AGENT = "none"
_KINDS_A_GATE = 3


class Catch(Value):
    """What one gate made of a run, over all of its attempts."""

    gate: str
    has_caught: bool
    """Whether it ever failed."""
    is_mended: bool
    """Whether it passed after that."""
    finding: str | None = None
    """The first thing that it objected to."""
    kinds: tuple[str, ...] = ()
    """The categories of its findings."""


class UsageLimit(Value):
    """An agent was found at its usage limit."""

    agent: str
    at: datetime
    until: datetime | None = None
    successor: str | None = None


class Summary(Value):
    """One run."""

    run_id: str
    task_id: str
    task: str
    title: str
    repo: str
    """Its name in the workspace, or else its checkout's."""
    agent: str = NO_AGENT
    """The one that last edited, or else the first that was called, with its model."""
    state: RunState
    reason: str | None = None
    step: str | None = None
    """The latest to begin."""
    needs_approval: bool = False
    is_direct: bool = False
    """It was run in a person's own checkout."""
    is_follow_up: bool = False
    """It answers a pull request's reviews, checks or conflicts."""
    is_continuation: bool = False
    """It works on a pull request that was open already."""
    started: datetime
    updated: datetime
    seconds: float = 0
    """Of work, up to `updated`."""
    ticket_created: datetime | None = None
    pr_url: str | None = None
    pr_number: int | None = None
    published: datetime | None = None
    usage: RunUsage = RunUsage()
    priced_calls: int = 0
    unpriced_calls: int = 0
    """Calls that reported no cost, which `usage` therefore leaves out."""
    gates: tuple[Catch, ...] = ()
    limits: tuple[UsageLimit, ...] = ()


def summarise(run: History) -> Summary:
    """Sum a run up."""
    started, finished, last = run.started, run.finished, run.events[-1]
    fetched, step = run.last(events.TaskFetched), run.last(events.StepStarted)
    published = next(iter(run.all(events.PullRequestPublished)), None)
    pull, calls = run.follow_up or published, run.all(events.AgentCallFinished)
    priced = sum(call.usage.cost_usd is not None for call in calls)
    repo = started.assignment.repo if started.assignment else PurePath(started.repository).name
    return Summary(
        run_id=started.run_id,
        task_id=started.task_id,
        task=one_line(started.task_key),
        title=one_line(fetched.title, 300) if fetched else "",
        repo=one_line(repo, 100) or "/",
        agent=_agent_of(run),
        state=finished.status if finished else "running",
        reason=one_line(finished.reason, 400) if finished and finished.reason else None,
        step=step.step if step else None,
        needs_approval=run.awaited_approval is not None,
        is_direct=started.assignment is None,
        is_follow_up=run.follow_up is not None,
        is_continuation=started.origin is not None and started.origin.is_continued,
        started=started.at,
        updated=last.at,
        seconds=run.seconds_worked(last.at),
        ticket_created=fetched.created if fetched else None,
        pr_url=pull.url if pull else None,
        pr_number=pull.number if pull else None,
        published=published.at if published and not run.follow_up else None,
        usage=run.usage,
        priced_calls=priced,
        unpriced_calls=sum(map(is_unpriced, calls)),
        gates=_catches(run),
        limits=_limits(run),
    )


def label_of(call: events.AgentCallStarted | events.AgentCallFinished) -> str:
    """Name a call's agent as `--agent` would."""
    return one_line(f"{call.agent}:{call.model}" if call.model else call.agent, 100)


def _agent_of(run: History) -> str:
    answered = [call for call in run.all(events.AgentCallFinished) if call.status != "limited"]
    edited = [call for call in reversed(answered) if call.snapshot]
    calls: list[events.AgentCallStarted | events.AgentCallFinished] = [*edited, *answered]
    calls += run.all(events.AgentCallStarted)
    return label_of(calls[0]) if calls else NO_AGENT


def _catches(run: History) -> tuple[Catch, ...]:
    results: dict[str, list[events.StepFinished]] = {
        each.step: [] for each in run.all(events.StepStarted) if each.gate
    }
    for finished in run.all(events.StepFinished):
        if finished.step in results and finished.result not in ("skipped", "retry", "wait"):
            results[finished.step].append(finished)
    return tuple(_catch(gate, each) for gate, each in results.items() if each)


def _catch(gate: str, results: list[events.StepFinished]) -> Catch:
    failures = [each for each in results if each.has_failed]
    findings = [item for each in failures if (found := _verdict(each)) for item in found.items]
    kinds = dict.fromkeys(one_line(item.category or "", 30).lower() for item in findings)
    first = findings[0].issue if findings else failures and failures[0].reason
    return Catch(
        gate=one_line(gate, 100),
        has_caught=bool(failures),
        is_mended=bool(failures) and not results[-1].has_failed and results[-1].judged is not None,
        finding=one_line(first) if first else None,
        kinds=tuple(filter(None, kinds))[:_KINDS_A_GATE],
    )


def _verdict(failure: events.StepFinished) -> Verdict | None:
    if failure.loopback and failure.loopback.feedback:
        return failure.loopback.feedback
    with suppress(ValidationError):
        return Verdict.model_validate(failure.data)
    return None


def _limits(run: History) -> tuple[UsageLimit, ...]:
    met: dict[str, UsageLimit] = {}
    for event in run.events:
        match event:
            case events.AgentCallFinished(status="limited"):
                met[label_of(event)] = UsageLimit(agent=label_of(event), at=event.at)
            case events.AgentFellBack() if event.limited in met:
                change = {"successor": event.successor}
                met[event.limited] = met[event.limited].model_copy(update=change)
            case events.RunFinished(status="deferred"):
                met = {k: it.model_copy(update={"until": event.resets_at}) for k, it in met.items()}
    return tuple(met.values())
