"""Tools that look at files."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Annotated

import regex
from pathspec import GitIgnoreSpec
from pydantic import Field

from devbot_agent.bench import Bench
from devbot_agent.tools.overflow import room_in
from devbot_agent.workspace import ToolError, content_of

_MOST_RESULTS = 5000
_MOST_ALTERNATIVES = 1000
_MATCH_CHARACTERS = 400
_SEARCH_SECONDS = 60

_Positive = Annotated[int, Field(ge=1)]


@dataclass(frozen=True)
class Reading:
    """`read`, `list`, `glob` and `grep`."""

    bench: Bench

    def read(self, path: str, start: _Positive = 1, lines: _Positive = 2000) -> str:
        """Read a text file. Each line comes after its number and a tab, which are not in the file.

        Args:
            path: The file.
            start: The first line to show.
            lines: The most lines to show.
        """
        file = self.bench.readable("read", path)
        every = _lines_of(file)
        if start > len(every):
            return f"The file has {len(every)} lines."

        shown: list[str] = []
        room = room_in(self.bench.job) - 200
        for number, line in enumerate(every[start - 1 : start - 1 + lines], start):
            room -= len(line) + 8
            if room < 0 and shown:
                break
            shown.append(f"{number}\t{line}")
        if (following := start + len(shown)) <= len(every):
            shown.append(f"[The file has {len(every)} lines. Read on with start={following}.]")
        return "\n".join(shown) + self.bench.guides_for(file)

    def list(self, path: str = ".") -> str:
        """List one folder. A folder's name ends with / and a link's with @.

        Args:
            path: The folder.
        """
        entries = sorted(self.bench.readable("list", path).iterdir())
        marked = [
            each.name + ("@" if each.is_symlink() else "/" * each.is_dir())
            for each in entries
            if each.name != ".git" and not self.bench.hiding("list", each)
        ]
        return "\n".join(marked) or "The folder is empty."

    def glob(self, pattern: str, path: str = ".") -> str:
        """Find files by name, leaving out those that git ignores.

        Args:
            pattern: Such as *.py, which matches at any depth, or src/**/test_*.{js,ts}.
            path: The folder to look in.
        """
        return _listed(map(self.bench.workspace.name_of, self._files("glob", path, pattern)))

    def grep(
        self, pattern: str, path: str = ".", glob: str = "*", ignore_case: bool = False
    ) -> str:
        """Find the lines that match a regular expression, in files that git does not ignore.

        Args:
            pattern: In Python's syntax.
            path: The file or folder to look in.
            glob: Only files whose names match this.
            ignore_case: Whether capitals match small letters.
        """
        try:
            wanted = regex.compile(pattern, regex.MULTILINE | regex.IGNORECASE * ignore_case)
            return _listed(self._matches(wanted, self._files("grep", path, glob)))
        except regex.error as error:
            raise ToolError(f"The pattern is not a regular expression: {error}.") from None
        except TimeoutError:
            raise ToolError(f"The search took over {_SEARCH_SECONDS} s. Narrow it.") from None

    def _files(self, tool: str, path: str, pattern: str) -> Iterator[Path]:
        top, workspace = self.bench.readable(tool, path), self.bench.workspace
        if not top.exists():
            raise ToolError(f"There is no {path}.")
        spec = GitIgnoreSpec.from_lines(_alternatives(pattern.removeprefix("./")))
        for file in workspace.files(top):
            names = {workspace.name_of(file), str(file.relative_to(top))}
            real = workspace.resolve(str(file)) if file.is_symlink() else file
            if any(map(spec.match_file, names)) and not self.bench.hiding(tool, real):
                yield file

    def _matches(self, wanted: "regex.Pattern[str]", files: Iterator[Path]) -> Iterator[str]:
        deadline = time.monotonic() + _SEARCH_SECONDS
        for file in files:
            every = []
            with suppress(ToolError, OSError):
                every = _lines_of(file)
            # Most files have no match, and one search of the whole is far quicker.
            if not wanted.search("\n".join(every), timeout=_left_until(deadline)):
                continue
            for number, line in enumerate(every, 1):
                if found := wanted.search(line, timeout=_left_until(deadline)):
                    near = line[max(found.start() - _MATCH_CHARACTERS // 2, 0) :]
                    name = self.bench.workspace.name_of(file)
                    yield f"{name}:{number}:{near[:_MATCH_CHARACTERS]}"


def _lines_of(file: Path) -> list[str]:
    text = content_of(file).removeprefix("\ufeff").replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def _left_until(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def _alternatives(pattern: str) -> list[str]:
    """Spell out braces, which git's patterns lack."""
    parts = regex.split(r"\{([^{}]*,[^{}]*)\}", pattern)
    choices = [part.split(",") if place % 2 else [part] for place, part in enumerate(parts)]
    if math.prod(map(len, choices)) > _MOST_ALTERNATIVES:
        raise ToolError(f"The braces make over {_MOST_ALTERNATIVES} patterns. Use fewer.")
    return ["".join(each) for each in product(*choices)]


def _listed(results: Iterator[str]) -> str:
    found = list(islice(results, _MOST_RESULTS + 1))
    if len(found) > _MOST_RESULTS:
        found[-1] = f"[There are more than {_MOST_RESULTS}. Narrow the search.]"
    return "\n".join(found) or "Nothing was found."
