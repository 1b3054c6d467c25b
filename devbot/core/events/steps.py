"""Steps, and what they do to the work."""

from typing import Literal

from pydantic import JsonValue

from devbot.core.artifact import Artifact
from devbot.core.events.event import Event
from devbot.core.outcome import Ending, ResultName
from devbot.core.plan import Subtask
from devbot.core.value import Value
from devbot.core.verdict import Verdict
from devbot.core.work import Snapshot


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
    branch: str | None = None
    """The lane that made it, in a worktree of its own."""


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


class SummarySet(Event):
    """The summary is no longer one call's answer: it is made from several, or held a secret."""

    type: Literal["summary.set"] = "summary.set"
    text: str


class PrePushPassed(Event):
    """The pre-push hook accepted a commit."""

    type: Literal["hook.passed"] = "hook.passed"
    commit: str


class ArtifactAdded(Event):
    """A step kept a file."""

    type: Literal["artifact.added"] = "artifact.added"
    artifact: Artifact
