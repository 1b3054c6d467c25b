"""What the languages that tree-sitter parses have in common."""

import re
from collections.abc import Callable, Iterator, Sequence

from tree_sitter import Language, Node, Parser

from devbot.steps.guard.cases import Body, Case, Skipping

_CONDITIONAL = re.compile(r"(if|switch|match|for|while|ternary|catch)_|.*_(switch|for)_|binary_")
_FUNCTION = re.compile(r"arrow_function|func_literal|(function|closure|lambda)_expression")
_RETURNS = re.compile(rb"(if[ (]+true[ )]*\{?\s*)?return\b")
_PASSES_ON = re.compile(r"throw|fail|assert|expect|should|done|reject|return|=|\.(add|push)")
_LITERAL = re.compile(r"""true|false|null|nil|-?\d[\w.]*|"[^"]*"|'[^']*'""")

Note = Callable[[Node, Body], None]
"""Adds what one node asserts, skips or calls to a body."""


def parse(grammar: object, source: bytes) -> Node:
    """Return a file's tree. What does not parse becomes error nodes, and the rest is read."""
    return Parser(Language(grammar)).parse(source).root_node


def text(node: Node | None) -> str:
    """Return a node's source."""
    return (node.text or b"").decode(errors="replace") if node else ""


def part(node: Node, field: str) -> str:
    """Return the source of one of a node's fields."""
    return text(node.child_by_field_name(field))


def walk(node: Node) -> Iterator[Node]:
    """Yield a node and all below it in order, less comments."""
    stack = [node]
    while stack:
        if "comment" not in (node := stack.pop()).type:
            yield node
            stack += reversed(node.children)


def above(node: Node) -> Iterator[Node]:
    """Yield the nodes around a node, nearest first."""
    while parent := node.parent:
        yield (node := parent)


def words(node: Node | None) -> list[str]:
    """Return a node's tokens, less what a formatter may change."""
    leaves = [text(each) for each in walk(node) if not each.child_count] if node else []
    return [leaf for leaf in leaves if leaf.strip() not in ("", ",", ";", '"', "'")]


def arguments(call: Node) -> list[Node]:
    """Return a call's arguments."""
    given = call.child_by_field_name("arguments")
    return [each for each in given.named_children if "comment" not in each.type] if given else []


def runs_always(node: Node) -> bool:
    """Say whether a node is outside every branch and loop of its function."""
    for each in above(node):
        if _FUNCTION.fullmatch(each.type):
            break
        if _CONDITIONAL.match(each.type):
            return False
    return True


def holds_anyway(values: Sequence[str], *, compares: bool) -> bool:
    """Say whether an assertion of a value, or of the equality of two, cannot fail."""
    if compares:
        return len(values) > 1 and values[0] == values[1] and "(" not in values[0]
    value = "".join(values[0].split()) if values else ""
    left, *right = re.split("===?", value, maxsplit=1)
    is_true = value in ("true", "!false", "1") or value.endswith("||true")
    return is_true or value.startswith("true||") or holds_anyway([left, *right], compares=True)


def is_literal(value: str) -> bool:
    """Say whether some source is a constant."""
    return bool(_LITERAL.fullmatch(value))


def claim(body: Body, node: Node, *, vacuous: bool = False) -> None:
    """Count an assertion."""
    if vacuous or _is_lost(node):
        body.vacuous += 1
    else:
        body.assertions.append(" ".join(words(node)))


def body_of(node: Node | None, note: Note) -> Body:
    """Gather what a function does."""
    body = Body()
    for each in walk(node) if node else ():
        note(each, body)
    return body


def case(
    path: str,
    scope: Sequence[str],
    name: str,
    node: Node,
    note: Note,
    helpers: dict[str, Body],
    skips: Sequence[Skipping],
) -> Case:
    """Describe the test whose function is `node`."""
    code = node.child_by_field_name("body") or node
    body = body_of(code, note)
    return Case(
        *(path, tuple(scope), name, node.start_point[0] + 1, words(code)),
        *(body.all_assertions(helpers), body.vacuous, [*skips, *body.skips]),
        is_empty=[word for word in words(code) if word != "return"] == ["{", "}"],
    )


def _swallows_failures(clause: Node) -> bool:
    if clause.type != "catch_clause":
        return False
    # Only Java says what it catches, and a failed assertion is no `Exception` there.
    types = [text(each) for each in walk(clause) if each.type == "catch_type"]
    catches = not types or re.search(r"\b(AssertionError|Error|Throwable)\b", types[0])
    return bool(catches) and not _PASSES_ON.search(part(clause, "body"))


def _is_lost(node: Node) -> bool:
    """Say whether an assertion is never reached, or its failure is caught and dropped."""
    for outer in above(node):
        is_branch = outer.type in ("if_statement", "if_expression")
        is_dead = is_branch and part(outer, "condition").strip("() ") == "false"
        if is_dead and node == outer.child_by_field_name("consequence"):
            return True
        if outer.type in ("block", "statement_block", "statement_list") and b"return" in (
            outer.text or b""
        ):
            earlier = (each for each in outer.children if each.end_byte <= node.start_byte)
            if any(_RETURNS.match(each.text or b"") for each in earlier):
                return True
        if outer.type == "try_statement" and node == outer.child_by_field_name("body"):
            return any(map(_swallows_failures, outer.children)) or _is_lost(outer)
        if _FUNCTION.fullmatch(outer.type) or outer.type.endswith(("_declaration", "_item")):
            break
        node = outer
    return False
