"""Every fact about a run. They are stored for good: add fields with defaults, and remove none."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import Field, JsonValue

from devbot.core.actions import ActionKind
from devbot.core.agent import Deed, Purpose, Usage
from devbot.core.artifact import Artifact
from devbot.core.follow_up import FollowUp
from devbot.core.options import RunOptions
from devbot.core.outcome import Ending, ResultName, Status
from devbot.core.plan import Subtask
from devbot.core.value import Value
from devbot.core.verdict import Verdict
from devbot.core.work import Snapshot


class Event(Value):
    """What all events have. The journal fills these in."""

    type: str
    """Which event it is."""
    version: int = 1
    """Of this type's fields. Adding one does not change it."""
    run_id: str = ""
    """The run."""
    seq: int = 0
    """Its place in the run's journal, from 1."""
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    """When it was stored, in UTC."""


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


class SetupStarted(Event):
    """The `setup` command began."""

    type: Literal["setup.started"] = "setup.started"


class WorkAdopted(Event):
    """The files became the point to go on from: after set-up, or with a person's edits."""

    type: Literal["work.adopted"] = "work.adopted"
    snapshot: Snapshot


class WorkRewound(Event):
    """A resumed run put the files back to where its unfinished step found them."""

    type: Literal["work.rewound"] = "work.rewound"
    found: Snapshot


class WorkSaved(Event):
    """A snapshot's git objects were stored, so that the worktree can be made again."""

    type: Literal["work.saved"] = "work.saved"
    snapshot: Snapshot
    pack: str
    diff: str | None = None
    """The digest of its gzipped diff against the base, which is cut at 2 MiB."""


class StepStarted(Event):
    """A step began."""

    type: Literal["step.started"] = "step.started"
    step: str
    gate: bool = False


class Loopback(Value):
    """Why steps are running again."""

    reason: str | None
    feedback: Verdict | None
    until: str
    """The last step that sees it."""
    agent: str | None = None
    """For a repair that is escalated, who makes it."""
    model: str | None = None


class StepFinished(Event):
    """A step gave its result."""

    type: Literal["step.finished"] = "step.finished"
    step: str
    result: ResultName
    reason: str | None = None
    data: JsonValue = None
    note: str | None = None
    """A gate's few words for the evidence table."""
    has_failed: bool = False
    """Whether a gate failed, whatever its `onFail` made of that."""
    is_unmet: bool = False
    """Whether it was skipped because of its `when`."""
    judged: str | None = None
    """For a gate that passed or only warned, the tree that it saw."""
    snapshot: Snapshot
    agenda: tuple[str, ...]
    """The steps still to run."""
    loopback: Loopback | None = None
    ending: Ending | None = None


class StepAborted(Event):
    """A step was cut short by an error, a usage limit or a signal. It will be resumed."""

    type: Literal["step.aborted"] = "step.aborted"
    step: str
    cause: Literal["error", "limit", "signal"] = "error"


class AgentCallStarted(Event):
    """An agent was called."""

    type: Literal["agent.started"] = "agent.started"
    step: str
    purpose: Purpose
    agent: str
    model: str | None
    read_only: bool
    transcript: str
    """A file in the output directory."""
    branch: str | None = None
    """Names the lane, where a step makes several calls at once."""
    budget_usd: float | None = None
    """The part of the run's budget that the call was given."""
    budget_tokens: int | None = None


class AgentActed(Event):
    """An agent told of a change that it was about to make, or was refused."""

    type: Literal["agent.acted"] = "agent.acted"
    step: str
    deed: Deed


class AgentCallFinished(Event):
    """An agent call ended."""

    type: Literal["agent.finished"] = "agent.finished"
    step: str
    purpose: Purpose
    agent: str
    model: str | None
    status: Literal["ok", "failed", "limited", "interrupted"]
    text: str = ""
    usage: Usage = Usage()
    snapshot: Snapshot | None = None
    """What an editing call left."""
    transcript: str | None = None
    """The digest of the stored transcript, which keeps its start and its end."""
    ignored: tuple[str, ...] = ()
    """In a pipeline with gates, the git-ignored paths that an editing call wrote."""
    branch: str | None = None
    """As its `agent.started` has it."""


class Planned(Event):
    """A plan was written, and its reviewers have approved it, if it has any."""

    type: Literal["plan.made"] = "plan.made"
    text: str
    subtasks: tuple[Subtask, ...] = ()
    ticket: str
    """The fingerprint of the ticket that it is for."""


