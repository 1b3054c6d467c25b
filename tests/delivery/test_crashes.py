"""kill -9 at every step boundary, between agent calls and around every outside write."""

import signal
from pathlib import Path

import pytest

from devbot.core import events
from devbot.testing import verdict
from tests.fakes.server import DROP
from tests.forking import wait_for

# Each moment is counted across processes. A process dies at the first one that is new to it, so a
# run is killed at every moment in turn, and each time it must get one moment further.
KILLER = """
    import os, signal
    from pathlib import Path

    def moment(name, env):
        log = Path(env["MOMENTS"])
        seen = log.read_text().splitlines()
        if name not in seen:
            log.write_text("\\n".join([*seen, name]))
            if env["KILL_AT"] == "all" or len(seen) % int(env["STRIDE"]) == int(env["KILL_AT"]):
                os.kill(os.getpid(), signal.SIGKILL)

    @hookimpl
    def devbot_event(event, history, env):
        if event.type not in ("run.resumed", "work.rewound", "work.saved", "artifact.added"):
            finished = history.all(events.StepFinished)
            calls = [each for each in history.all(events.AgentCallFinished) if each.status == "ok"]
            moment(f"{event.type} after {len(finished)} steps and {len(calls)} calls", env)

    @hookimpl
    def devbot_before(action, env):
        if action.kind != "agent_call":
            moment(f"before {action.kind} {action.details.get('status', '')}", env)
"""

CALLS = ["clarity", "implement", "hook-fix", "repair", "review", "repair", "review", "hook-fix"]


@pytest.fixture
def issue(project, jira, github):
    """A ticket whose delivery takes a hook repair, a gate repair, a review and a push repair."""
    project.hook("pre-commit", "test -e fixed-commit")
    project.hook("pre-push", "test -e fixed-push")
    project.agent.on("hook-fix", run="echo x >> fixed-commit")
    project.agent.on("hook-fix", run="echo x >> fixed-push")
    project.agent.on("review", verdict(("high", "Not enough.")))
    project.agent.on("review", verdict())
    project.settings(setup="true", pr={"labels": ["bot"], "reviewers": ["acme/core"]})
    project.pipeline(
        {"use": "check", "command": "echo x > made-by-check; test -e repair.txt"},
        "auto-review",
        plugins=[project.plugin(KILLER)],
        artifacts={"publish": {"select": [{"key": "check"}]}},
    )
    (project.folder / "moments").touch()
    project.env |= {"MOMENTS": str(project.folder / "moments"), "KILL_AT": "-1", "STRIDE": "1"}
    return jira.add_issue()


def deliver_through_crashes(project, issue):
    """Run the same command until it survives, and return how often it was killed."""
    for kills in range(100):
        result = project.deliver("--auto-review", task=issue.key)
        if result.code != -signal.SIGKILL:
            assert result.code == 0, result.stderr
            return kills
    pytest.fail("The run makes no progress.")


def assert_delivered_once(project, issue, github):
    assert project.agent.calls() == CALLS
    assert project.pushed_branches == ["devbot/proj-1"]
    (pull,) = github.pulls
    assert (len(pull.comments), pull.labels, pull.teams) == (1, ["bot"], ["core"])
    assert (len(issue.bot_comments), len(issue.links)) == (1, 1)
    assert issue.moves == ["In Progress", "In Review"]

    files = {"feature.txt": 1, "fixed-commit": 1, "fixed-push": 1, "repair.txt": 2}
    added = project.remote_git("diff", "--numstat", "main", pull.branch).splitlines()
    assert {line.split()[2]: int(line.split()[0]) for line in added} == files
    assert project.remote_git("rev-list", "--count", f"main..{pull.branch}") == "4"
    assert list((project.home / "worktrees").glob("[!.]*")) == []
    assert project.history(issue.key).warnings == []


@pytest.mark.parametrize(("at", "stride"), [("all", 1), (0, 3), (2, 5)])
def test_a_run_killed_after_each_event_is_delivered_once(project, issue, github, at, stride):
    project.env |= {"KILL_AT": str(at), "STRIDE": str(stride)}

    kills = deliver_through_crashes(project, issue)

    assert_delivered_once(project, issue, github)
    moments = (project.folder / "moments").read_text().splitlines()
    assert kills >= len(moments) // stride >= 45 // stride


@pytest.mark.parametrize("when", ["before_effect", "after_effect"])
def test_a_run_killed_around_each_outside_write_is_delivered_once(
    project, issue, jira, github, when
):
    killed_at = []

    def kill(request):
        write = (request.path, request.body if "transitions" in request.path else None)
        if request.is_write and "upload-pack" not in request.path and write not in killed_at:
            killed_at.append(write)
            project.started[-1].kill()
            return DROP
        return None

    setattr(jira, when, kill)
    setattr(github, when, kill)
    deliver_through_crashes(project, issue)

    assert_delivered_once(project, issue, github)
    ends = {path.rpartition("/")[2] for path, _ in killed_at}
    assert ends >= {"transitions", "git-receive-pack", "pulls", "labels", "comments", "comment"}


