"""Taking a shell script apart into the simple commands that it would run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

UNKNOWN = "\0"
"""Stands in a word for what only the shell can know, such as a variable's value."""

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "fish"})

# Each runs its arguments as a command. Listed with it are its options that take a value.
_WRAPPERS = {
    "env": ("-u", "-C", "--unset", "--chdir"),
    "timeout": ("-s", "-k", "--signal", "--kill-after"),
    "xargs": ("-I", "-n", "-P", "-d", "-L", "-s", "-a", "-E"),
    "nice": ("-n",),
    "watch": ("-n",),
    "exec": ("-a",),
    **dict.fromkeys(("command", "builtin", "nohup", "time", "setsid", "stdbuf", "busybox"), ()),
}
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_PLAIN_NODES = (
    *(
        "program",
        "list",
        "pipeline",
        "command",
        "command_name",
        "word",
        "number",
        "string",
        "string_content",
    ),
    *(
        "raw_string",
        "concatenation",
        "redirected_statement",
        "file_redirect",
        "file_descriptor",
        "comment",
    ),
)
_DEEPEST = 8


class UnreadableError(Exception):
    """The script is not valid, or is nested too deeply to follow."""


@dataclass(frozen=True)
class Command:
    """A program and its arguments."""

    words: tuple[str, ...]
    is_piped: bool = False
    """Another command's output is its input."""

    @property
    def program(self) -> str:
        """Its name, wherever it is."""
        return PurePosixPath(self.words[0]).name

    @property
    def text(self) -> str:
        """What rules are matched against."""
        return " ".join(self.words)


@dataclass(frozen=True)
class Script:
    """All that can be known of a script without running it."""

    commands: tuple[Command, ...] = ()
    """Wrappers such as `env` are here, and so is what they wrap."""
    written: tuple[str, ...] = ()
    """The targets of redirections."""
    read: tuple[str, ...] = ()
    is_plain: bool = True
    """It has only literal words, pipes and lists: no variable, function, loop or substitution."""

    def __add__(self, other: "Script") -> "Script":
        return Script(
            self.commands + other.commands,
            self.written + other.written,
            self.read + other.read,
            self.is_plain and other.is_plain,
        )


def parse(text: str, depth: int = 0) -> Script:
    """Take a script apart, with the scripts that it hands to other shells."""
    # The shell joins continued lines before it looks for words, and the parser does not.
    source = re.sub(r"(?<=[^\s\\])\\\n(?=\S)", "", text).encode(errors="replace")
    root = Parser(Language(tree_sitter_bash.language())).parse(source).root_node
    if root.has_error or depth > _DEEPEST or UNKNOWN in text:
        raise UnreadableError

    script, waiting = Script(), [(root, False)]
    while waiting:
        node, is_piped = waiting.pop()
        if node.type == "command":
            script += _unwrapped(Command(tuple(_words(node)), is_piped), depth)
        elif node.type == "file_redirect":
            script += _redirection(node)
        script = script if node.type in _PLAIN_NODES else replace(script, is_plain=False)
        children = list(enumerate(node.named_children))[::-1]
        waiting += [(it, is_piped or (node.type == "pipeline" and n > 0)) for n, it in children]
    return script


def _words(command: Node) -> Iterator[str]:
    yield from map(_literal, command.children_by_field_name("name"))
    yield from map(_literal, command.children_by_field_name("argument"))
    # In `git >log push`, the parser gives `push` to the redirection.
    statement: Node | None = command
    while statement and statement.type in ("command", "list", "pipeline"):
        statement = statement.parent if statement.end_byte == command.end_byte else None
    if statement and statement.type == "redirected_statement":
        for redirect in statement.children_by_field_name("redirect"):
            yield from map(_literal, redirect.children_by_field_name("destination")[1:])
            yield from map(_literal, redirect.children_by_field_name("argument"))


def _literal(node: Node) -> str:
    text = (node.text or b"").decode(errors="replace")
    match node.type:
        case "word" | "number":
            return re.sub(r"\\(.)", r"\1", text)
        case "string_content":
            return re.sub(r'\\([$`"\\])', r"\1", text)
        case "raw_string":
            return text[1:-1]
        case "string" if all(each.type == "string_content" for each in node.named_children):
            return re.sub(r'\\([$`"\\])', r"\1", text[1:-1])
        case "command_name" | "concatenation" | "string":
            return "".join(map(_literal, node.named_children))
    return UNKNOWN


def _redirection(node: Node) -> Script:
    targets = tuple(map(_literal, node.children_by_field_name("destination")[:1]))
    operator = next(each.type for each in node.children if not each.is_named)
    if operator.endswith("&") and all(map(str.isdigit, targets)):
        return Script()
    return Script(written=targets) if ">" in operator else Script(read=targets)


def _unwrapped(command: Command, depth: int) -> Script:
    if depth > _DEEPEST:
        raise UnreadableError
    if not command.words:
        return Script()
    script, rest = Script((command,)), list(command.words[1:])

    if command.program in SHELLS:
        flags = [n for n, word in enumerate(rest[:-1]) if re.fullmatch(r"-[a-z]*c[a-z]*", word)]
        return script + parse(rest[flags[0] + 1], depth + 1) if flags else script
    if command.program == "find":
        for start in (n + 1 for n, word in enumerate(rest) if word in _FIND_RUNS):
            end = next((n for n in range(start, len(rest)) if rest[n] in (";", "+")), len(rest))
            found = rest[0] if not rest[0].startswith("-") else "."
            words = tuple(word.replace("{}", f"{found}/found") for word in rest[start:end])
            script += _unwrapped(Command(words), depth + 1)
    if command.program in _WRAPPERS and rest[:1] not in (["-v"], ["-V"]):
        while rest and re.match(r"-|\w+=|\d+(\.\d+)?[smhd]?$", rest[0]):
            del rest[: 2 if rest[0] in _WRAPPERS[command.program] else 1]
        if rest and " " in rest[0]:  # As `env -S` and `watch` take it.
            return script + parse(" ".join(rest), depth + 1)
        fed = [UNKNOWN] if rest and command.program == "xargs" else []
        script += _unwrapped(replace(command, words=(*rest, *fed)), depth + 1)
    return script
