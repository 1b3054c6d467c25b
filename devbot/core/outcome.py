"""How a run can end, and what each ending means to a script."""

from typing import Literal

from pydantic import Field

from devbot.core.agent import Usage
from devbot.core.value import Value

Status = Literal[
    "delivered",
    "planned",
    "unchanged",
    "failed",
    "incomplete",
    "waiting",
    "stopped",
    "deferred",
    "interrupted",
    "cancelled",
]

BAD_USAGE = 2
EXIT_CODES: dict[Status, int] = {
    "delivered": 0,
    "planned": 0,
    "unchanged": 0,
    "failed": 1,
    "incomplete": 3,
    "waiting": 4,
    "stopped": 5,
    "deferred": 75,
    "interrupted": 130,
    "cancelled": 130,
}

ResultName = Literal[
    "continue", "warn", "skipped", "fail", "repeat", "retry", "wait", "halt", "recheck", "error"
]


class Ending(Value):
    """A status, and why."""

    status: Status
    reason: str | None = None
    approval: str | None = None
    """For a run that waits for an approval, what stands for the thing to approve."""


class StepRecord(Value):
    """One execution of a step."""

    step: str
    result: ResultName


class RunUsage(Usage):
    """What a run's agent calls cost."""

    agent_calls: int = 0

    @property
    def tokens(self) -> int | None:
        """Input and output tokens, if the agent reported either."""
        reported = [each for each in (self.input_tokens, self.output_tokens) if each is not None]
        return sum(reported) if reported else None


class Outcome(Value):
    """One task's line of `--json`. Where no run began, `run_id` is None."""

    run_id: str | None = None
    task: str
    status: Status | None = None
    """None for bad usage or configuration, and for a run that has not ended."""
    reason: str | None = None
    branch: str | None = None
    commit: str | None = None
    pr_url: str | None = None
    output_dir: str | None = None
    warnings: tuple[str, ...] = ()
    steps: tuple[StepRecord, ...] = ()
    usage: RunUsage = RunUsage()
    needs_approval: bool = Field(default=False, exclude=True)
    """Whether a waiting run waits for `runs approve` or `reject`, and not for an answer."""

    @property
    def exit_code(self) -> int:
        """What the command exits with."""
        return EXIT_CODES[self.status] if self.status else BAD_USAGE
