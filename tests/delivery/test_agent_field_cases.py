from pathlib import Path

import psutil
import pytest

TOKEN = "dummy-jira-token-0123456789"


def test_a_300_kb_ticket_runs(project):
    project.add_ticket("TASK-1", description="All work and no play. " * 14_000 + "The end.")

    assert project.deliver().code == 0
    assert "The end." in project.agent.prompts("implement")[0]


@pytest.mark.parametrize("answer", ["All done", "I could not find X, so I wrote it.", ""])
def test_the_work_is_judged_by_the_diff(project, answer):
    project.agent.on("implement", answer, write={"x": "1"})

    assert project.deliver().outcome.status == "delivered"


def is_gone(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_server_that_the_agent_leaves_running_is_stopped(project):
    pid = project.folder / "pid"
    project.agent.on("implement", write={"x": "1"}, run=f"sleep 600 & echo $! > {pid}")

    assert project.deliver().code == 0
    assert is_gone(pid)


def test_an_agent_that_ignores_sigterm_is_killed_at_the_timeout(project):
    pid = project.folder / "pid"
    project.agent.on("implement", run=f"trap '' TERM; sleep 600 & echo $! > {pid}; wait")
    project.env["DEVBOT_AGENT_TIMEOUT"] = "1"

    result = project.deliver("--skip-clarity-check")

    assert result.code == 1
    assert "time limit of 1 s" in result.outcome.reason
    assert is_gone(pid)


def test_the_edits_of_a_read_only_call_are_discarded_with_a_warning(project):
    meddle = "echo x > README.md; echo x > new; git add -A; git commit -qm Meddled"
    project.agent.on("clarity", '{"implementable": true}', run=meddle)

    result = project.deliver()

    assert project.pushed_files() == ["feature.txt"]
    assert "Meddled" not in project.remote_git("log", "devbot/task-1")
    assert "read-only clarity call edited files" in result.outcome.warnings[0]


def everything_stored(project):
    files = [file for file in project.home.rglob("*") if file.is_file()]
    return b"".join(file.read_bytes() for file in files if "worktrees" not in file.parts)


def test_a_known_credential_is_redacted_from_all_that_is_stored_or_posted(project):
    project.env["JIRA_API_TOKEN"] = TOKEN
    project.add_ticket("TASK-1", title=f"Rotate {TOKEN}", description=f"It is {TOKEN}.")
    project.write({"../found": TOKEN})
    project.agent.on("implement", f"I saw {TOKEN}.", write={"x": "1"})
    project.pipeline(
        {"use": "check", "command": f"cat {project.folder}/found; false", "onFail": "warn"}
    )

    result = project.deliver()

    assert result.code == 0
    assert "I saw [redacted]." in project.pull_request().body
    assert TOKEN.encode() not in everything_stored(project)
    assert TOKEN not in result.stdout + result.stderr + project.agent.prompts("implement")[0]


@pytest.mark.parametrize("content", [f"token = '{TOKEN}'\n".encode(), b"\0\xff" + TOKEN.encode()])
def test_work_that_holds_a_credential_is_never_pushed(project, content):
    project.env["JIRA_API_TOKEN"] = TOKEN
    project.agent.on("implement", write={"config.py": content, ".gitattributes": "* -diff\n"})

    halted = project.deliver()

    assert (halted.code, project.pushed_branches) == (3, [])
    assert "config.py holds a credential" in halted.outcome.reason

    Path(project.worktree(halted), "config.py").write_text("token = None\n")
    assert project.devbot("runs", "retry", "TASK-1").code == 0
    assert TOKEN not in project.remote_git("log", "--patch", "--text", "devbot/task-1")


def test_a_credential_in_the_agents_own_history_is_folded_away(project):
    project.env["JIRA_API_TOKEN"] = TOKEN
    commits = "git add -A; git commit -qm One; echo clean > a; git commit -qam Two"
    project.agent.on("implement", write={"a": TOKEN}, run=commits)

    assert project.deliver().code == 0
    assert TOKEN not in project.remote_git("log", "--patch", "devbot/task-1")


def test_a_tool_that_looks_upwards_for_an_env_file_does_not_find_devbots(project):
    project.home.mkdir()
    (project.home / ".env").write_text("JIRA_API_TOKEN=dummy-jira-token\n")
    look = 'python -c "import dotenv; print(dotenv.dotenv_values(dotenv.find_dotenv(usecwd=True)))"'
    project.agent.on("implement", run=f"{look} > feature.txt")

    assert project.deliver().code == 0
    assert project.remote_git("show", "devbot/task-1:feature.txt") == "OrderedDict()"
