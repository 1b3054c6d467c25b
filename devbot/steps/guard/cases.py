"""A test, as much as is needed of it to tell whether it got weaker, in any language."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


class UnreadableError(Exception):
    """A file that its language's parser refuses."""


@dataclass(frozen=True)
class Skipping:
    """Something that keeps a test from running, or its failure from counting."""

    how: str
    always: bool = True


@dataclass
class Body:
    """What one function does, as a reader gathers it."""

    assertions: list[str] = field(default_factory=list)
    vacuous: int = 0
    """The assertions that cannot fail. They are not in `assertions`."""
    skips: list[Skipping] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)

    def all_assertions(self, helpers: Mapping[str, "Body"]) -> list[str]:
        """Return its assertions, and those of the file's own functions that it leads to."""
        assertions = list(self.assertions)
        reached = [name for name in self.calls if name in helpers]
        seen = set(reached)
        for name in reached:
            assertions += helpers[name].assertions
            further = sorted({each for each in helpers[name].calls if each in helpers} - seen)
            seen.update(further)
            reached += further
        return assertions


@dataclass(frozen=True, eq=False)
class Case:
    """One test."""

    path: str
    scope: tuple[str, ...]
    """The classes, modules or suites around it."""
    name: str
    line: int
    words: Sequence[str]
    """Its code less its name and comments, by which it is known after a move."""
    assertions: Sequence[str]
    vacuous: int
    skips: Sequence[Skipping]
    rows: int | None = None
    """How many sets of parameters it is given, if they are written out."""
    is_empty: bool = False

    @property
    def title(self) -> str:
        """Its full name."""
        return " > ".join((*self.scope, self.name))