class LaneFinished(Event):
    """A candidate or a subtask was done, in a worktree of its own."""

    type: Literal["lane.finished"] = "lane.finished"
    step: str
    branch: str
    """The lane's name."""
    key: str
    """Stands for what it was asked to do."""
    start: str
    """The tree that it began with."""
    snapshot: Snapshot
    summary: str
    failed_checks: tuple[str, ...] = ()


class LaneMerged(Event):
    """A subtask's work was merged in. With conflicts, another follows once they are resolved."""

    type: Literal["lane.merged"] = "lane.merged"
    step: str
    branch: str
    snapshot: Snapshot
    sides: tuple[str, ...]
    """The trees that were merged."""
    conflicts: tuple[str, ...] = ()


class AgentFellBack(Event):
    """An agent was at its usage limit, and the next took over."""

    type: Literal["agent.fallback"] = "agent.fallback"
    limited: str
    successor: str


class Warned(Event):
    """Something that a reviewer should know."""

    type: Literal["run.warned"] = "run.warned"
    text: str
    step: str | None = None
    until_reported: bool = False
    """It holds only until the outcome reaches the ticket."""


class ArtifactAdded(Event):
    """A step kept a file."""

    type: Literal["artifact.added"] = "artifact.added"
    artifact: Artifact


class ArtifactUploaded(Event):
    """An artifact was put where reviewers can see it."""

    type: Literal["artifact.uploaded"] = "artifact.uploaded"
    artifact_id: str
    url: str


class ActionVetoed(Event):
    """A plugin forbade an action."""

    type: Literal["policy.vetoed"] = "policy.vetoed"
    action: ActionKind
    reason: str


class PolicyDecided(Event):
    """A rule of the fleet's policy was applied."""

    type: Literal["policy.decided"] = "policy.decided"
    rule: Literal["require_steps", "untrusted_authors"]
    decision: Literal["allowed", "warned", "blocked"]
    reason: str


class SandboxChosen(Event):
    """A process found how agent-written code can be confined on its host."""

    type: Literal["sandbox.chosen"] = "sandbox.chosen"
    sandbox: Literal["bwrap", "none"]


class StatusSet(Event):
    """The gates' result was put on a commit."""

    type: Literal["commit.status"] = "commit.status"
    commit: str
    state: Literal["success", "failure"]
    description: str


class SummarySet(Event):
    """The summary is no longer one call's answer: it is made from several, or held a secret."""

    type: Literal["summary.set"] = "summary.set"
    text: str


class PrePushPassed(Event):
    """The pre-push hook accepted a commit."""

    type: Literal["hook.passed"] = "hook.passed"
    commit: str


class BranchWritten(Event):
    """The work reached its branch."""

    type: Literal["branch.written"] = "branch.written"
    branch: str
    commit: str
    pushed: bool
    """False for a local branch."""


class PullRequestPublished(Event):
    """The pull request was opened, or found open and brought up to date."""

    type: Literal["pull_request.published"] = "pull_request.published"
    number: int
    url: str


class PullRequestEnded(Event):
    """One of the task's pull requests was found merged or closed, and that was dealt with."""

    type: Literal["pull_request.ended"] = "pull_request.ended"
    number: int
    state: Literal["merged", "closed"]


class CheckRerun(Event):
    """The forge was asked to run a failed check again."""

    type: Literal["check.rerun"] = "check.rerun"
    commit: str
    name: str
    check_id: str
    is_granted: bool


class CommentWritten(Event):
    """A comment was posted or edited."""

    type: Literal["comment.written"] = "comment.written"
    on: Literal["ticket", "pull_request"]
    topic: str
    comment_id: str


class TicketMoved(Event):
    """The ticket's status was set."""

    type: Literal["ticket.moved"] = "ticket.moved"
    status: str


class TicketSeen(Event):
    """The ticket was found in a status that a person had given it."""

    type: Literal["ticket.seen"] = "ticket.seen"
    status: str | None


class TicketLinked(Event):
    """The pull request was linked on the ticket."""

    type: Literal["ticket.linked"] = "ticket.linked"
    url: str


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


EVENT_TYPES: dict[str, type[Event]] = {
    kind.model_fields["type"].default: kind for kind in Event.__subclasses__()
}
