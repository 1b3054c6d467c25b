"""Reading JUnit XML reports. Agent-written code makes them, so nothing in them is trusted."""

import os
import stat
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from devbot.core import limits
from devbot.core.errors import DevbotError
from devbot.core.text import one_line, plain

_MOST_BYTES = 32 * limits.MIB
_MOST_FILES = 10_000


class ReportError(DevbotError):
    """A report that cannot be used."""


@dataclass(frozen=True)
class Report:
    """What became of each test."""

    passed: int
    skipped: int
    failures: dict[str, str]
    """What each failing test said, by its name."""

    @property
    def tally(self) -> str:
        """The counts, in a few words."""
        counts = {"failed": len(self.failures), "passed": self.passed, "skipped": self.skipped}
        return ", ".join(f"{n} {word}" for word, n in counts.items() if n) or "no tests"


def check_pattern(pattern: str) -> str:
    """Refuse a path that could name nothing in the worktree."""
    parts = PurePosixPath(pattern).parts
    if not parts or parts[0].startswith("/") or ".." in parts or "\0" in pattern:
        raise ValueError("not a path inside the worktree.\nGive one from the repository's root.")
    if any("**" in part and part != "**" for part in parts):
        raise ValueError("** is part of a longer name.\nWrite it as in reports/**/*.xml.")
    return pattern


class ExpectedReport:
    """The report of a command that is about to run. Files that it leaves untouched are stale."""

    def __init__(self, root: Path, pattern: str) -> None:
        self._root, self._pattern = root.resolve(), pattern
        self._before = dict(self._stamps())

    def read(self, redact: Callable[[str], str]) -> Report:
        """Read the files that have been written since. Raises `ReportError`."""
        found = dict(self._stamps())
        if len(found) > _MOST_FILES:
            raise ReportError(f"{self._pattern} matches over {_MOST_FILES} files")
        if not (fresh := [file for file in found if found[file] != self._before.get(file)]):
            raise ReportError(f"the command did not write {self._pattern}")

        cases: list[ElementTree.Element] = []
        room = _MOST_BYTES
        for file in sorted(fresh):
            content = self._content(file, room)
            room -= len(content)
            cases += _cases(content, self._name(file))
        return _summed(cases, redact)

    def _stamps(self) -> Iterator[tuple[Path, tuple[int, ...]]]:
        with suppress(OSError):
            for file in islice(self._root.glob(self._pattern), _MOST_FILES + 1):
                about = file.lstat()
                yield file, (about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns)

    def _content(self, file: Path, room: int) -> bytes:
        name, real = self._name(file), Path(os.path.realpath(file))
        if not real.is_relative_to(self._root):
            raise ReportError(f"{name} leads outside the worktree")
        try:
            # Opening a named pipe would otherwise wait for ever.
            descriptor = os.open(real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                    raise ReportError(f"{name} is not a file")
                content = os.fdopen(descriptor, "rb", closefd=False).read(room + 1)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise ReportError(f"{name} cannot be read: {error.strerror}") from None
        if len(content) > room:
            raise ReportError(f"{self._pattern} is over {_MOST_BYTES // limits.MIB} MiB")
        return content

    def _name(self, file: Path) -> str:
        return one_line(str(file.relative_to(self._root)))


class _WithoutEntities(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise ValueError("it has a DOCTYPE")


def _cases(content: bytes, name: str) -> Iterator[ElementTree.Element]:
    try:
        root = ElementTree.fromstring(content, ElementTree.XMLParser(target=_WithoutEntities()))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise ReportError(f"{name} is not JUnit XML: {one_line(str(error))}") from None
    if root.tag not in ("testsuites", "testsuite"):
        raise ReportError(f"{name} is not JUnit XML: it has no <testsuite>")
    return root.iter("testcase")


def _summed(cases: list[ElementTree.Element], redact: Callable[[str], str]) -> Report:
    passed = skipped = 0
    failures: dict[str, str] = {}
    seen = Counter[str]()
    for case in cases:
        faults = [each for each in case if each.tag in ("failure", "error")]
        if faults:
            # Redacted before anything is cut short, which could leave half of a credential.
            title = ".".join(filter(None, [case.get("classname"), case.get("name")]))
            name = one_line(redact(title)) or "(no name)"
            # Tests may share a name, and each must count.
            seen[name] += 1
            name += f" ({seen[name]})" if seen[name] > 1 else ""
            said = (faults[0].text or "").strip() or faults[0].get("message", "")
            failures[name] = plain(redact(said))
        elif case.find("skipped") is not None:
            skipped += 1
        else:
            passed += 1
    return Report(passed, skipped, failures)
