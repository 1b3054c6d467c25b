"""What `{tests}` stands for in a command."""

import re
import shlex
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

_WORD = "{tests}"
# `${tests}` is the shell's own.
_PLACEHOLDER = re.compile(r"(?<!\$)\{tests\}")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_ALONE = re.compile(r"(?<![^\s(;&|])\{tests\}(?![^\s);&|<>])")

_CODE = re.compile(r".*\.(py|[cm]?[jt]sx?|go|rs|java|kt|scala|cs|rb|php|exs|lua|dart|sh|bats|t)")
_RUNNERS = {
    r"\b(pytest|unittest)\b": r".*\.py",
    r"\bgo test\b|\bgotestsum\b": r".*_test\.go",
    r"\b(jest|vitest|mocha|node)\b": r".*\.[cm]?[jt]sx?",
}
_SUPPORT = re.compile(
    r"(^|/)(fixtures?|testdata|__(snapshots|mocks|fixtures)__)/|(^|/)(conftest|__init__)\.py$"
)
_NAMED_AS_A_TEST = re.compile(
    r"(^|/)(test_[^/]*|tests?\.\w+)$|([._-](test|spec)|Tests?|IT)\.\w+$|(^|/)__tests__/"
)


def takes_tests(command: str | tuple[str, ...]) -> bool:
    """Say whether a command has `{tests}`."""
    return bool(_PLACEHOLDER.search(_text(command)))


def check_placeholder(command: str | tuple[str, ...]) -> str | tuple[str, ...]:
    """Refuse a `{tests}` where file names would be read as code, or run together."""
    if isinstance(command, str):
        alone = len(_ALONE.findall(_QUOTED.sub("_", command)))
    else:
        alone = command.count(_WORD)
    if alone != len(_PLACEHOLDER.findall(_text(command))):
        raise ValueError(
            "{tests} is inside quotes or part of a longer argument.\n"
            "Make it an argument of its own. devbot quotes the file names."
        )
    return command


def runnable(
    command: str | tuple[str, ...], changed: Collection[str], every: Collection[str]
) -> list[str]:
    """Choose the files to run for the `changed` ones, among `every` test file of the project.

    If only fixtures or data changed, they are the tests nearest to those.
    """
    kinds = [kind for runner, kind in _RUNNERS.items() if re.search(runner, _text(command))]
    language = re.compile("|".join(kinds), re.DOTALL) if kinds else _CODE
    code = {path for path in every if language.fullmatch(path) and not _SUPPORT.search(path)}
    # Where no file is named as a test, as in Mocha's `test/`, helpers cannot be told apart.
    tests = set(filter(_NAMED_AS_A_TEST.search, code)) or code or set(() if kinds else every)
    chosen = tests.intersection(changed)
    return sorted(chosen or {test for path in changed for test in _nearest(path, tests)})


def filled(command: str | tuple[str, ...], files: Iterable[str]) -> str | tuple[str, ...]:
    """Put files in the place of `{tests}`."""
    words = arguments(files)
    if isinstance(command, str):
        return _PLACEHOLDER.sub(lambda _: shlex.join(words), command)
    return tuple(word for each in command for word in (words if each == _WORD else [each]))


def arguments(files: Iterable[str]) -> list[str]:
    """Name test files as a runner takes them."""
    return list(dict.fromkeys(map(_argument, files)))


def _argument(path: str) -> str:
    if path.endswith("_test.go"):
        # Go compiles only the files that it is given, so it gets the package.
        folder = path.rpartition("/")[0]
        return f"./{folder}" if folder else "."
    # These would start an option, or name a file of options.
    return f"./{path}" if path.startswith(("-", "+", "@")) else path


def _nearest(path: str, tests: Collection[str]) -> list[str]:
    for folder in PurePosixPath(path).parents:
        prefix = f"{folder}/" if folder.parts else ""
        if found := [test for test in tests if test.startswith(prefix)]:
            return found
    return []


def _text(command: str | tuple[str, ...]) -> str:
    return command if isinstance(command, str) else " ".join(command)
