"""Tickets through the worker, among faults: `python -m benchmarks.soak [TICKETS [SEED]]`.

It runs the real `devbot worker` on SQLite, with real git, a scripted agent, and fakes of Jira and
GitHub. The seed fixes the order of the faults. What each one hits also depends on timing.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

import psutil
import tomlkit

from benchmarks.havoc import HANG, TASK_KILL, WORKER_KILL, Havoc
from devbot.core.events import AgentCallFinished
from devbot.store.ledger import Ledger
from devbot.store.store import Store
from devbot.testing import Project

# A hang ignores SIGTERM, and leaves a child outside its process group.
_AGENT = """\
#!/bin/sh
call="${0%/*}/hangs/$DEVBOT_TASK_KEY.$DEVBOT_PURPOSE"
if mv "$call.due" "$call.begun" 2> /dev/null; then
    trap '' TERM
    python -Sc 'import os, time; os.setsid(); time.sleep(3600)' &
    sleep 3600
fi
if [ "$DEVBOT_PURPOSE" = clarity ]; then echo '{"implementable": true}'; exit; fi
echo done > "$DEVBOT_TASK_KEY.txt"
echo Done.
"""
_REPOSITORIES, _SLOTS = 4, 6
_AGENT_SECONDS = 5
_STALL_SECONDS = 400


@dataclass(frozen=True)
class Findings:
    """What was done to the worker, and each way in which it fell short."""

    injected: Counter[str]
    lost: list[str]
    duplicated: list[str]
    leaked: list[str]


class Soak:
    """One workspace, whose worker is started again whenever it is killed."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._project, self._havoc, self._random = Project(folder), Havoc(seed), Random(seed)
        self._folder, self._home = self._project.folder, self._project.home
        self._jira = import_module("tests.fakes.jira").FakeJiraCloud()
        self._forges: dict[str, Any] = {}
        for name in (f"R{number}" for number in range(_REPOSITORIES)):
            remote = shutil.copytree(self._project.remote, self._folder / f"{name}.git")
            self._forges[name] = import_module("tests.fakes.github").FakeGitHub(remote)
            self._forges[name].requests_left = 10**9

    def run(self, tickets: int) -> Findings:
        """Work until every ticket is delivered or none moves any more, and then take stock."""
        self._set_up(tickets)
        with ExitStack() as services:
            for service in (self._jira, *self._forges.values()):
                self._havoc.beset(services.enter_context(service))
            self._work(tickets)
        self._havoc.injected[HANG] = len(list(self._folder.glob("hangs/*.begun")))

        counts = dict(self._counts())
        return Findings(
            self._havoc.injected,
            lost=[f"{what}: none" for what, count in counts.items() if count == 0],
            duplicated=[f"{what}: {count}" for what, count in counts.items() if count > 1],
            leaked=[*self._end_strays(), *map(str, self._home.glob("worktrees/[!.]*"))],
        )

    def _set_up(self, tickets: int) -> None:
        (self._folder / "hangs").mkdir()
        for number in range(tickets):
            key = self._jira.add_issue(f"R{number % _REPOSITORIES}-{number + 1}").key
            for purpose in ("clarity", "implement"):
                if next(self._havoc.calls) == HANG:
                    (self._folder / "hangs" / f"{key}.{purpose}.due").touch()

        agent = self._folder / "soak-agent"
        agent.write_text(_AGENT)
        agent.chmod(0o755)
        self._project.env |= self._jira.env | {
            "DEVBOT_AGENT_COMMAND": str(agent),
            "DEVBOT_AGENT_TIMEOUT": str(_AGENT_SECONDS),
        }
        workspace = {
            "workspace": {"max_concurrency": _SLOTS, "max_retries": 10, "retry_delay": 1},
            "defaults": {"tracker": "jira", "task_query": "status = 'To Do'", "max_open_prs": 9999},
            "repos": [
                {"name": name, "remote": forge.clone_url, "env": forge.env}
                for name, forge in self._forges.items()
            ],
            "routing": {"rules": [{"repo": name, "project": name} for name in self._forges]},
        }
        self._home.mkdir()
        (self._home / "workspace.toml").write_text(tomlkit.dumps(workspace))

    def _work(self, tickets: int) -> None:
        with Store(self._home / "devbot.db") as store:
            ledger, worker = Ledger(store.database), self._start_worker()
            done, moved_at = 0, time.monotonic()
            try:
                while done < tickets and time.monotonic() - moved_at < _STALL_SECONDS:
                    time.sleep(self._random.uniform(0, 0.5))
                    worker = self._strike(worker)
                    settled = sum(not each.due_at for each in ledger.in_states(["delivered"]))
                    if settled > done:
                        done, moved_at = settled, time.monotonic()
            finally:
                worker.terminate()
                worker.wait()

    def _start_worker(self) -> subprocess.Popen[bytes]:
        argv = [sys.executable, "-P", "-m", "devbot", "worker", "-v"]
        with (self._folder / "log").open("a") as log:
            return subprocess.Popen(argv, cwd=self._folder, env=self._project.env, stderr=log)

    def _strike(self, worker: subprocess.Popen[bytes]) -> subprocess.Popen[bytes]:
        """Make a kill, if one is due, and return the worker that there is then."""
        if worker.poll() is not None:
            raise RuntimeError(f"The worker exited by itself. See {self._folder / 'log'}.")
        if self._havoc.kills.empty():
            return worker
        if self._havoc.kills.get() == WORKER_KILL:
            worker.kill()
            worker.wait()
            self._havoc.injected[WORKER_KILL] += 1
            return self._start_worker()

        try:
            parents = psutil.Process(worker.pid).children()
            tasks = [task for each in parents if _is_nursery(each) for task in each.children()]
            self._random.choice(tasks).kill()
            self._havoc.injected[TASK_KILL] += 1
        except (psutil.Error, IndexError):
            self._havoc.kills.put(TASK_KILL)  # There is none just now.
        return worker

    def _counts(self) -> Iterator[tuple[str, int]]:
        """Count each thing that there must be exactly one of."""
        with Store(self._home / "devbot.db") as store:
            runs = [store.history(each) for each in store.run_ids()]
            delivered = {each.key for each in Ledger(store.database).in_states(["delivered"])}
        implemented = Counter(
            run.started.task_key
            for run in runs
            for call in run.all(AgentCallFinished)
            if (call.purpose, call.status) == ("implement", "ok")
        )
        tips = {name: forge.tips() for name, forge in self._forges.items()}

        for key, issue in self._jira.issues.items():
            forge, stem = self._forges[issue.project], f"devbot/{key.lower()}-"
            branches = [name for name in tips[issue.project] if f"{name}-".startswith(stem)]
            added = b"\n".join(forge.git("log", "--patch", f"main..{name}") for name in branches)
            yield f"{key}, deliveries in the ledger", int(key in delivered)
            yield f"{key}, finished implement calls", implemented[key]
            yield f"{key}, branches", len(branches)
            yield f"{key}, lines pushed", added.splitlines().count(b"+done")
            yield f"{key}, pull requests", sum(pull.branch in branches for pull in forge.pulls)
            yield f"{key}, links", len(issue.links)
            yield f"{key}, moves to In Review", issue.moves.count("In Review")
            yield f"{key}, comments", len(issue.bot_comments)
            yield f"{key}, reports of delivery", sum("/pull/" in it for it in issue.bot_comments)

    def _end_strays(self) -> list[str]:
        """Name and end each process that still stands in the soak's own folder."""
        strays = [
            each
            for each in psutil.process_iter(["cwd", "cmdline"])
            if Path(each.info["cwd"] or "/").is_relative_to(self._folder)
        ]
        _, alive = psutil.wait_procs(strays, timeout=10)
        for each in alive:
            with suppress(psutil.Error):
                each.kill()
        return [f"process {each.pid}: {' '.join(each.info['cmdline'])}" for each in alive]


def _is_nursery(process: psutil.Process) -> bool:
    return "devbot.fleet.nursery" in process.cmdline()


def main(tickets: int = 500, seed: int = 1) -> int:
    """Soak, and print the findings. A soak that fails keeps its folder."""
    folder, began = Path(tempfile.mkdtemp(prefix="devbot-soak-")), time.monotonic()
    found = Soak(folder, seed).run(tickets)

    print(f"{tickets} tickets with seed {seed}, in {time.monotonic() - began:.0f} s")
    for kind, count in found.injected.items():
        print(f"{count:>6}  {kind}")
    faults = {"lost": found.lost, "duplicated": found.duplicated, "leaked": found.leaked}
    for kind, each in faults.items():
        print(f"{len(each):>6}  {kind}", *each, sep="\n          ")
    if any(faults.values()):
        print(f"The worker's log and its home are in {folder}.")
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
