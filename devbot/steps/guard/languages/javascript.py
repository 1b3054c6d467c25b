"""JavaScript's and TypeScript's tests, for Jest, Vitest, Mocha, Playwright, AVA and node:test."""

import re
from collections.abc import Iterator

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from devbot.steps.guard.cases import Body, Case, Skipping
from devbot.steps.guard.languages import syntax
from devbot.steps.guard.languages.syntax import arguments, part, text, walk

_MODIFIERS = (
    r"(\.(only|skip|todo|fixme|fail|fails|failing|skipIf|runIf|each|for|concurrent|sequential"
    r"|serial|parallel))*"
)
_TEST = re.compile(rf"([xf]?it|x?test|x?specify|Deno\.test){_MODIFIERS}")
_SUITE = re.compile(rf"([xf]?describe|x?context|suite|test\.describe){_MODIFIERS}")
_SKIPPED = re.compile(r"^x|\.(skip|todo|fixme|fail|fails|failing)\b")
_FOCUSED = re.compile(r"^f|\.only\b")
_SKIP_CALL = re.compile(r"(this|t|ctx|context|test)\.(skip|todo|fixme)|pending")
_ASSERTS = re.compile(
    r"(\w+\.)?(assert\w*|expect\w*)(\..*)?|.*\.should(\..*)?"
    r"|t\.(is|not|ok|true|false|truthy|falsy|\w*[eE]qual|throws\w*|notThrows\w*|regex|snapshot)"
)
_LINKS = ("call_expression", "member_expression")
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration")


def cases(path: str, source: bytes) -> list[Case]:
    """Read a file's tests."""
    if path.endswith(".tsx"):
        grammar = tree_sitter_typescript.language_tsx()
    elif path.endswith("ts"):
        grammar = tree_sitter_typescript.language_typescript()
    else:
        grammar = tree_sitter_javascript.language()
    root = syntax.parse(grammar, source)
    helpers = {name: syntax.body_of(node, _note) for name, node in _functions(root)}

    found = []
    for call in walk(root):
        if _is_declaration(call) and _TEST.fullmatch(_callee(call)):
            suites = [each for each in syntax.above(call) if _is_suite(each)][::-1]
            skips = [skip for each in (*suites, call) for skip in _skips(each)]
            given = arguments(call)
            code = next((each for each in given[1:] if each.type in _FUNCTIONS), given[-1])
            scope = [_title(suite) for suite in suites]
            found.append(syntax.case(path, scope, _title(call), code, _note, helpers, skips))
    return found


def _callee(node: Node | None) -> str:
    """Spell a chain of members and calls without its arguments: `expect.not.toBe`."""
    names = []
    while node and node.type in _LINKS:
        names += [part(node, "property")] if node.type == "member_expression" else []
        node = node.child_by_field_name("function") or node.child_by_field_name("object")
    start = text(node) if node and node.type in ("identifier", "this") else "_"
    return ".".join([start, *reversed(names)])


def _is_outermost(node: Node) -> bool:
    return not node.parent or node.parent.type not in _LINKS


def _is_declaration(call: Node) -> bool:
    """Tell `test.skip("title", ...)` from Playwright's `test.skip(condition, "why")`."""
    if call.type != "call_expression" or not _is_outermost(call) or not (given := arguments(call)):
        return False
    return "string" in given[0].type or any(each.type in _FUNCTIONS for each in given[1:])


def _is_suite(node: Node) -> bool:
    is_call = node.type == "call_expression" and _is_outermost(node)
    return is_call and bool(_SUITE.fullmatch(_callee(node)) and arguments(node))


def _title(call: Node) -> str:
    return text(arguments(call)[0]).strip("'\"`")


def _skips(call: Node) -> Iterator[Skipping]:
    name = _callee(call)
    if _SKIPPED.search(name):
        yield Skipping(name, always=not name.endswith(".todo"))
    elif _FOCUSED.search(name):
        yield Skipping(f"{name} leaves the other tests out")
    elif re.search(r"\.(skipIf|runIf)", name):
        yield Skipping(name, always=False)
    for options in (each for each in arguments(call) if each.type == "object"):
        for pair in options.named_children:
            key, value = part(pair, "key"), part(pair, "value")
            if key in ("skip", "todo", "only") and value != "false":
                yield Skipping(f"the option {key}", syntax.is_literal(value))


def _functions(root: Node) -> Iterator[tuple[str, Node]]:
    for node in walk(root):
        value = node.child_by_field_name("value") if node.type == "variable_declarator" else node
        if value and value.type in _FUNCTIONS and (name := part(node, "name")):
            yield name, value


def _note(node: Node, body: Body) -> None:
    if node.type not in _LINKS or not _is_outermost(node):
        return
    name = _callee(node)
    if _SKIP_CALL.fullmatch(name):
        given = arguments(node)
        has_condition = bool(given) and not syntax.is_literal(text(given[0]))
        body.skips.append(Skipping(name, syntax.runs_always(node) and not has_condition))
        return
    is_statement = node.parent is not None and node.parent.type == "expression_statement"
    if node.type == "member_expression" and not is_statement:
        return
    body.calls.append(name)
    is_matcher = re.match(r"expect\.(any|\w+(Containing|Matching))", name)
    if _ASSERTS.fullmatch(name) and not is_matcher:
        syntax.claim(body, node, vacuous=_holds_anyway(name, node))


def _holds_anyway(name: str, node: Node) -> bool:
    values = [text(each) for each in arguments(node)]
    if name == "expect":
        return True  # It has no matcher.
    if not name.startswith("expect."):
        compares = bool(re.search(r"\.(is|(deep|strict|deepStrict)?[eE]qual)$", name))
        is_truth = name == "assert" or name.endswith((".ok", ".true", ".truthy", ".isTrue"))
        return (compares or is_truth) and syntax.holds_anyway(values, compares=compares)
    start = next((each for each in walk(node) if part(each, "function") == "expect"), None)
    subject = [text(each) for each in arguments(start)][:1] if start else []
    if subject and all(map(syntax.is_literal, [*subject, *values])):
        return True
    compares = bool(re.fullmatch(r"expect\.(toBe|toEqual|toStrictEqual|to\.(equal|eql))", name))
    return compares and syntax.holds_anyway([*subject, *values], compares=True)
