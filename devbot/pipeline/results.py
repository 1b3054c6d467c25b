"""What a step can tell the runner."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from pydantic import JsonValue

from devbot.core.verdict import Verdict

HaltKind = Literal["incomplete", "stop", "unchanged"]


@dataclass(frozen=True)
class Continue:
    """Go on. `data` is journalled, so it must be JSON."""

    data: JsonValue = None
    _: KW_ONLY
    note: str | None = None
    """For a gate, a few words for its row of the evidence table."""


@dataclass(frozen=True)
class Warn:
    """Go on, with a warning for the reviewer."""

    reason: str
    data: JsonValue = None
    _: KW_ONLY
    note: str | None = None
    """For a gate, a few words for its row of the evidence table."""


@dataclass(frozen=True)
class Skip:
    """Go on. The step did not apply, and is shown as not run."""

    reason: str


@dataclass(frozen=True)
class Halt:
    """End the run as `incomplete`, or with `kind="stop"` quietly, as `stopped`."""

    reason: str
    data: JsonValue = None
    _: KW_ONLY
    kind: HaltKind = "incomplete"
    """`unchanged` is for a recurring task that found nothing to do."""


@dataclass(frozen=True)
class Repeat:
    """Run again from an earlier step through this one, at most `max_repeats` times."""

    from_step: str
    max_repeats: int
    reason: str | None = None
    feedback: Verdict | str | None = None


@dataclass(frozen=True)
class Wait:
    """End the run as `waiting`. The step runs again when a person has answered."""

    reason: str
    _: KW_ONLY
    approval: str | None = None
    """Stands for what a person is to approve or reject. `ctx.decision_on` then has their word."""


@dataclass(frozen=True)
class Fail:
    """A gate did not pass. Its `onFail` says what follows."""

    verdict: Verdict | str
    data: JsonValue = None
    _: KW_ONLY
    note: str | None = None
    """For a gate, a few words for its row of the evidence table."""


@dataclass(frozen=True)
class Recheck:
    """`finalize` cannot publish yet: a step is due again, or it has just changed the work."""

    gate: str | None = None


@dataclass(frozen=True)
class Unmet:
    """The step's `when` does not hold."""

    reason: str


@dataclass(frozen=True)
class Retry:
    """The step raised `StepExecutionError`."""

    reason: str


StepResult = Continue | Warn | Skip | Halt | Repeat | Wait | Fail
Result = StepResult | Recheck | Retry | Unmet


class Conclusion(BaseException):
    """Gives a step's result from deep inside it. A plugin's `except Exception` lets it through."""

    def __init__(self, result: Halt | Wait) -> None:
        super().__init__(result.reason)
        self.result = result
