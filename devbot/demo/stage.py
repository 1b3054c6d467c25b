"""The demo's folder: a checkout, a bare remote, and a devbot home of its own."""

import json
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from devbot.core.adapters import AdapterContext
from devbot.core.errors import ConfigError
from devbot.core.remote import Remote
from devbot.demo import agent, sample
from devbot.forges import local
from devbot.git.command import Git, unlocated

TICKET = "tickets/DEMO-1.md"


@dataclass(frozen=True)
class Stage:
    """A sample project, apart from the user's own repositories, git settings and runs."""

    folder: Path
    process: Mapping[str, str] = field(repr=False)

    @classmethod
    def clear(cls, folder: Path, process: Mapping[str, str]) -> Self:
        """Take an empty folder, and put this Python in it as `python`."""
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise ConfigError(f"{folder} is not an empty folder.", "Name a new one.")
        python = folder / "bin/python"
        python.parent.mkdir(parents=True)
        python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
        python.chmod(0o755)
        return cls(folder.resolve(), process)

    @classmethod
    def build(cls, folder: Path, process: Mapping[str, str]) -> Self:
        """Make the project and push it to its remote."""
        stage = cls.clear(folder, process)
        check = {"use": "check", "id": "tests", "command": "python -m unittest"}
        prove = {"use": "prove", "command": "python -m unittest {tests}"}
        gates = [{"use": "guard"}, check, prove, {"use": "verify"}]
        steps = [{"use": "implement"}, {"use": "commit"}, *gates, {"use": "finalize"}]
        files = {
            "durations.py": sample.DURATIONS,
            "test_durations.py": sample.TESTS,
            ".gitignore": "__pycache__/\ntickets/\n",
            ".github/pull_request_template.md": sample.TEMPLATE,
            ".devbot/settings.json": json.dumps({"pipeline": {"steps": steps}}, indent=2),
            TICKET: sample.TICKET,
        }
        stage.add_repository(stage.checkout.name, stage._remote.name, files, "Read durations")
        return stage

    def add_repository(
        self, name: str, remote: str, files: Mapping[str, str], message: str
    ) -> None:
        """Make a checkout with one commit, and push that to a new bare remote."""
        for path, text in files.items():
            (self.folder / name / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name / path).write_text(text)

        git = self.git(name)
        git("init", "--quiet", "--bare", "--initial-branch=main", str(self.folder / remote))
        git("init", "--quiet", "--initial-branch=main")
        git("config", "user.name", "devbot demo")
        git("config", "user.email", "demo@example.com")
        git("add", ".")
        git("commit", "--quiet", f"--message={message}")
        git("remote", "add", "origin", str(self.folder / remote))
        git("push", "--quiet", "origin", "main")

    def git(self, name: str) -> Git:
        """Return git, in one of the stage's folders."""
        return Git(self.folder / name, self.env())

    @property
    def checkout(self) -> Path:
        """The project."""
        return self.folder / "project"

    def env(self, *, scripted: bool = False) -> dict[str, str]:
        """Return the user's environment, aimed at the demo alone."""
        env = unlocated(self.process) | {
            "PATH": f"{self.folder / 'bin'}:{self.process.get('PATH', '')}",
            "DEVBOT_HOME": str(self.folder / "home"),
            "DEVBOT_DATABASE_URL": "",
            "DEVBOT_TRACKER": "markdown",
            "DEVBOT_FORGE": "local",
            "DEVBOT_TASKS_DIR": "",
            "GIT_CONFIG_GLOBAL": "/dev/null",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        if scripted:
            env["DEVBOT_AGENT_COMMAND"] = shlex.join([sys.executable, "-I", agent.__file__])
            env["DEVBOT_MODEL"] = "scripted"
            # All that it runs is devbot's own, and the demo must look the same on every machine.
            env.setdefault("DEVBOT_SANDBOX", "none")
        # Nobody's channel or collector should hear of a sample ticket.
        outward = ("DEVBOT_NOTIFY_", "DEVBOT_OTEL", "OTEL_")
        return {name: value for name, value in env.items() if not name.startswith(outward)}

    def pull_request(self, branch: str) -> tuple[str, str, list[str]]:
        """Return the title, body and comments of a branch's pull request."""
        remote = Remote.parse(str(self._remote))
        forge = local.create(AdapterContext({}, self.folder / "home", self.checkout, remote=remote))
        found = forge.find_pull_request(branch)
        assert found
        return found.title, found.body, [each.body for each in forge.comments(found)]

    def diff(self, branch: str) -> str:
        """Return what a branch on the remote changes."""
        return self.git(self._remote.name)("diff", f"main...{branch}")

    @property
    def _remote(self) -> Path:
        return self.folder / "remote.git"
