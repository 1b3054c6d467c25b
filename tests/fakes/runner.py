"""Enough of a GitHub Actions runner to run action.yml's steps, against the fake GitHub."""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@dataclass(frozen=True)
class Job:
    code: int
    log: str
    outputs: dict[str, str]
    summary: str

    @property
    def commands(self):
        """The lines that a runner would obey."""
        heard = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", self.log)
        return [line for line in heard.splitlines() if re.search(r"^\s*::|##\[", line)]


class Runner:
    """Its `sudo` only takes notes."""

    def __init__(self, folder, github, env):
        self.folder, self._github = folder, github
        self.temp, self.workspace = folder / "_work/_temp", folder / "_work/widgets"
        for each in (self.temp, self.workspace, folder / "bin"):
            each.mkdir(parents=True)
        shutil.copy(shutil.which("bash"), folder / "bin/Runner.Worker")
        (folder / "bin/sudo").write_text(f'#!/bin/sh\necho "$*" >> "{folder}/sudo.log"\n')
        (folder / "bin/sudo").chmod(0o755)
        self.env = {
            **env,
            "PATH": f"{folder}/bin:{env['PATH']}",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": github.env["GITHUB_API_URL"],
            "GITHUB_SERVER_URL": github.url,
            "GITHUB_REPOSITORY": github.repository,
            "GITHUB_WORKSPACE": str(self.workspace),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "RUNNER_TEMP": str(self.temp),
        }
        self.environment = "github-hosted"
        self._installs = True

    def preinstall(self):
        """Put this Python where the action would install devbot, and skip that step."""
        (self.temp / "devbot-python").symlink_to(sys.prefix)
        self._installs = False

    def run(self, issue, /, *, actor="maya", **inputs):
        shutil.rmtree(self.temp / "devbot-home", ignore_errors=True)
        files = [Path(self.env[name]) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")]
        for file in files:
            file.write_text("")
        known = {
            "github.event.issue.number": str(issue.number),
            "github.token": self._github.actions_token,
            "runner.environment": self.environment,
            "runner.os": "Linux",
            "steps.python.outputs.python-path": sys.executable,
        }
        for name, about in ACTION["inputs"].items():
            known[f"inputs.{name}"] = inputs.pop(name, _filled(about["default"], known))
        assert not inputs

        log, code = "", 0
        for step in ACTION["runs"]["steps"]:
            is_skipped = step.get("name") == "Install devbot" and not self._installs
            if "run" in step and not code and not is_skipped and _holds(step.get("if"), known):
                ended = self._step(step, known, actor)
                log, code = log + ended.stdout + ended.stderr, ended.returncode

        for line in files[0].read_text().splitlines():
            name, _, value = line.partition("=")
            known[f"steps.deliver.outputs.{name}"] = value
        assert "steps.deliver.outputs.status" in known, log
        outputs = {name: _filled(it["value"], known) for name, it in ACTION["outputs"].items()}
        return Job(code, log, outputs, files[1].read_text())

    def _step(self, step, known, actor):
        script = self.temp / "step.sh"
        script.write_text(_filled(step["run"], known))
        own = {name: _filled(value, known) for name, value in step.get("env", {}).items()}
        shell = 'bash --noprofile --norc -eo pipefail "$0"; exit $?'
        return subprocess.run(
            [self.folder / "bin/Runner.Worker", "-c", shell, script],
            cwd=self.workspace,
            env={**self.env, "GITHUB_ACTOR": actor, **own},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
        )


def _filled(text, known):
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: known[found[1]], text)


def _holds(condition, known):
    tests = [
        re.fullmatch(r"(\S+) == '(.*)'", each) for each in (condition or "").split(" && ") if each
    ]
    return all(known[test[1]] == test[2] for test in tests)
