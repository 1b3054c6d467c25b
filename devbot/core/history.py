"""Questions about a run, answered from its events alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from devbot.core.agent import Usage
from devbot.core.events import (
    AgentCallFinished,
    AgentCallStarted,
    AttemptStarted,
    BranchWritten,
    Decided,
    Event,
    OutcomeReported,
    PolicyDecided,
    PullRequestPublished,
    RetryAsked,
    RunFinished,
    RunResumed,
    RunStarted,
    StepAborted,
    StepFinished,
    StepStarted,
    SummarySet,
    TaskFetched,
    TicketMoved,
    TicketSeen,
    Warned,
    WorkAdopted,
)
from devbot.core.follow_up import FollowUp
from devbot.core.options import RunOptions
from devbot.core.outcome import Outcome, RunUsage, StepRecord
from devbot.core.tracker import same_status
from devbot.core.work import Snapshot

E = TypeVar("E", bound=Event)

CLARITY = "clarity"


@dataclass(frozen=True)
class History:
    """A run's events in order, or a stretch of them."""

    events: Sequence[Event]

    def all(self, kind: type[E]) -> list[E]:
        """Return the events of one kind."""
        return [event for event in self.events if isinstance(event, kind)]

    def last(self, kind: type[E]) -> E | None:
        """Return the latest event of one kind."""
        return next((event for event in reversed(self.events) if isinstance(event, kind)), None)

    def since(self, *kinds: type[Event]) -> "History":
        """Return what follows the latest event of any of `kinds`."""
        marks = [place for place, event in enumerate(self.events, 1) if isinstance(event, kinds)]
        return History(self.events[max(marks, default=0) :])

    @property
    def started(self) -> RunStarted:
        """The first event."""
        return next(event for event in self.events if isinstance(event, RunStarted))

    @property
    def follow_up(self) -> FollowUp | None:
        """What the run does for an open pull request, unless it is the ticket's own."""
        return self.started.follow_up

    @property
    def fetched(self) -> TaskFetched:
        """The ticket as it was last read."""
        return self.all(TaskFetched)[-1]

    @property
    def attempt_started(self) -> AttemptStarted:
        """How the current attempt began."""
        return self.all(AttemptStarted)[-1]

    @property
    def attempt(self) -> "History":
        """The current attempt, over which counters and the budget run."""
        return self.since(AttemptStarted)

    @property
    def options(self) -> RunOptions:
        """The flags that were last given."""
        return (self.attempt.last(RunResumed) or self.attempt_started).options

    @property
    def home(self) -> str | None:
        """Stands for the devbot home in which the run last worked."""
        return (self.attempt.last(RunResumed) or self.attempt_started).home

    @property
    def known_status(self) -> TaskFetched | TicketMoved | TicketSeen:
        """The latest event that tells the ticket's status."""
        kinds = (TaskFetched, TicketMoved, TicketSeen)
        return next(event for event in reversed(self.events) if isinstance(event, kinds))

    def has_moved_to(self, status: str | None) -> bool:
        """Say whether devbot's own move there is the last that is known of the ticket's status."""
        known = self.known_status
        return isinstance(known, TicketMoved) and same_status(known.status, status)

    @property
    def finished(self) -> RunFinished | None:
        """The outcome, unless the run is going on or its process was killed."""
        return self.since(AttemptStarted, RunResumed).last(RunFinished)

    @property
    def awaited_approval(self) -> str | None:
        """Stands for what a person has yet to approve or reject, if anything."""
        is_decided = self.since(RunFinished).last(Decided) is not None
        return self.finished.approval if self.finished and not is_decided else None

    @property
    def is_retry_asked(self) -> bool:
        """Whether a person has asked for a new attempt that has yet to begin."""
        return self.since(AttemptStarted, RunResumed, RunFinished).last(RetryAsked) is not None

    @property
    def refusal(self) -> str | None:
        """Why the fleet's policy stopped the run, if it did."""
        rulings = self.since(AttemptStarted, RunResumed).all(PolicyDecided)
        is_blocked = any(each.decision == "blocked" for each in rulings)
        return self.finished.reason if self.finished and is_blocked else None

    @property
    def reported(self) -> bool:
        """Whether the ticket has been told of the latest outcome."""
        return self.since(RunFinished).last(OutcomeReported) is not None

    @property
    def has_edited(self) -> bool:
        """Whether an editing call has begun."""
        return any(not call.read_only for call in self.all(AgentCallStarted))

    @property
    def checkpoint(self) -> Snapshot | None:
        """The work as the current step found it."""
        for event in reversed(self.events):
            if isinstance(event, StepFinished | WorkAdopted):
                return event.snapshot
        return None

    @property
    def unfinished_step(self) -> "History":
        """What the current step has done so far, in this process and in earlier ones."""
        return self.since(StepFinished, WorkAdopted, AttemptStarted)

    @property
    def open_calls(self) -> list[AgentCallStarted]:
        """The calls that have not ended. Each lane has one at most."""
        latest = {
            event.branch: event
            for event in self.events
            if isinstance(event, AgentCallStarted | AgentCallFinished)
        }
        return [event for event in latest.values() if isinstance(event, AgentCallStarted)]

    @property
    def summary(self) -> str:
        """What the agent said of its work."""
        for event in reversed(self.events):
            match event:
                case AgentCallFinished(branch=str()):
                    continue
                case (
                    SummarySet()
                    | AgentCallFinished(purpose="implement" | "follow-up" | "conflict", status="ok")
                ):
                    return event.text
        return ""

    @property
    def warnings(self) -> list[str]:
        """The warnings that still hold. A gate that runs again takes its earlier ones back."""
        standing: list[Warned] = []
        for event in self.events:
            match event:
                case Warned():
                    standing.append(event)
                case AttemptStarted():
                    standing = [each for each in standing if each.lasting]
                case StepStarted(gate=True):
                    standing = [each for each in standing if each.step != event.step]
                case OutcomeReported():
                    standing = [each for each in standing if not each.until_reported]
        return list(dict.fromkeys(each.text for each in standing))

    @property
    def results(self) -> list[StepRecord]:
        """Each execution of a pipeline step. The clarity check and `finalize`'s laps are none."""
        records = [
            StepRecord(
                step=event.step,
                result=event.result if isinstance(event, StepFinished) else "error",
            )
            for event in self.events
            if isinstance(event, StepFinished | StepAborted)
        ]
        return [each for each in records if each.step != CLARITY and each.result != "recheck"]

    @property
    def usage(self) -> RunUsage:
        """What the agent calls cost."""
        total = Usage.total([call.usage for call in self.all(AgentCallFinished)])
        return RunUsage(agent_calls=len(self.all(AgentCallStarted)), **dict(total))

    @property
    def agents(self) -> list[str]:
        """The agents that answered, each with its model if that is known."""
        calls = [call for call in self.all(AgentCallFinished) if call.status == "ok"]
        labels = [f"{call.agent}:{call.model}" if call.model else call.agent for call in calls]
        return list(dict.fromkeys(labels))

    def seconds_worked(self, now: datetime) -> float:
        """Add up the time during which a process was at work."""
        seconds, is_working = 0.0, True
        for earlier, later in pairwise([*self.events, Event(type="now", at=now)]):
            if isinstance(earlier, RunResumed | AttemptStarted | RunFinished):
                is_working = not isinstance(earlier, RunFinished)
            # Nobody journals the moment at which a process is killed.
            if is_working and not isinstance(later, RunResumed | AttemptStarted):
                seconds += (later.at - earlier.at).total_seconds()
        return seconds

    def outcome(self, output_dir: Path) -> Outcome:
        """Sum the run up."""
        finished, origin, checkpoint = self.finished, self.started.origin, self.checkpoint
        pull_request = self.last(PullRequestPublished) or self.follow_up
        commit = checkpoint.head if checkpoint else None
        branch = self.last(BranchWritten) or origin
        return Outcome(
            run_id=self.started.run_id,
            task=self.started.task_key,
            status=finished.status if finished else None,
            reason=finished.reason if finished else None,
            branch=branch.branch if branch else None,
            commit=commit if origin and commit != origin.start_commit else None,
            pr_url=pull_request.url if pull_request else None,
            output_dir=str(output_dir),
            warnings=tuple(self.warnings),
            steps=tuple(self.results),
            usage=self.usage,
            needs_approval=self.awaited_approval is not None,
        )
