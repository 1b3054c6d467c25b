"""A run's beginning and end, and what people and policy have to say to it."""

from datetime import datetime
from typing import Literal

from devbot.core.actions import ActionKind
from devbot.core.events.event import Event
from devbot.core.follow_up import FollowUp
from devbot.core.options import RunOptions
from devbot.core.outcome import Status
from devbot.core.value import Value
from devbot.core.work import Snapshot


class Origin(Value):
    """Where a run's branch begins."""

    base: str
    base_commit: str
    branch: str
    start_commit: str
    """The base commit, or the head of the open pull request that the run continues."""

    @property
    def is_continued(self) -> bool:
        """Whether the run continues an open pull request."""
        return self.start_commit != self.base_commit


class Assignment(Value):
    """Where in a workspace a run belongs."""

    workspace: str
    """The file, on the host where the run began."""
    repo: str
    source: str | None


class RunStarted(Event):
    """A run began."""

    type: Literal["run.started"] = "run.started"
    task_id: str
    """Stands for the ticket in this checkout."""
    ticket_id: str
    """Stands for the ticket on any machine."""
    task_key: str
    reference: str
    tracker: str
    repository: str
    """The checkout, with `--no-git` the folder, or a workspace repository's remote."""
    origin: Origin | None
    topic: str
    """Names the run's comment on the ticket."""
    assignment: Assignment | None = None
    follow_up: FollowUp | None = None
    """What it does for an open pull request, if it is not the ticket's own run."""


class AttemptStarted(Event):
    """The configuration was frozen and the counters set to zero: at the start, or for a retry."""

    type: Literal["attempt.started"] = "attempt.started"
    options: RunOptions
    configuration: str
    """The stored archive's digest."""
    layer: str
    """Which layer gave the pipeline."""
    agenda: tuple[str, ...]
    gates: tuple[str, ...] = ()
    """The steps that judge the work."""
    briefing: str | None = None
    """Why the last attempt stopped and what is new, for the agent."""
    home: str | None = None
    """Stands for the devbot home that has the worktree."""


class RunResumed(Event):
    """A new process took the run up."""

    type: Literal["run.resumed"] = "run.resumed"
    options: RunOptions
    home: str | None = None
    """Stands for the devbot home that has the worktree."""


class TaskFetched(Event):
    """The ticket was read, and this is what the agent gets."""

    type: Literal["task.fetched"] = "task.fetched"
    title: str
    url: str | None
    status: str | None
    fingerprint: str
    task: str
    """The stored ticket's digest."""
    created: datetime | None = None
    """When the ticket was written, if its tracker says."""


class Answered(Event):
    """A person answered with `devbot runs answer`, or on a pull request."""

    type: Literal["run.answered"] = "run.answered"
    questions: str
    text: str
    remarks: tuple[str, ...] = ()
    """The ids of the pull request's remarks that hold it."""


class Decided(Event):
    """A person approved or rejected what a run was waiting on."""

    type: Literal["run.decided"] = "run.decided"
    subject: str
    """Stands for what they were shown."""
    approved: bool
    by: str
    comment: str = ""
    comment_id: str | None = None
    """The comment in which they said so, which is then no part of the ticket."""


class RetryAsked(Event):
    """A person asked for a new attempt, which the next process to take the run up makes."""

    type: Literal["run.retry_asked"] = "run.retry_asked"
    by: str


class PolicyDecided(Event):
    """A rule of the fleet's policy was applied."""

    type: Literal["policy.decided"] = "policy.decided"
    rule: Literal["require_steps", "untrusted_authors"]
    decision: Literal["allowed", "warned", "blocked"]
    reason: str


class ActionVetoed(Event):
    """A plugin forbade an action."""

    type: Literal["policy.vetoed"] = "policy.vetoed"
    action: ActionKind
    reason: str


class SandboxChosen(Event):
    """A process found how agent-written code can be confined on its host."""

    type: Literal["sandbox.chosen"] = "sandbox.chosen"
    sandbox: Literal["bwrap", "none"]


class Warned(Event):
    """Something that a reviewer should know."""

    type: Literal["run.warned"] = "run.warned"
    text: str
    step: str | None = None
    until_reported: bool = False
    """It holds only until the outcome reaches the ticket."""
    lasting: bool = False
    """It outlasts a retry, which keeps the work and would not come upon its cause again."""


class RunFinished(Event):
    """The run reached an outcome. Some outcomes can be resumed."""

    type: Literal["run.finished"] = "run.finished"
    status: Status
    reason: str | None = None
    snapshot: Snapshot | None = None
    needs_person: bool = False
    """It failed in a way that trying again cannot mend."""
    resets_at: datetime | None = None
    """For `deferred`, when an agent is free again, if that is known."""
    approval: str | None = None
    """For a run that waits for an approval, what stands for the thing to approve."""


class OutcomeReported(Event):
    """The ticket has been told all that it will be told about the outcome."""

    type: Literal["run.reported"] = "run.reported"
