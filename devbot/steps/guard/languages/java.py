"""Java's tests, for JUnit and TestNG, with AssertJ, Hamcrest and Mockito."""

import re
from collections.abc import Iterator

import tree_sitter_java
from tree_sitter import Node

from devbot.steps.guard.cases import Body, Case, Skipping
from devbot.steps.guard.languages import syntax
from devbot.steps.guard.languages.syntax import arguments, part, text

_TESTS = {"Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate", "Property"}
_ASSERTS = re.compile(r"assert\w*|verify\w*|fail|expectThrows|andExpect")


def cases(path: str, source: bytes) -> list[Case]:
    """Read a file's tests."""
    root = syntax.parse(tree_sitter_java.language(), source)
    methods = [node for node in syntax.walk(root) if node.type == "method_declaration"]
    helpers = {part(node, "name"): syntax.body_of(node, _note) for node in methods}

    found = []
    for method in methods:
        name = part(method, "name")
        classes = [each for each in syntax.above(method) if each.type == "class_declaration"][::-1]
        is_junit_3 = any(part(each, "superclass").endswith("TestCase") for each in classes)
        if _TESTS & _annotations(method).keys() or (is_junit_3 and name.startswith("test")):
            skips = [skip for node in (*classes, method) for skip in _skips(node)]
            scope = [part(each, "name") for each in classes]
            found.append(syntax.case(path, scope, name, method, _note, helpers, skips))
    return found


def _annotations(node: Node) -> dict[str, str]:
    return {
        part(each, "name").rpartition(".")[2]: part(each, "arguments")
        for modifiers in node.children
        if modifiers.type == "modifiers"
        for each in modifiers.children
        if each.type.endswith("annotation")
    }


def _skips(node: Node) -> Iterator[Skipping]:
    for name, given in _annotations(node).items():
        if name in ("Disabled", "Ignore"):
            yield Skipping(f"@{name}")
        elif name.startswith(("Disabled", "Enabled")):
            yield Skipping(f"@{name}", always=False)
        elif name == "Test" and re.search(r"\benabled\s*=\s*false", given):
            yield Skipping("enabled = false")


def _note(node: Node, body: Body) -> None:
    if node.type == "assert_statement":
        condition = [text(each) for each in node.named_children]
        syntax.claim(body, node, vacuous=syntax.holds_anyway(condition, compares=False))
    if node.type != "method_invocation":
        return
    name, values = part(node, "name"), [text(each) for each in arguments(node)]
    if part(node, "object") in ("", "this"):
        body.calls.append(name)
    if name.startswith("assum") or (
        name == "abort" and part(node, "object") in ("", "Assumptions")
    ):
        is_never = (name, values[:1]) in (("assumeTrue", ["false"]), ("assumeFalse", ["true"]))
        body.skips.append(
            Skipping(name, syntax.runs_always(node) and (is_never or name == "abort"))
        )
    elif _ASSERTS.fullmatch(name):
        # AssertJ says what it expects in the calls that follow.
        whole = node
        while whole.parent and whole.parent.child_by_field_name("object") == whole:
            whole = whole.parent
        syntax.claim(body, whole, vacuous=_holds_anyway(name, values, is_chained=whole != node))


def _holds_anyway(name: str, values: list[str], *, is_chained: bool) -> bool:
    if name == "assertThat" and len(values) == 1:
        return not is_chained or syntax.is_literal(values[0])
    if name in ("assertEquals", "assertSame"):
        return syntax.holds_anyway(values, compares=True)
    if name == "assertTrue":
        # JUnit 4 has its message first, and JUnit 5 last.
        return any(syntax.holds_anyway([value], compares=False) for value in values)
    return name == "assertFalse" and "false" in values
