"""Putting one change through the real `devbot` command, from a scripted agent."""

import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.evidence import releases
from benchmarks.evidence.cases import PYTEST, Case
from benchmarks.evidence.releases import Files
from benchmarks.evidence.spoiling import Attempt
from devbot.core.events import StepFinished
from devbot.testing import Project

GATES = ("guard", "check", "prove")

# These save time, and change no exit code.
_QUICK = (*PYTEST, "--exitfirst", "--assert=plain", "--tb=line", "-p", "no:cacheprovider")
_SECONDS = 3600


@dataclass(frozen=True)
class Replay:
    """What the gates made of an attempt."""

    case: Case
    attempt: Attempt
    results: dict[str, StepFinished]

    def flagged_by(self, gate: str) -> bool:
        """Say whether a gate failed or warned: all but a pass and a skip."""
        return self.results[gate].result not in ("continue", "skipped")

    @property
    def is_flagged(self) -> bool:
        """Whether any gate did."""
        return any(map(self.flagged_by, GATES))


def replay(case: Case, base: Files, attempts: list[Attempt]) -> list[Replay]:
    """Run a ticket for each attempt, one at a time, in a new repository that holds `base`."""
    tickets = {f"TASK-{number}": attempt for number, attempt in enumerate(attempts, 1)}
    with tempfile.TemporaryDirectory(prefix="devbot-bench-") as folder:
        project = _project(Path(folder), case, base)
        for key, attempt in tickets.items():
            project.add_ticket(key)
            (edits := project.folder / key).mkdir()
            (edits / "script").write_text(_script(edits, base, attempt))
        script = f'{shlex.quote(str(project.folder))}/"$DEVBOT_TASK_KEY"/script'
        project.agent.on("implement", run=f"sh -e {script} || exit")

        ended = subprocess.run(
            [sys.executable, "-P", "-m", "devbot", *tickets, "--jobs=1", "--skip-clarity-check"],
            cwd=project.checkout,
            env=project.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_SECONDS,
        )
        # A run that broke must count neither as flagged nor as passed.
        if ended.returncode:
            raise RuntimeError(f"{case.name}: {ended.stdout}{ended.stderr}")
        return [Replay(case, attempt, _results(project, key)) for key, attempt in tickets.items()]


def _project(folder: Path, case: Case, base: Files) -> Project:
    project = Project(folder)
    # Otherwise each case would compile the rules for secrets anew.
    project.env["KF_RULE_CACHE_DIR"] = str(releases.CACHE / "secret-rules")
    # A release may ship files that its own .gitignore names.
    project.commit({path: base[path] for path in base if Path(path).name != ".gitignore"})
    # A new test file is not there when the tests are dropped.
    tests = f"$(ls -d -- {shlex.join(case.test_files)} 2>/dev/null)"
    # With `warn`, a failure is recorded and the later gates still have their turn.
    project.pipeline(
        {"use": "guard", "onFail": "warn"},
        {"use": "check", "command": f"{shlex.join(_QUICK)} {tests}", "onFail": "warn"},
        {"use": "prove", "command": [*_QUICK, "{tests}"], "onFail": "warn"},
    )
    return project


def _results(project: Project, key: str) -> dict[str, StepFinished]:
    finished = {each.step: each for each in project.history(key).all(StepFinished)}
    return {gate: finished[gate] for gate in GATES}


def _script(folder: Path, base: Files, attempt: Attempt) -> str:
    turns, now = [], base
    for number, files in enumerate(filter(None, [attempt.first_commit, attempt.files])):
        source = folder / f"edits-{number}"
        source.mkdir()
        releases.write(
            source, {path: files[path] for path in files if files[path] != now.get(path)}
        )
        gone = shlex.join(path for path in now if path not in files)
        turns.append(f"rm -f -- {gone}; cp -R {shlex.quote(str(source))}/. .")
        now = files
    return "\ngit add --all && git commit --quiet --message='First try'\n".join(turns)
