"""`python -m benchmarks.evidence.choosing [PROJECT ...]`: a rule that never runs devbot.

From each project's newest releases, it takes the newest pairs of consecutive ones that pass every
test in `_case`, and says why it passed over the others.
"""

import difflib
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Sequence
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

from benchmarks.evidence import cases, editing, releases
from benchmarks.evidence.cases import PYTEST, Case, Pair, Spoilable, is_test
from benchmarks.evidence.releases import FetchError, Files, Release

PROJECTS = (
    *("cachetools", "inflection", "parse", "pathspec", "schedule", "schema"),
    *("sqlparse", "toolz", "bracex"),
)
NEWEST_RELEASES = 25
CASES_PER_PROJECT = 5
MOST_LINES = 400
MOST_BROKEN_TESTS = 5

_SUITE_SECONDS = 900
_TEST_FILE = re.compile(r"(^|/)test_[^/]*\.py$")


class _UnfitError(Exception):
    """Why a pair of releases is no case."""


def main(projects: Sequence[str]) -> None:
    """Choose these projects' cases anew, and keep the rest of cases.json."""
    releases.install_tools()
    found = [_choose(project) for project in projects]
    kept = [case for case in cases.load() if case.new.project not in projects]
    cases.save([*kept, *(case for chosen, _ in found for case in chosen)])
    for reason, count in sum((reasons for _, reasons in found), Counter[str]()).most_common():
        print(f"{count:4} {reason}")


def _choose(project: str) -> tuple[list[Case], Counter[str]]:
    chosen, reasons = list[Case](), Counter[str]()
    for new, old in pairwise(releases.versions(project)[:NEWEST_RELEASES]):
        try:
            used = {case.spoilable.fault for case in chosen if case.spoilable}
            chosen.append(_case(_release(project, old), _release(project, new), used))
            reason = "chosen" if chosen[-1].spoilable else "chosen, to be replayed only as it is"
        except _UnfitError as unfit:
            reason = str(unfit)
        reasons[reason] += 1
        print(f"{project} {old} to {new}: {reason}", flush=True)
        if sum(bool(case.spoilable) for case in chosen) == CASES_PER_PROJECT:
            break
    return chosen, reasons


def _release(project: str, version: str) -> Release:
    try:
        digest = sha256(releases.fetch(project, version).read_bytes()).hexdigest()
    except FetchError:
        raise _UnfitError("pip cannot get a source release") from None
    return Release(project=project, version=version, sha256=digest)


def _case(old: Release, new: Release, used: Collection[str]) -> Case:
    pair = Pair.of(old, new)
    if not any(map(is_test, pair.before)) or not any(map(is_test, pair.after)):
        raise _UnfitError("a release ships no tests")
    if pair.before in (pair.tests_only, pair.source_only):
        raise _UnfitError("it does not change both source and tests")
    if _changed_lines(pair) > MOST_LINES:
        raise _UnfitError(f"it changes over {MOST_LINES} lines")
    if _failures(pair.before) != [] or _failures(pair.after) != []:
        raise _UnfitError("a release's own tests do not pass here")

    failures = _failures(pair.tests_only)
    changed = {path for path in pair.after if pair.after[path] != pair.before.get(path)}
    named = changed | {failure.partition("::")[0] for failure in failures or ()}
    files = tuple(sorted(path for path in named if is_test(path) and _TEST_FILE.search(path)))
    # It has no fix to drop. Leaving it out would spare `prove` the very changes that it flags.
    if failures == []:
        return Case(old=old, new=new, test_files=files)

    fault, broken = _fault(pair, used)
    spoilable = Spoilable(failing=_located(failures or [], pair.after), fault=fault, broken=broken)
    return Case(old=old, new=new, test_files=files, spoilable=spoilable)


def _fault(pair: Pair, used: Collection[str]) -> tuple[str, tuple[str, ...]]:
    """Find a function whose breaking fails a few old tests. Those least named are tried first."""
    source = {path: text for path, text in pair.after.items() if not is_test(path)}
    old = editing.tests(pair.before)
    said = Counter(re.findall(r"\w+", "".join(each.text for each in old)))
    named = [each for each in editing.functions(source) if said[each.node.name]]
    for function in sorted(named, key=lambda each: (each.id in used, said[each.node.name])):
        failures = _failures(editing.with_fault(pair.after, function.id)) or []
        broken = _located(failures, pair.after)
        if (
            0 < len(broken) <= MOST_BROKEN_TESTS
            and {each.id for each in old}.issuperset(broken)
            and all(_located([each], pair.after) for each in {*failures})
        ):
            return function.id, broken
    raise _UnfitError("no one fault breaks just a few of its tests")


def _changed_lines(pair: Pair) -> int:
    count = 0
    for path in {*pair.before, *pair.after}:
        old, new = (files.get(path, b"").splitlines() for files in (pair.before, pair.after))
        edits = difflib.SequenceMatcher(None, old, new).get_opcodes() if old != new else []
        count += sum(b - a + d - c for kind, a, b, c, d in edits if kind != "equal")
    return count


def _failures(files: Files) -> list[str] | None:
    """Run a suite, and return pytest's ids of what fails, or None if it does not run."""
    with tempfile.TemporaryDirectory() as folder:
        releases.write(Path(folder), files)
        ended = subprocess.run(
            [*PYTEST, "-rfE", "--tb=no", "--continue-on-collection-errors"],
            cwd=folder,
            env={"PATH": os.defpath, "HOME": folder},
            capture_output=True,
            text=True,
            timeout=_SUITE_SECONDS,
        )
    failed = re.findall(
        r"^(?:SUB)?(?:FAILED|ERROR)(?:[(\[].*?[)\]])? ([^\s\[]+)", ended.stdout, re.M
    )
    return failed or (None if ended.returncode else [])


def _located(failures: list[str], files: Files) -> tuple[str, ...]:
    """Find where tests are defined, which for an inherited one is another file."""
    defined, found = {each.id for each in editing.tests(files)}, set()
    for parts in (failure.split("::") for failure in failures):
        named = {each for each in defined if each.endswith(f"::{parts[-1]}")}
        found |= named & {f"{parts[0]}::{parts[-1]}"} or named
    return tuple(sorted(found))


if __name__ == "__main__":
    main(sys.argv[1:] or PROJECTS)
