"""The fleet demo: two repositories, a dozen tickets, a real worker and a scripted reviewer."""

import json
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import tomlkit

from devbot.demo import player, props
from devbot.demo.backlog import REPOS, SAMPLES, sample_for
from devbot.demo.stage import Stage
from devbot.forges.local.files import PullRequestFile

_READING_SECONDS = 8
_STEPS = [
    {"use": "implement"},
    {"use": "commit"},
    {"use": "guard"},
    {"use": "check", "id": "tests", "command": "python -m unittest", "maxIterations": 2},
    {"use": "verify"},
    {"use": "explain"},
    {"use": "finalize"},
]


@dataclass(frozen=True)
class SampleFleet:
    """A workspace on the demo's stage."""

    stage: Stage

    def build(self) -> None:
        """Make the repositories, the tickets and the workspace file."""
        settings = {"pipeline": {"plugins": [props.__name__], "steps": _STEPS}}
        for name in REPOS.values():
            files = {
                "README.md": f"# {name}\n",
                ".gitignore": "__pycache__/\n",
                ".devbot/settings.json": json.dumps(settings, indent=2),
            }
            self.stage.add_repository(name, f"{name}.git", files, f"Start {name}")

        (self.stage.folder / "tickets").mkdir()
        for place, sample in enumerate(SAMPLES):
            created = datetime.now(UTC) - timedelta(seconds=len(SAMPLES) - place)
            front = (
                f"status: To Do\nproject: {sample.key.partition('-')[0]}\ncreated: {created:%FT%T}"
            )
            text = f"---\n{front}\n---\n# {sample.title}\n\n{sample.wish}\n"
            (self.stage.folder / "tickets" / f"{sample.key}.md").write_text(text)

        (self.stage.folder / "home").mkdir()
        (self.stage.folder / "home/workspace.toml").write_text(tomlkit.dumps(self._workspace()))

    @property
    def env(self) -> dict[str, str]:
        """All that the worker and the dashboard are given."""
        return self.stage.env(scripted=True) | {
            "DEVBOT_TASKS_DIR": str(self.stage.folder / "tickets"),
            "DEVBOT_AGENT": "command",
            "DEVBOT_AGENT_COMMAND": shlex.join([sys.executable, "-P", "-m", player.__name__]),
            "DEVBOT_MODEL": "",
        }

    @contextmanager
    def working(self) -> Iterator[subprocess.Popen[bytes]]:
        """Run a worker, with its log in worker.log."""
        argv, folder = [sys.executable, "-P", "-m", "devbot", "worker"], self.stage.folder
        with (
            (folder / "worker.log").open("wb") as log,
            subprocess.Popen(argv, cwd=folder, env=self.env, stdout=log, stderr=log) as worker,
        ):
            try:
                yield worker
            finally:
                worker.terminate()

    def review(self) -> None:
        """Merge or close, as the script says, the pull requests that have been open a while."""
        for path in self.stage.folder.glob("home/pull-requests/*/*.md"):
            if not path.stem.isdigit() or time.time() - path.stat().st_mtime < _READING_SECONDS:
                continue
            pull = PullRequestFile.read(path)
            key = "-".join(pull.branch.removeprefix("devbot/").upper().split("-")[:2])
            if pull.state != "open" or (verdict := sample_for(key).review) == "open":
                continue
            if verdict == "merged":
                git = self.stage.git(REPOS[key.partition("-")[0]])
                git("pull", "--quiet", "--no-rebase", "--no-ff", "--no-edit", "origin", pull.branch)
                git("push", "--quiet", "origin", "main")
            pull.state = verdict
            pull.write(path)

    def _workspace(self) -> dict[str, object]:
        # The other repository's agent reports no cost, as some real ones do not.
        priced = {"DEVBOT_AGENT": f"scripted:{player.LARGE},scripted:{player.SMALL}"}
        envs = dict(zip(REPOS.values(), (priced, {}), strict=True))
        folder = self.stage.folder
        return {
            "workspace": {
                "max_concurrency": 4,
                "max_concurrency_per_repo": 3,
                "max_retries": 0,
                "daily_budget_usd": 25,
            },
            "defaults": {"tracker": "markdown", "task_query": "status=todo", "poll_interval": 2},
            "repos": [
                {"name": name, "remote": f"{folder / name}.git", "env": env}
                for name, env in envs.items()
            ],
            "routing": {"rules": [{"repo": name, "project": key} for key, name in REPOS.items()]},
        }
