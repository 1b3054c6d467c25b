"""A ticket's YAML front matter: read it, and change its status in place."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import yaml

from devbot.core import limits
from devbot.core.errors import ConfigError, ServiceError
from devbot.core.text import one_line

_BOM = "\ufeff"
_NEWLINE = re.compile(r"\r\n|\r|\n")
_OPENING = re.compile(rf"{_BOM}?\s*---[ \t]*(?:{_NEWLINE.pattern})")
_CLOSING = re.compile(r"(?<=[\r\n])(?:---|\.\.\.)[ \t]*(?=[\r\n]|\Z)")
_FIELDS = (
    "key",
    "status",
    "labels",
    "priority",
    "project",
    "type",
    "components",
    "blocked_by",
    "created",
)
_CLOSED = re.compile(
    r"done|closed|resolved|fixed|completed?|cancell?ed|rejected|duplicate|won'?t[ _-]?(?:do|fix)",
    re.IGNORECASE,
)
_PROJECT_KEY = re.compile(r"([A-Za-z][A-Za-z0-9_]*)-[0-9]+")
_FIX = "Write it as `name: value` lines between two `---` lines."


class FrontMatter:
    """The fields at the top of a file. Each is text, so that `key: 007` keeps its zeros."""

    def __init__(self, text: str, path: Path) -> None:
        self._text = text
        self._path = path
        self._span: tuple[int, int] | None = None
        self._nodes: dict[str, yaml.Node] = {}
        self.body = text.removeprefix(_BOM)

        if opening := _OPENING.match(text):
            if not (closing := _CLOSING.search(text, opening.end())):
                raise ConfigError(f"The front matter of {path} is never closed.", _FIX)
            self._span = opening.end(), closing.start()
            self._nodes = self._parse(*self._span)
            self.body = text[closing.end() :]

        self.key = one_line(self._value("key") or path.stem)
        self.status = self._value("status")
        self.closed = bool(_CLOSED.fullmatch(self.status or ""))
        self.labels = self._names("labels")
        self.priority = self._value("priority")
        self.components = self._names("components")
        self.blocked_by = self._names("blocked_by")
        self.created = _moment(self._value("created"))

        numbered = _PROJECT_KEY.fullmatch(self.key)
        self.type = self._value("type")
        self.project = self._value("project") or (numbered[1] if numbered else None)

    def with_status(self, status: str) -> str:
        """Return the file's text with this status, and every other character as it was."""
        start, end, written = self._edit(_as_yaml(status))
        text = self._text[:start] + written + self._text[end:]

        # YAML has forms, such as anchors and `{...}`, that an edit in place would break.
        try:
            result = FrontMatter(text, self._path)
            if (result.key, result.status, result.labels) == (self.key, status, self.labels):
                return text
        except ConfigError:
            pass
        raise ServiceError(f"Cannot set the status in the front matter of {self._path}.", _FIX)

    def _edit(self, value: str) -> tuple[int, int, str]:
        newline = found[0] if (found := _NEWLINE.search(self._text)) else "\n"
        if self._span is None:
            top = len(self._text) - len(self.body)
            return top, top, newline.join(["---", f"status: {value}", "---", ""])

        first, last = self._span
        if (node := self._nodes.get("status")) is None:
            return last, last, f"status: {value}{newline}"

        start = first + node.start_mark.index
        old = self._text[start : first + node.end_mark.index].rstrip()
        return start, start + len(old), value if old else f" {value}"

    def _parse(self, start: int, end: int) -> dict[str, yaml.Node]:
        if end - start > limits.FRONT_MATTER_CHARACTERS:
            raise self._invalid("is over the limit of 64 KiB", "Move its data into the text.")
        # The C loader is many times faster, but deep enough nesting overflows its stack.
        loader = yaml.CSafeLoader if end - start < 2 * limits.KIB else yaml.SafeLoader
        try:
            root = yaml.compose(self._text[start:end], loader)
        except yaml.MarkedYAMLError as error:
            offset = start + (error.problem_mark.index if error.problem_mark else 0)
            line = len(_NEWLINE.findall(self._text, 0, offset)) + 1
            raise self._invalid(f"is not YAML: {error.problem} (line {line})") from None
        except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
            raise self._invalid("has a control character, or is nested too deeply") from None

        if root is not None and not isinstance(root, yaml.MappingNode):
            raise self._invalid("has no fields")

        nodes: dict[str, yaml.Node] = {}
        for name_node, node in root.value if root else []:
            name = name_node.value.lower() if isinstance(name_node, yaml.ScalarNode) else ""
            if name in nodes:
                raise self._invalid(f"has `{name}` twice", "Keep one.")
            if name in _FIELDS:
                nodes[name] = node
        return nodes

    def _value(self, name: str) -> str | None:
        return (self._scalar(name, self._nodes[name]) or None) if name in self._nodes else None

    def _names(self, field: str) -> tuple[str, ...]:
        if isinstance(node := self._nodes.get(field), yaml.SequenceNode):
            names = [self._scalar(field, item) for item in node.value]
        else:
            names = (self._value(field) or "").split(",")
        return tuple(filter(None, map(str.strip, names)))

    def _scalar(self, name: str, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise self._invalid(f"has a list or a mapping in `{name}`", "Put the value in quotes.")
        return "" if node.tag.endswith(":null") else " ".join(node.value.split())

    def _invalid(self, problem: str, fix: str = _FIX) -> ConfigError:
        return ConfigError(f"The front matter of {self._path} {problem}.", fix)


def _as_yaml(status: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d][\w -]*", status) and yaml.safe_load(status) == status
    return status if is_plain else json.dumps(status, ensure_ascii=False)


def _moment(text: str | None) -> datetime | None:
    """Read a date or a time. One with no zone is UTC's."""
    with suppress(ValueError):
        written = datetime.fromisoformat(text or "")
        return written if written.tzinfo else written.replace(tzinfo=UTC)
    return None
