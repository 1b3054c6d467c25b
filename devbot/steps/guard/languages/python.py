"""Python's tests, for pytest and unittest."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from platform import python_version

from devbot.steps.guard.cases import Body, Case, Skipping, UnreadableError

_Function = ast.FunctionDef | ast.AsyncFunctionDef

_COLLECTED_FILE = re.compile(r"test.*|.*_tests?|__init__")
_ASSERTS = re.compile(r"_*(assert.*|raises|warns|deprecated_call|fail|fnmatch_lines)")
_CHECKS = re.compile(r"_*(check|verify|expect)(_.*|[A-Z].*)?")
_SKIPS = re.compile(
    r"(.*\.)?(skipif|skipIf|skipUnless|skipTest|SkipTest|xfail|expectedFailure|importorskip)"
    r"|((.*\.)?(pytest|mark|unittest)\.)?skip|(.*\.)?skip_(if|unless|on)\w*"
)
_ON_A_CONDITION = re.compile(r"skip_?(if|unless|on)|importorskip", re.IGNORECASE)
_CATCHES_FAILURES = {"AssertionError", "Exception", "BaseException"}


def cases(path: str, source: bytes) -> list[Case]:
    """Read a file's tests."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError, MemoryError):
        raise UnreadableError(f"the file does not parse as Python {python_version()}.") from None
    return _File(path, module).cases()