def start_and_reach_the_agent(project, then):
    reached = project.folder / "reached"
    project.agent.on("implement", write={"half.txt": "x"}, run=f"{then}touch {reached}; sleep 60")
    command = project.start("TASK-1", "--create-pr", "--json")
    wait_for(reached)
    return command


def test_no_orphan_writes_into_a_resumed_run_and_half_done_work_is_kept(project):
    go = project.folder / "go"
    orphan = f"until [ -e {go} ]; do sleep 0.02; done; echo x > orphan.txt"
    command = start_and_reach_the_agent(project, f"setsid sh -c '{orphan}' > /dev/null 2>&1 & ")
    project.agent.on("implement", write={"rest.txt": "x"}, run=f"touch {go}; sleep 0.3")
    command.kill()
    command.wait()

    assert '"state":"killed"' in project.devbot("runs", "list", "--json").stdout
    assert project.deliver().outcome.warnings == ()
    assert project.pushed_files() == ["half.txt", "rest.txt"]
    assert "already holds unfinished work" in project.agent.prompts("implement")[1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_interrupts_and_the_same_command_resumes(project, number):
    command = start_and_reach_the_agent(project, "")
    project.agent.on("implement", write={"rest.txt": "x"})
    command.kill(number)
    stopped = command.wait()

    assert (stopped.code, stopped.outcome.status) == (130, "interrupted")
    assert project.ticket().comments == ()
    assert "- implement" in stopped.stderr
    assert "✗" not in stopped.stderr

    project.add_ticket("TASK-1", description="Something else.")
    resumed = project.deliver().outcome
    assert resumed.run_id == stopped.outcome.run_id
    assert ["the change was not read" in each for each in resumed.warnings] == [True]
    assert project.pushed_files() == ["half.txt", "rest.txt"]


@pytest.mark.parametrize(
    ("step", "again"),
    [("check", ("runs", "retry", "TASK-1")), ("run", ("TASK-1", "--create-pr"))],
)
def test_what_is_undone_after_a_kill_is_kept_as_a_patch(project, step, again):
    reached = project.folder / "reached"
    once = f"test -e {reached} && exit; echo x | tee README.md > junk; touch {reached}; sleep 60"
    project.pipeline({"use": step, "command": once})
    project.agent.on("implement", write={"feature.txt": "x", "a.env": "A=1"})
    command = project.start("TASK-1", "--create-pr")
    wait_for(reached)
    command.kill()
    command.wait()
    (project.home / "worktrees" / project.history().started.run_id / "mine").write_text("By hand")

    outcome = project.devbot(*again, "--json").outcome

    assert project.pushed_files() == ["feature.txt"]
    (patch,) = Path(outcome.output_dir).glob("*.patch")
    assert all(name in " ".join(outcome.warnings) for name in (patch.name, "a.env"))
    project.git("apply", str(patch))
    assert (project.checkout / "mine").read_text() == "By hand"


def test_a_second_process_on_the_same_task_is_refused(project):
    command = start_and_reach_the_agent(project, "")

    second = project.deliver(task=str(project.folder / "tickets/TASK-1.md"))

    assert second.code == 2
    assert "Another devbot process" in second.stderr
    assert '"state":"running"' in project.devbot("runs", "list", "--json").stdout
    command.kill(signal.SIGTERM)
    command.wait()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_batch_that_is_stopped_lets_go_of_its_tasks(project, number):
    project.add_ticket("TASK-2")
    project.agent.on("implement", run=f"touch {project.folder}/$DEVBOT_TASK_KEY; sleep 60")
    project.agent.on("implement", write={"feature.txt": "x"})
    arguments = ("TASK-1", "TASK-2", "--create-pr", "--json")
    command = project.start(*arguments)
    wait_for(project.folder / "TASK-1")
    wait_for(project.folder / "TASK-2")
    command.kill(number)

    assert command.wait().code == (130 if number == signal.SIGTERM else -number)
    assert [each.status for each in project.devbot(*arguments).outcomes] == ["delivered"] * 2
    assert project.agent.calls().count("clarity") == 2


def test_a_lost_worktree_is_made_again_from_the_store(project):
    project.agent.on("implement", run="echo 1 > a; git add a; git commit -qm Mine; echo 2 > b")
    project.agent.on("verify", exit_code=75)
    project.agent.on("verify", verdict())
    project.pipeline("verify")
    deferred = project.deliver()
    (project.home / "worktrees").rename(project.folder / "lost")

    resumed = project.deliver()

    assert (resumed.code, resumed.outcome.commit) == (0, deferred.outcome.commit)
    assert project.pushed_files() == ["a", "b"]


def test_counters_survive_a_restart(project):
    project.pipeline({"use": "check", "command": "false", "maxIterations": 2})
    project.agent.on("repair", run="echo >> a")
    project.agent.on("repair", exit_code=75)
    project.agent.on("repair", run="echo >> a")

    assert project.deliver().code == 75
    assert project.deliver().code == 3
    finished = project.history().all(events.AgentCallFinished)
    assert [each.status for each in finished if each.purpose == "repair"] == ["ok", "limited", "ok"]
