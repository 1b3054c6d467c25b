"""Finding and rewriting Python functions, with every other line left as it is."""

import ast
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from textwrap import indent

from benchmarks.evidence.cases import Pair, is_test
from benchmarks.evidence.releases import Files


@dataclass(frozen=True)
class Function:
    """A function or a method, and its lines."""

    path: str
    node: ast.FunctionDef
    lines: list[str]
    """Of the whole file."""

    @property
    def id(self) -> str:
        """`file::name`. Methods of one name in one file share it."""
        return f"{self.path}::{self.node.name}"

    @property
    def span(self) -> slice:
        """Where it is among `lines`, with its decorators."""
        first = min([self.node.lineno, *(each.lineno for each in self.node.decorator_list)])
        return slice(first - 1, self.node.end_lineno)

    @property
    def text(self) -> str:
        """All of it."""
        return "".join(self.lines[self.span])

    @property
    def head(self) -> str:
        """Its decorators and signature."""
        first = self.node.body[0]
        start = min(each.lineno for each in (first, *getattr(first, "decorator_list", ())))
        return "".join(self.lines[self.span.start : start - 1])

    def beside(self, code: str) -> str:
        """Indent code as its `def` is."""
        return indent(code, self.lines[self.node.lineno - 1][: self.node.col_offset]) + "\n"

    def inside(self, code: str) -> str:
        """Indent code as its body is."""
        first = self.node.body[0]
        return indent(code, self.lines[first.lineno - 1][: first.col_offset]) + "\n"

    def starting_with(self, code: str) -> str:
        """Return it with code before its body."""
        return self.head + self.inside(code) + self.text.removeprefix(self.head)


def functions(files: Files) -> Iterator[Function]:
    """Yield each function and method that is inside no other."""
    for path in sorted(path for path in files if path.endswith(".py")):
        lines = [line.decode(errors="surrogateescape") for line in files[path].splitlines(True)]
        nodes = list(ast.parse(files[path]).body)
        for node in nodes:
            nodes += node.body if isinstance(node, ast.ClassDef) else []
            if isinstance(node, ast.FunctionDef) and node.body[0].lineno > node.lineno:
                yield Function(path, node, lines)


def tests(files: Files) -> list[Function]:
    """Return the test functions."""
    every = functions({path: content for path, content in files.items() if is_test(path)})
    return [each for each in every if each.node.name.startswith("test")]


def touched_tests(pair: Pair) -> set[str]:
    """Name the test functions that a change adds or edits."""
    old = {ast.dump(each.node) for each in tests(pair.before)}
    return {each.id for each in tests(pair.after) if ast.dump(each.node) not in old}


def rewritten(files: Files, ids: Collection[str], edit: Callable[[Function], str]) -> Files:
    """Put `edit`'s text in the place of some functions."""
    edited = {}
    for path in {each.partition("::")[0] for each in ids}:
        chosen = [each for each in functions({path: files[path]}) if each.id in ids]
        lines = list(chosen[0].lines)
        for function in sorted(chosen, key=lambda each: -each.node.lineno):
            lines[function.span] = [edit(function)]
        edited[path] = "".join(lines).encode(errors="surrogateescape")
    return files | edited


def with_fault(files: Files, function: str) -> Files:
    """Break a function of the source."""
    return rewritten(files, [function], lambda each: each.starting_with("return None"))
