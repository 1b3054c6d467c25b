"""A plan's subtasks, and the rules that an agent's answer must meet to have them."""

from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from pydantic import AliasChoices, BeforeValidator, Field, TypeAdapter, ValidationError

from devbot.core import limits
from devbot.core.answers import json_objects
from devbot.core.errors import DevbotError
from devbot.core.value import Value

_Id = Annotated[
    str,
    BeforeValidator(lambda n: str(n) if type(n) is int else n),
    Field(pattern=r"^[\w.-]{1,40}$"),
]


class NoPlanError(DevbotError):
    """An answer that holds no plan that can be carried out."""


class Subtask(Value):
    """A part of the work that one agent call can do."""

    id: _Id
    task: Annotated[str, Field(pattern=r"\S")]
    files: tuple[str, ...] = ()
    """Those that it is expected to change."""
    depends_on: tuple[_Id, ...] = Field(
        (), validation_alias=AliasChoices("dependsOn", "depends_on")
    )


def subtasks_in(answer: str) -> tuple[Subtask, ...]:
    """Read the last list of subtasks in an answer. Raises `NoPlanError`."""
    found = [each["subtasks"] for each in json_objects(answer) if "subtasks" in each]
    if not found:
        raise NoPlanError('the answer holds no JSON object with "subtasks"')
    try:
        subtasks = TypeAdapter(tuple[Subtask, ...]).validate_python(found[-1])
    except ValidationError as error:
        first = error.errors()[0]
        raise NoPlanError(f"subtasks.{'.'.join(map(str, first['loc']))}: {first['msg']}") from None

    graph = {each.id: each.depends_on for each in subtasks}
    if not 1 <= len(subtasks) <= limits.SUBTASKS:
        raise NoPlanError(f"it has {len(subtasks)} subtasks, and may have 1 to {limits.SUBTASKS}")
    if len(graph) < len(subtasks):
        raise NoPlanError("two subtasks have the same id")
    if unknown := {name for names in graph.values() for name in names} - graph.keys():
        raise NoPlanError(f"there is no subtask '{min(unknown)}' to depend on")
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        raise NoPlanError(f"subtasks depend on each other: {', '.join(error.args[1])}") from None
    return subtasks
