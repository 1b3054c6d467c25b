"""Unified diffs as models write them: the context is right, and the numbers often are not."""

import re
from dataclasses import dataclass, field

from devbot_agent.workspace import ToolError

_FORM = "Give a unified diff: --- a/PATH, +++ b/PATH, then hunks that start with @@."
_BETWEEN_FILES = re.compile(r"diff |index |(new|deleted) file mode|similarity |rename |```")


@dataclass
class Hunk:
    """A run of lines, each marked as kept, removed or added."""

    near: int | None
    """The line at which it says that it starts."""
    lines: list[tuple[str, str]] = field(default_factory=list)
    unended: set[str] = field(default_factory=set)
    """The marks of the lines that are said to have no newline."""


@dataclass
class FilePatch:
    """One file's part of a diff. A path of None is /dev/null."""

    old: str | None
    new: str | None
    hunks: list[Hunk] = field(default_factory=list)

    def applied_to(self, text: str) -> str:
        """Return the patched text. Lines that are kept keep their bytes."""
        lines = re.findall(r"[^\n]*\n|[^\n]+", text)
        bare = [line.rstrip("\r\n") for line in lines]
        ending = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        is_unended = bool(text) and not text.endswith("\n")
        if is_unended:
            lines[-1] += ending

        result, position = [], 0
        for number, hunk in enumerate(self.hunks, 1):
            start = self._place(hunk, number, bare, position)
            result += lines[position:start]
            position = start
            for mark, line in hunk.lines:
                if mark != "-":
                    result.append(line + ending if mark == "+" else lines[position])
                position += mark != "+"
            is_unended = bool(hunk.unended - {"-"}) if hunk.unended else is_unended

        patched = "".join([*result, *lines[position:]])
        return re.sub(r"\r?\n\Z", "", patched) if is_unended else patched

    def _place(self, hunk: Hunk, number: int, lines: list[str], earliest: int) -> int:
        wanted = [line for mark, line in hunk.lines if mark != "+"]
        if not wanted:
            return min(max(len(lines) if hunk.near is None else hunk.near, earliest), len(lines))

        places = [
            start
            for start in range(earliest, len(lines))
            if lines[start] == wanted[0] and lines[start : start + len(wanted)] == wanted
        ]
        if not places and hunk.lines[-1] == (" ", ""):
            hunk.lines.pop()  # It only sets the hunk off from the next.
            return self._place(hunk, number, lines, earliest)
        if len(places) == 1:
            return places[0]
        if hunk.near and hunk.near - 1 in places:
            return hunk.near - 1
        problem = (
            f"fits in {len(places)} places. Give it more context" if places else "does not fit"
        )
        raise ToolError(f"Hunk {number} of {self.old or self.new} {problem}. Nothing was changed.")


def parse_patch(diff: str) -> list[FilePatch]:
    """Read a diff."""
    lines = diff.replace("\r\n", "\n").rstrip("\n").split("\n")
    patches: list[FilePatch] = []
    hunk: Hunk | None = None
    position = 0
    while position < len(lines):
        line, following = lines[position], [*lines[position + 1 : position + 3], "", ""]
        position += 1
        # Inside a hunk, only the @@ that follows tells a header from a changed `-- comment`.
        is_header = line.startswith("--- ") and following[0].startswith("+++ ")
        if is_header and (hunk is None or following[1].startswith("@@")):
            patches.append(FilePatch(_path(line, "a/"), _path(following[0], "b/")))
            hunk, position = None, position + 1
        elif line.startswith("@@") and patches:
            near = re.match(r"@@ -(\d{1,9})", line)
            patches[-1].hunks.append(hunk := Hunk(int(near[1]) if near else None))
        elif _BETWEEN_FILES.match(line):
            hunk = None
        elif hunk and hunk.lines and line.startswith("\\"):
            hunk.unended.add(hunk.lines[-1][0])
        elif hunk and line[:1] in " +-":
            hunk.lines.append((line[:1] or " ", line[1:]))
        elif patches and line.strip():
            raise ToolError(f"This line is not part of a hunk: {line[:200]!r}. {_FORM}")

    if not patches or not all(each.old or each.new for each in patches):
        raise ToolError(f"The diff names no file. {_FORM}")
    return patches


def _path(header: str, prefix: str) -> str | None:
    path = header[4:].partition("\t")[0].strip().strip('"')
    return None if path == "/dev/null" else path.removeprefix(prefix)
