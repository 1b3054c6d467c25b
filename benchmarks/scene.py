"""A workspace to measure a worker in, with an environment built from nothing."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import tomlkit

from devbot.store.ledger import Ledger
from devbot.store.store import Store
from devbot.testing import Project

_AGENT = """\
#!/bin/sh
if [ "$DEVBOT_PURPOSE" = clarity ]; then echo '{{"implementable": {is_clear}}}'; exit; fi
if [ "$DEVBOT_PURPOSE" = follow-up ]; then : > "${{0%/*}}/follow-up"; fi
sleep {seconds}
echo done >> "$DEVBOT_TASK_KEY.txt"
echo Done.
"""


class Meter:
    """What a worker uses, from now on."""

    def __init__(self, worker: psutil.Process) -> None:
        self._worker, self._began = worker, time.monotonic()
        self._cpu_before = sum(worker.cpu_times()[:2])
        self.seconds = self.cpu = 0.0
        self.worker_bytes = self.tree_bytes = 0

    def watch(self, is_over: Callable[[], bool], *, whole_tree: bool = False) -> None:
        """Sample its peak memory and its own CPU time until something is over."""
        while not is_over():
            with suppress(psutil.Error):
                tree = [self._worker, *(self._worker.children() if whole_tree else [])]
                sizes = [each.memory_info().rss for each in tree]
                self.worker_bytes = max(self.worker_bytes, sizes[0])
                self.tree_bytes = max(self.tree_bytes, sum(sizes))
                self.cpu = sum(self._worker.cpu_times()[:2]) - self._cpu_before
            time.sleep(0.25)
            self.seconds = time.monotonic() - self._began


class Scene:
    """Repositories R0, R1, ..., each of which takes the project of its name."""

    def __init__(self, folder: Path, repositories: int, slots: int, agent_seconds: int) -> None:
        self._project = project = Project(folder)
        self.names, self._slots = [f"R{number}" for number in range(repositories)], slots
        self.folder = project.folder
        self.repos: list[dict[str, object]] = [
            {"name": name, "remote": f"{self.folder}/{name}.git"} for name in self.names
        ]
        self._agent, self._log = folder / "quick-agent", folder / "log"
        self.env = project.env | {"DEVBOT_AGENT_COMMAND": str(self._agent)}

        project.commit({f"src/module_{number}.py": f"X = {number}\n" for number in range(50)})
        for name in self.names:
            shutil.copytree(project.remote, folder / f"{name}.git")
        (folder / "tickets" / "TASK-1.md").unlink()
        self._agent.write_text(_AGENT.format(is_clear="true", seconds=agent_seconds))
        self._agent.chmod(0o755)
        project.home.mkdir()
        self.write_workspace(tracker="markdown", task_query="status=todo")

    def write_workspace(self, **defaults: object) -> None:
        """Write the workspace, with no cap on open pull requests to speak of."""
        workspace = {
            "workspace": {"max_concurrency": self._slots},
            "defaults": {"max_open_prs": 10_000, **defaults},
            "repos": self.repos,
            "routing": {"rules": [{"repo": name, "project": name} for name in self.names]},
        }
        (self._project.home / "workspace.toml").write_text(tomlkit.dumps(workspace))

    def ask_questions(self) -> None:
        """Have the agent find every ticket unclear."""
        self._agent.write_text(_AGENT.format(is_clear="false", seconds=0))

    def call_agent(self) -> None:
        """Do the agent's part of one ticket, with no devbot."""
        for purpose in ("clarity", "implement"):
            env = self.env | {"DEVBOT_PURPOSE": purpose, "DEVBOT_TASK_KEY": "alone"}
            folder = self._project.folder
            subprocess.run([self._agent], cwd=folder, env=env, capture_output=True, check=True)

    def add_tickets(self, count: int) -> None:
        """Share new tickets out among the repositories."""
        for number in range(count):
            self._project.add_ticket(f"{self.names[number % len(self.names)]}-{number}")

    def deliver(self, count: int) -> Meter:
        """Measure `worker --once` from its start to its exit. `cpu` is the whole machine's."""
        self.add_tickets(count)
        busy = _busy_seconds()
        with self.worker("--once") as worker:
            meter = Meter(worker)
            meter.watch(lambda: worker.status() == psutil.STATUS_ZOMBIE)
        meter.cpu = _busy_seconds() - busy

        opened = len(list(self._project.home.glob("pull-requests/*/*.md")))
        if not count == opened == self.count("delivered"):
            sys.exit(
                f"{opened} pull requests for {count} tickets:\n{self._log.read_text()[-3000:]}"
            )
        return meter

    @contextmanager
    def worker(self, *flags: str) -> Iterator[psutil.Process]:
        """Run a worker."""
        argv = [sys.executable, "-P", "-m", "devbot", "worker", "-v", *flags]
        folder = self._project.folder
        with (
            self._log.open("w") as log,
            subprocess.Popen(argv, cwd=folder, env=self.env, stderr=log) as process,
        ):
            try:
                yield psutil.Process(process.pid)
            finally:
                process.terminate()

    def count(self, state: str) -> int:
        """Count the tickets in a state."""
        with Store(self._project.home / "devbot.db") as store:
            return len(Ledger(store.database).in_states([state]))

    @property
    def log(self) -> str:
        """What the worker has logged so far."""
        return self._log.read_text()


@contextmanager
def scene(repositories: int, slots: int = 4, agent_seconds: int = 0) -> Iterator[Scene]:
    """Set a scene in a temporary folder."""
    with tempfile.TemporaryDirectory(prefix="devbot-bench-") as folder:
        yield Scene(Path(folder), repositories, slots, agent_seconds)


def _busy_seconds() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system
