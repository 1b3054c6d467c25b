"""A throwaway project on which tests run the real `devbot` command."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from devbot.config.settings import SETTINGS_FILE
from devbot.core.adapters import AdapterContext
from devbot.core.artifact import Artifact
from devbot.core.events import ArtifactAdded
from devbot.core.forge import Forge, PullRequest
from devbot.core.history import History
from devbot.core.outcome import Outcome
from devbot.core.remote import Remote
from devbot.core.tracker import Task
from devbot.forges import local
from devbot.store.store import Store
from devbot.testing.scripted import ScriptedAgent
from devbot.trackers.markdown.tracker import MarkdownTracker

_TIMEOUT_SECONDS = 180
_TICKET = "---\nstatus: To Do\n---\n# {title}\n\n{description}\n"


@dataclass(frozen=True)
class Result:
    """How one `devbot` command ended."""

    code: int
    stdout: str
    stderr: str

    @property
    def outcomes(self) -> list[Outcome]:
        """Each line of `--json`."""
        return [Outcome.model_validate_json(line) for line in self.stdout.split("\n") if line]

    @property
    def outcome(self) -> Outcome:
        """The one line of `--json`."""
        assert len(self.outcomes) == 1, self.stderr
        return self.outcomes[0]

    @property
    def steps(self) -> list[str]:
        """Each execution, as `step:result`."""
        return [f"{each.step}:{each.result}" for each in self.outcome.steps]


class Project:
    """A checkout, its bare remote and the ticket TASK-1, in an environment built from nothing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.checkout = self.folder / "checkout"
        self.remote = self.folder / "remote.git"
        self.home = self.folder / "home" / ".devbot"
        self.agent = ScriptedAgent(self.folder / "agent")

        programs = [Path(sys.executable).parent, Path(shutil.which("git") or "git").parent]
        self.env = {
            "PATH": os.pathsep.join([*map(str, programs), os.defpath]),
            "HOME": str(self.home.parent),
            "GIT_CONFIG_NOSYSTEM": "1",
            "DEVBOT_AGENT": "command",
            "DEVBOT_AGENT_COMMAND": self.agent.command,
            # The scripted agent keeps its record outside the worktree.
            "DEVBOT_SANDBOX": "none",
            "DEVBOT_TASKS_DIR": str(self.folder / "tickets"),
        }
        """All that devbot is given. Tests may change it."""

        for each in (self.checkout, self.home.parent, self.folder / "tickets"):
            each.mkdir()
        identity = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
        (self.home.parent / ".gitconfig").write_text(identity)
        self.git("init", "--quiet", "--template=", "--bare", str(self.remote))
        self.git("init", "--quiet", "--template=")
        self.git("remote", "add", "origin", str(self.remote))
        self.commit({"README.md": "# A project\n"})
        self.add_ticket("TASK-1")

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Write files in the checkout. One that starts with `#!` is made a program."""
        for name, content in files.items():
            file, data = self.checkout / name, content
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data := data.encode() if isinstance(data, str) else data)
            file.chmod(0o755 if data.startswith(b"#!") else 0o644)

    def commit(self, files: Mapping[str, str | bytes]) -> None:
        """Write files, commit them, and push."""
        self.write(files)
        self.git("add", "--", *files)
        self.git("commit", "--quiet", "--no-verify", "--message=Set the scene")
        self.git("push", "--quiet", "--no-verify", "origin", "HEAD")

    def add_ticket(
        self, key: str, title: str = "Add a feature", description: str = "Please."
    ) -> Path:
        """Write a Markdown ticket."""
        file = self.folder / "tickets" / f"{key}.md"
        file.write_text(_TICKET.format(title=title, description=description), "utf-8")
        return file

    def settings(self, **keys: Any) -> None:
        """Set keys of .devbot/settings.json."""
        file = self.checkout / SETTINGS_FILE
        now = json.loads(file.read_text()) if file.exists() else {}
        self.write({str(SETTINGS_FILE): json.dumps(now | keys, indent=2)})

    def pipeline(
        self, *steps: str | Mapping[str, Any], plugins: Sequence[str | Path] = (), **more: Any
    ) -> None:
        """Put steps between `commit` and `finalize`, or give them all if `implement` is one."""
        entries = [{"use": step} if isinstance(step, str) else step for step in steps]
        if not any(entry.get("use") == "implement" for entry in entries):
            entries = [{"use": "implement"}, {"use": "commit"}, *entries, {"use": "finalize"}]
        self.settings(pipeline={"plugins": [*map(str, plugins)], "steps": entries, **more})

    def deliver(self, *flags: str, task: str = "TASK-1") -> Result:
        """Run `devbot TASK --create-pr --json`."""
        return self.devbot(task, "--create-pr", "--json", *flags)

    def devbot(self, *arguments: str) -> Result:
        """Run any `devbot` command in the checkout."""
        ended = self._run(sys.executable, "-P", "-m", "devbot", *arguments)
        return Result(ended.returncode, ended.stdout, ended.stderr)

    def git(self, *arguments: str) -> str:
        """Run git in the checkout."""
        ended = self._run("git", *arguments)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout.strip()

    def remote_git(self, *arguments: str) -> str:
        """Run git in the remote."""
        return self.git("-C", str(self.remote), *arguments)

    @property
    def pushed_branches(self) -> list[str]:
        """The remote's branches, other than `main`."""
        names = self.remote_git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
        return [name for name in names.split() if name != "main"]

    def pushed_files(self, branch: str = "devbot/task-1") -> list[str]:
        """Return the files that a pushed branch changes."""
        names = self.remote_git("diff", "--name-only", "-z", f"main...{branch}")
        return names.split("\0")[:-1]

    def ticket(self, key: str = "TASK-1") -> Task:
        """Read a ticket, with its status and devbot's comments."""
        return MarkdownTracker(self._context).fetch(key)

    @property
    def forge(self) -> Forge:
        """The local forge."""
        return local.create(self._context)

    def pull_request(self, branch: str = "devbot/task-1") -> PullRequest:
        """Return a branch's pull request, which must exist."""
        found = self.forge.find_pull_request(branch)
        assert found, f"{branch} has no pull request"
        return found

    def history(self, run: str = "TASK-1") -> History:
        """Read a run's journal, by its id or its task's key."""
        with Store(self.home / "devbot.db") as store:
            return store.history(store.find(run))

    def artifact(self, key: str, run: str = "TASK-1") -> tuple[Artifact, bytes]:
        """Return the latest snapshot of an artifact, and its content."""
        kept = [added.artifact for added in self.history(run).all(ArtifactAdded)]
        matching = [each for each in kept if each.key == key]
        assert matching, f"no artifact '{key}' among {[each.key for each in kept]}"
        with Store(self.home / "devbot.db") as store:
            return matching[-1], store.get(matching[-1].sha256)

    @property
    def _context(self) -> AdapterContext:
        remote = Remote.parse(str(self.remote))
        env = {"DEVBOT_TASKS_DIR": str(self.folder / "tickets")}
        return AdapterContext(env, self.home, self.checkout, remote=remote)

    def _run(self, *argv: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            argv,
            cwd=self.checkout,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
