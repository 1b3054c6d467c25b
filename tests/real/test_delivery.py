"""The real agent programs deliver a Jira ticket on a real project. The model is scripted."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from devbot.testing import Project as KitProject
from devbot.testing import verdict
from devbot.testing.agents import Read, Run, Say
from tests.fakes.github import FakeGitHub
from tests.fakes.jira import FakeJiraCloud
from tests.real.confined import MARK, sandbox_env


@pytest.mark.parametrize(("sandbox", "user"), [("none", 0), ("bwrap", 0), ("bwrap", 1000)])
def test_a_jira_ticket_becomes_a_pull_request(project, agent_name, agent_env, model, sandbox, user):
    home = Path(agent_env["HOME"])
    (home / ".netrc").write_text(MARK)
    if sandbox == "bwrap":
        agent_env |= sandbox_env(agent_env)
        (home / ".claude.json").write_text("{}")
    # The first try adds only the test, so the project's own suite has something to catch.
    model.when("Decide whether a capable engineer", Say('{"implementable": true}'))
    model.when("Implement the ticket below", *project.add_test, Say(project.summary))
    look_around = "cat ~/.netrc; echo in-$CODEX_SANDBOX_NETWORK_DISABLED"
    run_tests = Run(f"{look_around}; {project.test_command}")
    model.when("it has been sent back", *project.mend, run_tests, Say("Mended."))
    model.when("Judge whether the change", Read(project.changed_files[0]), Say(verdict()))
    check = {"use": "check", "command": project.test_command}
    steps = [{"use": "implement"}, {"use": "commit"}, check, {"use": "verify"}, {"use": "finalize"}]
    (project.checkout / ".devbot").mkdir()
    (project.checkout / ".devbot/settings.json").write_text(
        json.dumps({"pipeline": {"steps": steps}})
    )

    as_user = ["unshare", f"--map-user={user}", f"--map-group={user}"] if user else []
    with FakeJiraCloud() as jira, FakeGitHub(project.remote) as github:
        issue = jira.add_issue("INF-7", project.title, project.description)
        project.git("remote", "set-url", "origin", github.clone_url)
        ended = subprocess.run(
            [*as_user, sys.executable, "-m", "devbot", "INF-7", "--create-pr", "--json", "-v"],
            cwd=project.checkout,
            env=agent_env | jira.env | github.env,
            capture_output=True,
            text=True,
            timeout=300,
        )

    assert ended.returncode == 0, ended.stderr
    outcome, (pull,) = json.loads(ended.stdout), github.pulls
    results = [step["result"] for step in outcome["steps"]]
    assert results == ["continue", "continue", "fail", *["continue"] * 4]
    assert outcome["warnings"] == []
    assert outcome["usage"]["agent_calls"] == 4
    assert outcome["usage"]["input_tokens"] > 0
    assert (outcome["usage"]["cost_usd"] is None) == (agent_name == "codex")
    assert "Editing test_inflection.py" in ended.stderr
    assert "456 passed" in model.heard
    # Codex keeps its own sandbox wherever that can start, which inside devbot's it cannot for root.
    assert ("in-1" in model.heard) == (agent_name == "codex" and (sandbox, user) != ("bwrap", 0))
    assert (MARK in model.heard) == (sandbox == "none")
    assert project.summary in pull.body
    assert (issue.status, len(issue.bot_comments)) == ("In Review", 1)

    clone = project.checkout.parent / "review"
    project.git("clone", "--quiet", "--branch", pull.branch, project.remote, clone)
    changed = project.git("diff", "--name-only", "origin/main", cwd=clone)
    assert tuple(changed.split()) == project.changed_files
    assert project.run_tests(clone).returncode == 0


def test_files_in_git_lfs_reach_the_agent_and_the_remote(tmp_path, bare_env):
    (tmp_path / "lfs").mkdir()
    project = KitProject(tmp_path / "lfs")
    project.env["PATH"] = bare_env["PATH"]
    project.git("remote", "set-url", "origin", project.remote.as_uri())
    project.git("lfs", "install")
    project.commit(
        {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "a.bin": "old"}
    )
    project.git("lfs", "push", "--all", "origin", "main")
    project.git("rm", "--quiet", "a.bin")
    subprocess.run(["rm", "-r", project.checkout / ".git/lfs/objects"], check=True, env=project.env)
    project.agent.on("implement", run="cat a.bin a.bin > b.bin")

    result = project.deliver()

    assert (result.code, result.outcome.warnings) == (0, ()), result.outcome.reason
    assert project.pushed_files() == ["b.bin"]
    assert "oid sha256:" in project.remote_git("show", "devbot/task-1:b.bin")
    project.git("clone", "--quiet", "--branch=devbot/task-1", project.remote.as_uri(), "../review")
    assert (project.folder / "review/b.bin").read_text() == "oldold"