class _File:
    def __init__(self, path: str, module: ast.Module) -> None:
        self._path, self._module = path, module
        nodes = list(ast.walk(module))
        self._aliases: dict[str, ast.expr] = {
            alias.asname: ast.Name(f"{getattr(node, 'module', None) or ''}.{alias.name}".strip("."))
            for node in nodes
            if isinstance(node, ast.Import | ast.ImportFrom)
            for alias in node.names
            if alias.asname
        }
        self._aliases |= {
            name: value
            for name, value in _assignments(module.body)
            if _SKIPS.fullmatch(self._name(value))
        }
        classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
        self._bases = {self._name(base) for each in classes for base in each.bases}
        functions = [node for node in nodes if isinstance(node, _Function)]
        self._local = {function.name for function in functions}
        self._bodies = {function: self._body(function.body) for function in functions}
        self._helpers = {function.name: body for function, body in self._bodies.items()}

    def cases(self) -> list[Case]:
        is_collected = _COLLECTED_FILE.fullmatch(PurePosixPath(self._path).stem)
        skips = [] if is_collected else [Skipping("its file is not named as tests are", False)]
        # Of two tests with one name, only the later runs.
        return list({c.title: c for c in self._within(self._module.body, (), skips)}.values())

    def _within(
        self, block: Sequence[ast.stmt], scope: tuple[str, ...], outer: list[Skipping]
    ) -> Iterator[Case]:
        loose = [each for each in block if not isinstance(each, _Function | ast.ClassDef)]
        unassigned = [each for each in loose if not _SKIPS.fullmatch(self._assigned(each))]
        skips = [*outer, *self._body(unassigned).skips]
        for name, value in _assignments(block):
            if name == "pytestmark":
                skips += self._marks(getattr(value, "elts", [value]))
            elif name == "__test__" and _truth(value) is False:
                skips.append(Skipping("__test__ = False"))
        for each in block:
            if isinstance(each, _Function) and self._runs_first(each):
                skips += self._bodies[each].skips

        for node in _definitions(block):
            marks = [*skips, *self._marks(node.decorator_list)]
            if isinstance(node, ast.ClassDef):
                is_mixin = node.name in self._bases or re.search("Mixin|Base", node.name)
                if not (node.name.startswith("Test") or node.bases or is_mixin):
                    marks.append(Skipping("its class is not named as tests are", False))
                yield from self._within(node.body, (*scope, node.name), marks)
            elif node.name.startswith("test") and "fixture" not in self._decorators(node):
                body = self._bodies[node]
                words = re.findall(r"\w+|\S", "\n".join(map(ast.unparse, node.body)))
                yield Case(
                    *(self._path, scope, node.name, node.lineno, words),
                    *(body.all_assertions(self._helpers), body.vacuous, [*marks, *body.skips]),
                    rows=self._rows(node),
                    is_empty=_does_nothing(node.body),
                )

    def _assigned(self, node: ast.stmt) -> str:
        """Name a mark that is only being given a name. `importorskip` acts at once."""
        name = self._name(node.value) if isinstance(node, ast.Assign) else ""
        return "" if name.endswith("importorskip") else name

    def _decorators(self, function: _Function) -> str:
        return " ".join(map(self._name, function.decorator_list))

    def _runs_first(self, function: _Function) -> bool:
        is_automatic = any("autouse=True" in ast.unparse(each) for each in function.decorator_list)
        return is_automatic or bool(re.fullmatch(r"set[uU]p_?([A-Za-z]+)?", function.name))

    def _name(self, node: ast.expr, depth: int = 0) -> str:
        match node:
            case ast.Call():
                return self._name(node.func, depth)
            case ast.Attribute():
                return f"{self._name(node.value, depth)}.{node.attr}"
            case ast.Name() if depth < 3 and node.id in getattr(self, "_aliases", ()):
                return self._name(self._aliases[node.id], depth + 1)
        return node.id if isinstance(node, ast.Name) else ""

    def _marks(self, marks: Sequence[ast.expr]) -> list[Skipping]:
        found = []
        for mark in marks:
            if isinstance(mark, ast.Name):
                mark = self._aliases.get(mark.id, mark)
            if _SKIPS.fullmatch(name := self._name(mark)):
                found.append(Skipping(name, _always_skips(name, mark)))
            for keyword in ast.walk(mark):
                if isinstance(keyword, ast.keyword) and keyword.arg == "marks":
                    of_row = getattr(keyword.value, "elts", [keyword.value])
                    names = [self._name(each) for each in of_row]
                    found += [Skipping(name, False) for name in names if _SKIPS.fullmatch(name)]
        return found

    def _rows(self, function: _Function) -> int | None:
        tables = [
            each.args[1] if len(each.args) > 1 else None
            for each in function.decorator_list
            if isinstance(each, ast.Call) and self._name(each).endswith("parametrize")
        ]
        rows = 1
        for table in tables:
            if not isinstance(table, ast.List | ast.Tuple):
                return None
            if any(isinstance(row, ast.Starred) for row in table.elts):
                return None
            rows *= len(table.elts)
        return rows if tables else None

    def _body(self, block: Sequence[ast.stmt]) -> Body:
        body = Body()
        self._gather(block, body, always=True, counts=True)
        return body

    def _gather(self, nodes: Sequence[ast.AST], body: Body, *, always: bool, counts: bool) -> None:
        """Walk code that runs `always` or on a condition, where a failure `counts` or is lost."""
        for node in nodes:
            self._note(node, body, always=always, counts=counts)
            if isinstance(node, ast.If) and (truth := _truth(node.test)) is not None:
                live, dead = (node.body, node.orelse) if truth else (node.orelse, node.body)
                self._gather(live, body, always=always, counts=counts)
                self._gather(dead, body, always=False, counts=False)
            elif isinstance(node, ast.Try | ast.With) and self._swallows_failures(node):
                self._gather(node.body, body, always=always, counts=False)
                rest = [each for each in ast.iter_child_nodes(node) if each not in node.body]
                self._gather(rest, body, always=False, counts=counts)
            else:
                is_plain = isinstance(node, ast.Expr | ast.Raise | ast.With | ast.Return)
                children = list(ast.iter_child_nodes(node))
                self._gather(children, body, always=always and is_plain, counts=counts)
            if isinstance(node, ast.Return):
                counts = False

    def _note(self, node: ast.AST, body: Body, *, always: bool, counts: bool) -> None:
        if isinstance(node, ast.Assert):
            claim, can_fail = node.test, _truth(node.test) is not True
        elif isinstance(node, ast.Raise) and node.exc and self._name(node.exc) == "AssertionError":
            claim, can_fail = node.exc, True
        elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Name | ast.Attribute):
            if _SKIPS.fullmatch(name := self._name(node.exc)):
                body.skips.append(Skipping(name, always))
            return
        elif isinstance(node, ast.Call):
            name = self._name(node)
            last = name.rpartition(".")[2]
            if _SKIPS.fullmatch(name) and ".mark." not in name:
                body.skips.append(Skipping(name, always and not _ON_A_CONDITION.search(name)))
            if last in self._local and name in (last, f"self.{last}", f"cls.{last}"):
                body.calls += [last] * counts
                return
            if not (_ASSERTS.fullmatch(last) or (_CHECKS.fullmatch(last) and name == last)):
                return
            claim, can_fail = node, not _holds_anyway(last, node.args)
        else:
            return
        if can_fail and counts:
            body.assertions.append(ast.unparse(claim))
        else:
            body.vacuous += 1

    def _swallows_failures(self, node: ast.Try | ast.With) -> bool:
        if isinstance(node, ast.With):
            managers = [item.context_expr for item in node.items]
            caught = [m for m in managers if self._name(m).endswith("suppress")]
            return any(_mentions_failure(each) for each in caught)
        return any(
            (handler.type is None or _mentions_failure(handler.type))
            and not any(
                isinstance(each, ast.Raise | ast.Assert)
                or (isinstance(each, ast.Call) and re.search("fail|assert", self._name(each)))
                for each in ast.walk(handler)
            )
            for handler in node.handlers
        )


