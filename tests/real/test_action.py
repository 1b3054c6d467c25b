"""action.yml under actionlint, and all of its steps with a real installation and bubblewrap."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.fakes.github import FakeGitHub
from tests.fakes.runner import ACTION, ROOT, Runner
from tests.real import install
from tests.real.confined import MARK, ConfinedProject, quoted

(WORKFLOW,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/action.md").read_text(), re.DOTALL)


@pytest.fixture
def lint(tmp_path, bare_env):
    def lint(workflow):
        (tmp_path / ".git").mkdir()
        (tmp_path / ".github/workflows").mkdir(parents=True)
        (tmp_path / ".github/workflows/devbot.yml").write_text(workflow)
        shutil.copy(ROOT / "action.yml", tmp_path)
        argv = [install.program("actionlint"), f"-shellcheck={install.program('shellcheck')}"]
        ended = subprocess.run(argv, cwd=tmp_path, env=bare_env, capture_output=True, text=True)
        return ended.returncode, ended.stdout + ended.stderr

    return lint


def test_the_documented_workflow_is_valid_and_fits_the_action(lint):
    assert lint(WORKFLOW.replace("OWNER/devbot@COMMIT", "./")) == (0, "")


def test_actionlint_does_read_the_action(lint):
    code, said = lint(WORKFLOW.replace("OWNER/devbot@COMMIT", "./").replace("args:", "argz:"))

    assert code == 1
    assert 'input "argz" is not defined' in said


def test_the_actions_own_steps_are_valid(lint):
    """actionlint checks only a workflow's steps, so these are set in one."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: about["value"] for name, about in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-24.04", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}

    assert lint(yaml.safe_dump(workflow)) == (0, "")


def test_a_label_becomes_a_pull_request_and_the_runners_secrets_stay_hidden(tmp_path, bare_env):
    project = ConfinedProject(tmp_path / "project", bare_env)
    del project.env["DEVBOT_TASKS_DIR"]
    wheels = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(install.REAL / "wheels")}
    project.env |= wheels | {"PIP_CONFIG_FILE": os.devnull}
    project.env["DEVBOT_SANDBOX_READ"] += f":{sys.prefix}:{ROOT}"
    with FakeGitHub(project.remote) as github:
        runner = Runner(project.folder / "runner", github, project.env)
        secrets = [runner.temp / "_runner_file_commands/set_output", runner.folder / ".credentials"]
        secrets.append(runner.workspace / ".git/config")
        for file in secrets:
            project.plant(file)
        shown = project.plant(runner.workspace / "README.md", "in plain sight")
        look = f"{{ cat {quoted([*secrets, shown])}; env; }} > feature.txt 2>&1; true"
        project.agent.on("implement", "Looked around.", run=look)
        project.pipeline({"use": "check", "command": "test -f feature.txt"})
        project.commit(
            {".devbot/settings.json": (project.checkout / ".devbot/settings.json").read_text()}
        )
        issue = github.add_issue(author="stranger")
        github.label(issue, "devbot", by="maya")

        job = runner.run(issue)

    assert (job.code, job.outputs["status"]) == (0, "delivered"), job.log
    assert "test -f feature.txt" in github.pulls[0].body
    seen = project.remote_git("show", "devbot/gh-1:feature.txt")
    assert "in plain sight" in seen
    assert MARK not in seen
    assert "GITHUB_TOKEN" not in seen
    assert "apt-get install --quiet --yes bubblewrap" in (runner.folder / "sudo.log").read_text()
