"""Describing a command that failed, for the agent and for people."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Mapping

from devbot.core import limits
from devbot.core.agent import Exit
from devbot.core.markup import fenced
from devbot.core.text import listed, one_line, plain, tail

_MOST_DETAILED = 5
_MOST_NAMED = 30
_DETAIL_CHARACTERS = 1200

_COMPLAINT = re.compile(
    r"(?i:\b(fail(s|ed|ure)?|errors?|fatal|panic(ked)?|not ok|not found|cannot|no such)\b)"
    r"|\w(Error|Exception)\b|^E |[✖✕✗●]"
)
# Totals and passing tests differ with each new test, whatever becomes of it.
_BESIDE_THE_POINT = re.compile(
    r"\b\d+ (passed|failed|passing|failing|errors?|tests?)\b|\b(fail|failures|errors)[=: ]+\d"
    r"|\bPASS(ED)?\b|\.\.\. ok$|^\s*(ok |[✔✓]|# Subtest)",
)
_VARYING = re.compile(r"0x[0-9a-f]+|\d+(\.\d+)?|/tmp\S*|/var/folders/\S*|[\s=_-]+")


def shown(command: str | tuple[str, ...]) -> str:
    """Write a command as a person would type it."""
    return one_line(command if isinstance(command, str) else shlex.join(command))


def how_it_failed(command: str | tuple[str, ...], ended: Exit, timeout: float | None) -> str:
    """Say how a command ended, with the end of each stream."""
    streams = [plain(stream).strip("\n") for stream in (ended.stdout, ended.stderr)]
    output = "\n".join(tail(each, limits.FEEDBACK_CHARACTERS // 2) for each in streams if each)
    said = f":\n\n{fenced(output)}" if output.strip() else ", and printed nothing."
    return f"`{shown(command)}` {how_it_ended(ended, timeout)}{said}"


def how_it_ended(ended: Exit, timeout: float | None) -> str:
    """Finish a sentence that starts with the command."""
    if ended.timed_out:
        return f"was stopped at its time limit of {timeout or limits.COMMAND_SECONDS:g} s"
    return f"exited with {ended.code}"


def failing_tests(failures: Mapping[str, str], on_base: Collection[str]) -> str:
    """Name the failing tests, and show what the first few said. The change's own come first."""
    new = [name for name in failures if name not in on_base]
    parts = [f"Failing: {listed(new, _MOST_NAMED)}."] if new else []
    if on_base:
        names = listed(on_base, _MOST_NAMED)
        parts.append(f"Failing on the base too, so not caused by this change: {names}.")
    details = (f"{name}\n{_ends(failures[name])}" for name in [*new, *on_base][:_MOST_DETAILED])
    return "\n\n".join([*parts, *(fenced(each.strip()) for each in details)])


def _ends(text: str) -> str:
    """Drop a long text's middle: Java puts the cause first, and Python last."""
    if len(text) <= _DETAIL_CHARACTERS:
        return text
    half = _DETAIL_CHARACTERS // 2
    return f"{text[:half]}\n[...]\n{text[-half:]}"


def adds_nothing(failure: Exit, earlier: Exit, arguments: Collection[str] = ()) -> bool:
    """Say whether a failure ends as an earlier one did, and has no complaint that it lacked.

    Times, line numbers and addresses are set aside, as are the `arguments` that runners echo.
    """
    if failure.timed_out or earlier.timed_out:
        return failure.timed_out == earlier.timed_out
    if failure.code != earlier.code:
        return False
    new, old = (_complaints(each, arguments) for each in (failure, earlier))
    return new <= old if new else not old


def _complaints(ended: Exit, arguments: Collection[str]) -> Counter[str]:
    output = plain(ended.output)
    for argument in sorted(arguments, key=len, reverse=True):
        output = output.replace(argument, "") if argument != "." else output
    lines = [line for line in output.splitlines() if not _BESIDE_THE_POINT.search(line)]
    telling = [line for line in lines if _COMPLAINT.search(line)] or lines
    return Counter(filter(None, (_VARYING.sub("", line) for line in telling)))
