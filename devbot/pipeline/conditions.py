"""`when`: the conditions under which a step runs. They are data, and never code."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from devbot.config.model import Configured, Patterns
from devbot.core.events import StepFinished
from devbot.core.globs import matcher
from devbot.core.history import History
from devbot.core.text import listed
from devbot.core.tracker import Task
from devbot.core.work import Change


def _one_or_many(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


_Result = Literal["continue", "warn", "skipped", "fail"]
_Names = Annotated[tuple[str, ...], Field(min_length=1)]
_Results = Annotated[tuple[_Result, ...], Field(min_length=1)]
_ONE_OR_MANY = BeforeValidator(_one_or_many, json_schema_input_type=str | _Names)
Names = Annotated[_Names, _ONE_OR_MANY]
Results = Annotated[
    _Results, BeforeValidator(_one_or_many, json_schema_input_type=_Result | _Results)
]


class Condition(Configured):
    """All that is given must hold. A list matches any of its entries."""

    labels: Names | None = None
    """The ticket has one of these labels, in any letter case."""
    type: Names | None = None
    """The ticket is of one of these types."""
    changed: Annotated[Patterns, Field(min_length=1), _ONE_OR_MANY] | None = None
    """The work changes a file that matches. Patterns are as in .gitignore."""
    step: str | None = None
    """The id of an earlier step, for `result`."""
    result: Results | None = None
    """That step's latest result. `fail` holds once a gate has failed, even if it was repaired."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not any(dict(self).values()):
            raise ValueError("it says nothing.\nGive labels, type, changed, or step and result.")
        if (self.step is None) != (self.result is None):
            raise ValueError('step and result go together.\nWrite {"step": ID, "result": "warn"}.')
        return self

    def __str__(self) -> str:
        return " and ".join(self._clauses().values())

    def unmet(
        self, task: Task, run: History, changes: Callable[[], Sequence[Change]]
    ) -> str | None:
        """Say which part does not hold, if any."""
        holds: dict[str, Callable[[], bool]] = {
            "labels": lambda: _any_of(self.labels, task.labels),
            "type": lambda: _any_of(self.type, [task.type or ""]),
            "result": lambda: _any_of(self.result, [*_results_of(self.step, run)]),
            "changed": lambda: any(map(matcher(self.changed or ()), _paths(changes()))),
        }
        failed = (clause for name, clause in self._clauses().items() if not holds[name]())
        return next((f"It runs only when {clause}." for clause in failed), None)

    def _clauses(self) -> dict[str, str]:
        wording = {
            "labels": "the ticket is labelled",
            "type": "the ticket's type is",
            "result": f"{self.step} gave",
            "changed": "the change touches",
        }
        given = {name: getattr(self, name) for name in wording}
        return {
            name: f"{wording[name]} {listed(values).replace(', ', ' or ')}"
            for name, values in given.items()
            if values
        }


def _any_of(wanted: Sequence[str] | None, given: Sequence[str]) -> bool:
    return not {each.casefold() for each in wanted or ()}.isdisjoint(map(str.casefold, given))


def _paths(changes: Sequence[Change]) -> Iterator[str]:
    for change in changes:
        yield from filter(None, [change.path, change.old_path])


def _results_of(step: str | None, run: History) -> Iterator[str]:
    # Over all attempts, since a retry keeps the work and goes on after `implement`.
    results = [each for each in run.all(StepFinished) if each.step == step]
    if not results and run.follow_up:
        # A round has none of the steps up to `implement`, and in doubt a step runs.
        yield from ("continue", "warn", "skipped")
    yield from (each.result for each in results[-1:])
    yield from ("fail" for each in results if each.has_failed)
