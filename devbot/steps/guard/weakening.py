"""Comparing the tests before a change with those after it, wherever each has gone."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import pairwise
from pathlib import PurePosixPath

from devbot.api import Finding
from devbot.core import limits
from devbot.core.globs import matcher
from devbot.core.text import one_line
from devbot.git.unpushed import Edit
from devbot.steps.guard.cases import Case, UnreadableError

_SOURCE_BYTES = 2 * limits.MIB
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_CHECKING = re.compile(rb"\b(?:def test|assert|expect\()")
_SKIPPING = re.compile(rb"\.(?:skip|xfail)")
_ALIKE = 0.6
_MOST_COMPARISONS = 250_000


def weakened_tests(
    edits: Sequence[Edit], read: Callable[[str | None], bytes], patterns: Sequence[str]
) -> list[Finding]:
    """Find the tests that are deleted, newly skipped, or left with fewer assertions."""
    is_test = matcher(patterns)

    def cases(path: str, blob: str | None) -> list[Case]:
        # Rust keeps its unit tests beside the code.
        return _cases_in(path, read(blob)) if is_test(path) or path.endswith(".rs") else []

    before, after, findings = [], [], []
    for edit in edits:
        old = None
        try:
            old = cases(edit.old_path, edit.old)
            for blob in edit.merged:
                theirs = {case.title for case in cases(edit.path, blob)}
                old = [case for case in old if case.title in theirs]
            after += cases(edit.path, edit.new)
            before += old
        except UnreadableError as error:
            if old or (old is None and _reads_weaker(read(edit.old), read(edit.new))):
                findings.append(_finding(edit.path, None, f"Its tests cannot be compared: {error}"))
    return [*findings, *_compare(before, after)]


def _reads_weaker(old: bytes, new: bytes) -> bool:
    """Go by words where the parser cannot, as with syntax newer than devbot's own Python."""
    lost = len(_CHECKING.findall(old)) - len(_CHECKING.findall(new))
    return lost > 0 or len(_SKIPPING.findall(new)) > len(_SKIPPING.findall(old))


def _cases_in(path: str, source: bytes) -> list[Case]:
    suffix = PurePosixPath(path).suffix
    if not source or suffix not in (".py", ".go", ".rs", ".java", *_SCRIPTS):
        return []
    if len(source) > _SOURCE_BYTES:
        raise UnreadableError("the file is over 2 MiB.")
    try:
        if suffix == ".py":
            from devbot.steps.guard.languages import python

            return python.cases(path, source)
        from devbot.steps.guard.languages import go, java, javascript, rust

        readers = {".go": go.cases, ".rs": rust.cases, ".java": java.cases}
        return readers.get(suffix, javascript.cases)(path, source)
    except RecursionError:
        raise UnreadableError("the file is nested too deeply.") from None


def _compare(before: list[Case], after: list[Case]) -> Iterator[Finding]:
    pairs, gone, new = _paired(before, after)
    # An assertion that turns up in another test was moved: the test was split, or two were joined.
    gained = Counter(assertion for case in new for assertion in case.assertions)
    for old, now in pairs:
        gained += Counter(now.assertions) - Counter(old.assertions)

    def not_moved(lost: Counter[str]) -> int:
        moved = lost & gained
        gained.subtract(moved)
        return (lost - moved).total()

    for old, now in pairs:
        missing = not_moved(Counter(old.assertions) - Counter(now.assertions))
        rewritten = (Counter(now.assertions) - Counter(old.assertions)).total()
        if problem := _how_weaker(old, now, missing - rewritten):
            yield _finding(now.path, now.line, f"The test {_named(now)} {problem}.")
    for old in gone:
        if not old.assertions or not_moved(Counter(old.assertions)):
            yield _finding(old.path, None, f"The test {_named(old)} is deleted or switched off.")
    for now in new:
        if skip := next((each for each in now.skips if each.always), None):
            yield _finding(
                now.path, now.line, f"The new test {_named(now)} is skipped ({skip.how})."
            )
        elif now.vacuous and not now.assertions:
            yield _finding(now.path, now.line, f"The new test {_named(now)} cannot fail.")
        elif now.is_empty:
            yield _finding(now.path, now.line, f"The new test {_named(now)} does nothing.")


def _how_weaker(old: Case, now: Case, lost: int) -> str | None:
    if not any(skip.always for skip in old.skips):
        added = [skip for skip in now.skips if skip not in old.skips] or now.skips
        if len(now.skips) > len(old.skips) or any(skip.always for skip in now.skips):
            return f"is newly skipped ({added[0].how})"
    if now.vacuous > old.vacuous and (lost > 0 or not now.assertions):
        return "has an assertion that can no longer fail"
    if lost > 0:
        return f"loses {lost} of its {len(old.assertions)} assertions"
    if now.is_empty and not old.is_empty:
        return "no longer does anything"
    if old.rows and now.rows is not None and now.rows < old.rows:
        return f"loses {old.rows - now.rows} of its {old.rows} sets of parameters"
    return None


def _paired(
    before: list[Case], after: list[Case]
) -> tuple[list[tuple[Case, Case]], list[Case], list[Case]]:
    """Find each test again, by the surest sign first. Return the pairs, the gone and the new."""
    signs: list[Callable[[Case], Hashable]] = [
        lambda case: (case.path, case.title, *case.words),
        lambda case: (case.path, case.title),
        lambda case: (case.name, *case.words),
        lambda case: tuple(case.words),
        lambda case: case.title,
        lambda case: case.name,
    ]
    found: dict[Case, Case] = {}
    for sign in signs:
        taken, waiting = set(found.values()), defaultdict(list)
        for case in reversed(after):
            if case not in taken:
                waiting[sign(case)].append(case)
        for case in before:
            if case not in found and waiting[sign(case)]:
                found[case] = waiting[sign(case)].pop()

    taken = set(found.values())
    found |= _alike([c for c in before if c not in found], [c for c in after if c not in taken])
    taken = set(found.values())
    gone, new = [c for c in before if c not in found], [c for c in after if c not in taken]
    return [(case, found[case]) for case in before if case in found], gone, new


def _alike(gone: list[Case], new: list[Case]) -> dict[Case, Case]:
    """Pair the tests that were both renamed and edited, by the pairs of words that they share."""
    gone = gone[: _MOST_COMPARISONS // max(len(new), 1)]
    phrases = {case: set(pairwise(("", *case.words))) for case in (*gone, *new)}
    scores = [
        (
            2 * len(phrases[old] & phrases[now]) / (len(phrases[old]) + len(phrases[now]) or 1),
            old,
            now,
        )
        for old in gone
        for now in new
    ]
    found: dict[Case, Case] = {}
    taken = set()
    for score, old, now in sorted(scores, key=lambda each: -each[0]):
        if score >= _ALIKE and old not in found and now not in taken:
            found[old] = now
            taken.add(now)
    return found


def _named(case: Case) -> str:
    return f"`{one_line(case.title, 1000).replace('`', '')}`"


def _finding(path: str, line: int | None, issue: str) -> Finding:
    return Finding(
        priority="medium",
        category="weakened-test",
        file=path,
        line=str(line) if line else None,
        issue=issue,
        suggestion="Keep the test as strong as it was, and make the code pass it.",
    )