def _does_nothing(block: Sequence[ast.stmt]) -> bool:
    for node in block:
        match node:
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                continue
            case ast.Return(value=None | ast.Constant()):
                break
        return False
    return True


def _mentions_failure(node: ast.expr) -> bool:
    return any(getattr(each, "id", None) in _CATCHES_FAILURES for each in ast.walk(node))


def _assignments(block: Sequence[ast.stmt]) -> Iterator[tuple[str, ast.expr]]:
    for node in block:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            yield node.targets[0].id, node.value


def _definitions(block: Sequence[ast.AST]) -> Iterator[_Function | ast.ClassDef]:
    for node in block:
        if isinstance(node, _Function | ast.ClassDef):
            yield node
        elif isinstance(node, ast.If) and (truth := _truth(node.test)) is not None:
            yield from _definitions(node.body if truth else node.orelse)
        elif isinstance(node, ast.If | ast.Try | ast.With | ast.ExceptHandler):
            yield from _definitions(list(ast.iter_child_nodes(node)))


def _always_skips(name: str, mark: ast.expr) -> bool:
    condition = mark.args[0] if isinstance(mark, ast.Call) and mark.args else None
    for keyword in mark.keywords if isinstance(mark, ast.Call) else ():
        condition = keyword.value if keyword.arg == "condition" else condition
    if condition is None or name.endswith("skip"):
        return not _ON_A_CONDITION.search(name)
    # pytest evaluates a condition that is given as a string.
    is_code = isinstance(condition, ast.Constant) and isinstance(condition.value, str)
    return not is_code and _truth(condition) is ("unless" not in name.lower())


def _truth(node: ast.expr) -> bool | None:
    """Say what an expression comes to, if that does not depend on the code under test."""
    match node:
        case ast.Constant():
            return bool(node.value)
        case ast.Tuple() | ast.List() if not any(isinstance(e, ast.Starred) for e in node.elts):
            return bool(node.elts)
        case ast.UnaryOp(op=ast.Not()):
            return None if (truth := _truth(node.operand)) is None else not truth
        case ast.BoolOp():
            truths, decisive = [_truth(each) for each in node.values], isinstance(node.op, ast.Or)
            return decisive if decisive in truths else None if None in truths else not decisive
        case ast.Compare(ops=[ast.Eq() | ast.Is() | ast.LtE() | ast.GtE()], comparators=[right]):
            if _same(node.left, right):
                return True
    if isinstance(node, ast.Compare) and not _mentions_a_name(node):
        return True
    return None


def _holds_anyway(name: str, args: Sequence[ast.expr]) -> bool:
    if name in ("assertTrue", "assert_", "assertFalse") and args:
        return _truth(args[0]) is (name != "assertFalse")
    is_equality = re.fullmatch(r"assert_?([a-zA-Z_]*(?<!Not)(?<!not_)[eE]quals?|Is)", name)
    return bool(is_equality) and len(args) > 1 and _same(args[0], args[1])


def _same(one: ast.expr, other: ast.expr) -> bool:
    """Two calls that read the same may test a cache or `__eq__`, so they are not the same."""
    has_call = any(isinstance(each, ast.Call) for each in ast.walk(one))
    return not has_call and ast.dump(one) == ast.dump(other)


def _mentions_a_name(node: ast.expr) -> bool:
    return any(isinstance(each, ast.Name) for each in ast.walk(node))
