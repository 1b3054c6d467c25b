"""A reviewer's judgement, and the rules that an agent's answer must meet to be one."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, StrictBool, StringConstraints, ValidationError

from devbot.core.answers import json_objects
from devbot.core.errors import DevbotError
from devbot.core.value import Value

Priority = Literal["critical", "high", "medium", "low", "info"]


class NoVerdictError(DevbotError):
    """An answer that holds no valid verdict."""


class Finding(Value):
    """One thing to fix."""

    priority: Priority
    issue: Annotated[str, StringConstraints(pattern=r"\S")]
    file: str | None = None
    line: Annotated[str | None, BeforeValidator(lambda n: str(n) if type(n) is int else n)] = None
    suggestion: str | None = None
    category: str | None = None

    def __str__(self) -> str:
        place = ":".join(filter(None, [self.file, self.line])) if self.file else ""
        return f"[{self.priority}] {place + ': ' if place else ''}{self.issue}"


class Criterion(Value):
    """One thing that the ticket asks for, and whether the change does it."""

    criterion: Annotated[str, StringConstraints(pattern=r"\S")]
    met: StrictBool
    evidence: str | None = None


class Verdict(Value):
    """Whether the work is good, and what is wrong with it."""

    approved: StrictBool
    summary: str = ""
    items: tuple[Finding, ...] = ()
    criteria: tuple[Criterion, ...] = ()

    @classmethod
    def parse(cls, answer: str) -> Self:
        """Read the last verdict in an agent's answer. Raises `NoVerdictError`."""
        found = [each for each in json_objects(answer) if "approved" in each]
        if not found:
            raise NoVerdictError('the answer holds no JSON object with "approved"')
        try:
            verdict = cls.model_validate(found[-1])
        except ValidationError as error:
            first = error.errors()[0]
            raise NoVerdictError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None

        if verdict.approved and filter_by_priority(verdict.items, "medium"):
            raise NoVerdictError("it approves beside an item of medium or higher")
        if verdict.approved and verdict.unmet:
            raise NoVerdictError("it approves beside a criterion that is not met")
        if not verdict.approved and not verdict.items and not verdict.unmet:
            raise NoVerdictError("it does not approve, yet names no item")
        return verdict

    @property
    def unmet(self) -> list[Finding]:
        """A high finding for each criterion that is not met."""
        return [
            Finding(
                priority="high",
                category="criterion",
                issue=" ".join(filter(None, [f"Not met: {each.criterion}", each.evidence])),
            )
            for each in self.criteria
            if not each.met
        ]

    @property
    def markdown(self) -> str:
        """The summary, then the findings as a list."""
        lines = [
            f"- {item}" + (f"\n  Suggestion: {item.suggestion}" if item.suggestion else "")
            for item in self.items
        ]
        return "\n\n".join(filter(None, [self.summary, "\n".join(lines)]))


def filter_by_priority(items: Iterable[Finding], minimum: Priority) -> list[Finding]:
    """Keep the findings at or above `minimum`."""
    rank = get_args(Priority).index
    return [item for item in items if rank(item.priority) <= rank(minimum)]
