"""What devbot needs from a coding agent's adapter."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, Protocol, Self

from pydantic import field_validator

from devbot.core.value import Value

Purpose = Literal[
    "clarity",
    "implement",
    "repair",
    "hook-fix",
    "follow-up",
    "conflict",
    "verify",
    "review",
    "plan",
    "judge",
    "custom",
]


class Usage(Value):
    """What calls cost. A figure that the agent does not report is None, not 0."""

    input_tokens: int | None = None
    """Cached ones included."""
    output_tokens: int | None = None
    cost_usd: float | None = None

    @field_validator("input_tokens", "output_tokens", "cost_usd", mode="before")
    @classmethod
    def _countable(cls, figure: object) -> object:
        """Take nonsense as not reported: a NaN or a negative figure would lift a budget's cap."""
        return None if isinstance(figure, int | float) and not 0 <= figure < 2**63 else figure

    @classmethod
    def total(cls, usages: Sequence[Self]) -> Self:
        """Add up each figure over the calls that reported it."""
        reported = {
            name: [figure for usage in usages if (figure := getattr(usage, name)) is not None]
            for name in cls.model_fields
        }
        return cls(**{name: sum(figures) for name, figures in reported.items() if figures})


class AgentRequest(Value):
    """One call. The prompt is not here: it always arrives on the program's standard input."""

    purpose: Purpose
    read_only: bool
    task_key: str
    working_dir: Path
    inputs_dir: Path
    """A folder outside the worktree that the agent must be able to read: attachments, diffs."""
    model: str | None = None
    lane: str | None = None
    """Names the reviewer, candidate or subtask, where a step makes several calls at once."""
    max_turns: int | None = None
    budget_usd: float | None = None
    """What is left of the run's cap, for an agent that can stop itself there."""
    budget_tokens: int | None = None
    """The same, in input and output tokens."""
    state_dir: Path | None = None
    """A folder of this agent's own, kept across a run's calls and restarts on one host."""
    sandbox: Literal["bwrap", "none"] = "none"
    """What devbot confines the call with. With `none`, use the agent's own sandbox."""
    can_nest: bool = True
    """False where a sandbox of the agent's own could not start inside devbot's."""
    notes: tuple[str, ...] = ()
    """What agents have noted about the repository. A read-only call judges, so it gets none."""


class AgentState(Value):
    """An agent's files, which a sandbox shows to its own calls alone. Paths may start with `~/`."""

    folders: tuple[str, ...] = ()
    """Where it writes. Each call finds them empty, but for the paths below, and leaves nothing."""
    settings: tuple[str, ...] = ()
    """Read-only, since the user's next session would run any hook that was added to them."""
    login: tuple[str, ...] = ()
    """Writable for good, so that a token can be renewed. Name nothing that is ever run."""


class AgentReply(Value):
    """How a call ended."""

    status: Literal["ok", "failed", "limited"]
    text: str
    """The answer, or else the cause of the failure."""
    spent: Literal["usd", "tokens"] | None = None
    """For a failure, the budget of the request at which the agent stopped itself."""
    usage: Usage = Usage()
    model: str | None = None
    resets_at: datetime | None = None
    """When a usage limit ends, if the agent says."""
    warnings: tuple[str, ...] = ()
    """What the reviewer should know about how the call went."""
    notes: tuple[str, ...] = ()
    """New notes about the repository, for later calls. A read-only call's are dropped."""


class Deed(Value):
    """A change that an agent is about to make, or was refused."""

    tool: str
    subject: str
    """The command, the paths, or the arguments."""
    decision: Literal["allowed", "approved", "denied"]
    """`allowed` by the mode or a rule, or `approved` by a person."""
    reason: str | None = None
    """Why it was denied."""


@dataclass(frozen=True)
class AgentTool:
    """A tool for the built-in agent. It runs in the agent's process, inside the sandbox."""

    function: Callable[..., object]
    """Its name, docstring and typed parameters are what the model is told. It may be async."""
    read_only: bool = False
    """It changes nothing, so it needs no approval and is there in read-only calls too."""

    @property
    def name(self) -> str:
        """What the model calls it."""
        return self.function.__name__


class Exit(Value):
    """How a process ended, with the end of what it printed."""

    code: int
    """Negative for a signal."""
    stdout: str = ""
    stderr: str = ""
    timed_out: bool = False

    @property
    def ok(self) -> bool:
        """Whether it succeeded in time."""
        return self.code == 0 and not self.timed_out

    @property
    def output(self) -> str:
        """Both streams, standard output first."""
        return "\n".join(filter(None, [self.stdout.rstrip(), self.stderr.rstrip()]))


class AgentCall(Protocol):
    """One call in progress. The adapter describes and reads the process; devbot runs it."""

    @property
    def argv(self) -> Sequence[str]:
        """The program and its arguments."""

    @property
    def env(self) -> Mapping[str, str]:
        """Variables to add to the scrubbed environment."""

    @property
    def answered(self) -> bool:
        """Whether the final result has been read, so that a lingering program can be stopped."""

    def read(self, line: str) -> str | Deed | None:
        """Take one line of standard output, and say what the agent is doing if it tells.

        A `Deed` is journalled at once.
        """

    def reply(self, ended: Exit) -> AgentReply:
        """Judge the call, from the lines read and from how the process ended."""


class Quirks:
    """A base for an `AgentCall` whose program needs more than that. Override what it needs."""

    drops_piped_output = False
    """It can exit with output still unwritten to a pipe, so devbot gives it a file."""

    def reword(self, prompt: str) -> str:
        """Return the prompt as the program must get it, such as with its markup escaped."""
        return prompt

    def overhear(self, line: str) -> str | None:
        """Take one line of standard error, as `read` does."""
        return None


class Agent(Protocol):
    """A coding agent's program."""

    def begin(self, request: AgentRequest) -> AgentCall:
        """Prepare one call."""
