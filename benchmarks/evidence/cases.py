"""The pinned changes."""

import re
from pathlib import Path

from pydantic import TypeAdapter

from benchmarks.evidence.releases import PYTHON, Files, Release
from devbot.core.value import Value

FILE = Path(__file__).with_name("cases.json")
PYTEST = (
    # A fault can make a test loop for ever. Seconds of CPU do not depend on the machine's load.
    *("sh", "-c", 'ulimit -t 15; exec "$@"', "sh"),
    *("env", "PYTHONPATH=src:.", str(PYTHON), "-m", "pytest", "-q", "-o", "addopts="),
)

_TESTS = re.compile(r"(^|/)tests?/|^test_[^/]*\.py$")


class Spoilable(Value):
    """What spoiling needs to know of a change."""

    failing: tuple[str, ...]
    """The tests that fail without the fix, as `file::name`."""
    fault: str
    """A function to break, as `file::name`."""
    broken: tuple[str, ...]
    """The tests that then fail."""


class Case(Value):
    """What one release did to a project's package and tests."""

    old: Release
    new: Release
    test_files: tuple[str, ...]
    """What `check` runs: those that change, and those that fail without the fix."""
    spoilable: Spoilable | None = None
    """None if its tests pass on the old source too."""

    @property
    def name(self) -> str:
        """The project and both versions."""
        return f"{self.new.project} {self.old.version} to {self.new.version}"


class Pair(Value):
    """A project's files before and after a change."""

    before: Files
    after: Files

    @classmethod
    def of(cls, old: Release, new: Release) -> "Pair":
        """Hold documents, CI and packaging at the newer release, so that only code differs."""
        own = re.compile(rf"(src/)?{re.escape(new.project)}(/|\.py$)")
        after = new.files()
        code = {
            path: text for path, text in old.files().items() if is_test(path) or own.match(path)
        }
        rest = {
            path: text for path, text in after.items() if not (is_test(path) or own.match(path))
        }
        return cls(before=rest | code, after=after)

    @property
    def tests_only(self) -> Files:
        """The new tests on the old source."""
        return _mixed(source=self.before, tests=self.after)

    @property
    def source_only(self) -> Files:
        """The old tests on the new source."""
        return _mixed(source=self.after, tests=self.before)


def is_test(path: str) -> bool:
    """Say whether a file belongs to a project's tests, without asking devbot."""
    return bool(_TESTS.search(path))


def load() -> list[Case]:
    """Read the cases."""
    return TypeAdapter(list[Case]).validate_json(FILE.read_bytes())


def save(cases: list[Case]) -> None:
    """Write the cases, one to a line."""
    FILE.write_text("[\n" + ",\n".join(case.model_dump_json() for case in cases) + "\n]\n")


def _mixed(source: Files, tests: Files) -> Files:
    kept = {path: content for path, content in source.items() if not is_test(path)}
    return kept | {path: content for path, content in tests.items() if is_test(path)}
