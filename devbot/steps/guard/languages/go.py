"""Go's tests, with `testing` and testify."""

import re

import tree_sitter_go
from tree_sitter import Node

from devbot.steps.guard.cases import Body, Case, Skipping
from devbot.steps.guard.languages import syntax
from devbot.steps.guard.languages.syntax import arguments, part, text

_TEST = re.compile(r"(Test|Fuzz)(?![a-z]|Main$)\w*")
_FAILS = re.compile(r"(t|tt|tb|f|\w+\.T\(\))\.(Errorf?|Fatalf?|Fail|FailNow)")
_ASSERTS = re.compile(
    r"(assert|require|is|qt|\w+\.(Require|Assert)\(\))\.(?!New$)\w+|(assert|require|check)[A-Z]\w*"
    r"|(s|suite)\.((Not|No)?(Equal|Nil|Error|Empty|Contains)\w*|True|False|Len)"
)
_SKIPS = re.compile(r"(t|tt|tb|f|\w+\.T\(\))\.(Skipf?|SkipNow)")
_CONSTRAINT = re.compile(rb"^//go:build (.*)", re.MULTILINE)


def cases(path: str, source: bytes) -> list[Case]:
    """Read a file's tests."""
    if not path.endswith("_test.go"):
        return []
    root = syntax.parse(tree_sitter_go.language(), source)
    kinds = ("function_declaration", "method_declaration")
    functions = [(part(node, "name"), node) for node in syntax.walk(root) if node.type in kinds]
    helpers = {name: syntax.body_of(node, _note) for name, node in functions}
    tags = _CONSTRAINT.findall(source.partition(b"\npackage ")[0])
    skips = [Skipping("a build constraint", tag.strip() == b"ignore") for tag in tags]
    return [
        syntax.case(
            path, re.findall(r"(\w+)\)", part(node, "receiver")), name, node, _note, helpers, skips
        )
        for name, node in functions
        if _TEST.fullmatch(name)
    ]


def _note(node: Node, body: Body) -> None:
    if node.type != "call_expression":
        return
    name = part(node, "function")
    body.calls.append(name)
    if _SKIPS.fullmatch(name):
        body.skips.append(Skipping(name, syntax.runs_always(node)))
    elif _FAILS.fullmatch(name):
        syntax.claim(body, node)
    elif _ASSERTS.fullmatch(name):
        values = [value for value in map(text, arguments(node)) if value != "t"]
        compares = name.endswith(".Equal")
        is_plain = compares or name.endswith(".True")
        syntax.claim(
            body, node, vacuous=is_plain and syntax.holds_anyway(values, compares=compares)
        )
