"""The agent's own tools. A method's docstring is what the model is told of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Kind = Literal["reads", "talks", "changes", "foreign"]


@dataclass(frozen=True)
class Tool:
    """A function that the model may call."""

    name: str
    function: Callable[..., object]
    kind: Kind
    """`reads` may run in parallel. `talks` changes only the conversation. `changes` asks the gate
    itself, with its diff or its risk. `foreign` is put to the gate by its arguments."""
