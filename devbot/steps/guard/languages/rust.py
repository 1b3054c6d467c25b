"""Rust's tests."""

import re
from collections.abc import Iterator

import tree_sitter_rust
from tree_sitter import Node

from devbot.steps.guard.cases import Body, Case, Skipping
from devbot.steps.guard.languages import syntax
from devbot.steps.guard.languages.syntax import part, text

_TEST = re.compile(r"(\w+::)*(test|rstest|test_case|quickcheck|wasm_bindgen_test)(\(.*)?")
_ASSERTS = re.compile(r"(\w+::)*((debug_|prop_)?assert\w*|panic|unreachable)")


def cases(path: str, source: bytes) -> list[Case]:
    """Read a file's tests."""
    if b"test" not in source and b"quickcheck" not in source:
        return []
    root = syntax.parse(tree_sitter_rust.language(), source)
    functions = [node for node in syntax.walk(root) if node.type == "function_item"]
    tests = [node for node in functions if any(map(_TEST.fullmatch, _attributes(node)))]
    # The assertions of the code under test, which is in the same file, are not the test's.
    helpers = {
        part(node, "name"): syntax.body_of(node, _note)
        for node in functions
        if _modules(node) or "tests" in re.split("[/.]", path)
    }

    found = []
    for test in tests:
        modules = _modules(test)
        skips = [skip for node in (root, *modules, test) for skip in _skips(node)]
        scope = [part(module, "name") for module in modules]
        found.append(syntax.case(path, scope, part(test, "name"), test, _note, helpers, skips))
    return found


def _modules(node: Node) -> list[Node]:
    return [each for each in syntax.above(node) if each.type == "mod_item"][::-1]


def _attributes(node: Node) -> Iterator[str]:
    """Yield what stands in the `#[...]` before an item, and the `#![...]` at the top of it."""
    items = (node.child_by_field_name("body") or node).children
    found = [each for each in items if each.type == "inner_attribute_item"]
    before = node.prev_sibling
    while before and (before.type == "attribute_item" or "comment" in before.type):
        found += [before] if before.type == "attribute_item" else []
        before = before.prev_sibling
    return ("".join(text(each).split()).lstrip("#![")[:-1] for each in found)


def _skips(node: Node) -> Iterator[Skipping]:
    for attribute in _attributes(node):
        if re.match(r"ignore\b", attribute):
            yield Skipping("#[ignore]")
        elif re.match(r"cfg_attr\(.*,ignore\b", attribute):
            yield Skipping("#[cfg_attr(..., ignore)]", always=False)
        elif attribute.startswith("cfg(") and attribute != "cfg(test)":
            is_never = attribute in ("cfg(any())", "cfg(false)", "cfg(FALSE)", "cfg(not(test))")
            yield Skipping("#[cfg(...)]", is_never)
        elif attribute.startswith("should_panic"):
            yield Skipping("#[should_panic]", always=False)


def _note(node: Node, body: Body) -> None:
    if node.type == "call_expression":
        body.calls.append(part(node, "function"))
    elif node.type == "macro_invocation" and _ASSERTS.fullmatch(name := part(node, "macro")):
        values = [""]
        # A macro's arguments are only tokens to the parser.
        for token in node.children[-1].children[1:-1]:
            values = (
                [*values, ""] if token.type == "," else [*values[:-1], values[-1] + text(token)]
            )
        compares = name.endswith("assert_eq")
        is_plain = compares or name.endswith("assert")
        syntax.claim(
            body, node, vacuous=is_plain and syntax.holds_anyway(values, compares=compares)
        )
