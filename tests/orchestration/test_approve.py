import json

import pytest

from tests.fakes.github import FakeGitHub
from tests.fleet.scene import Fleet


def test_a_rejected_plan_is_revised_and_shown_again(project, stall):
    project.pipeline(
        "plan", {"use": "approve", "message": "OK?"}, "implement", "commit", "finalize"
    )
    project.agent.on("plan", "Use a cache.")
    project.agent.on("plan", "Use no cache.")
    project.agent.on("implement", run=stall.code)
    project.agent.on("implement", write={"x": "1"})
    assert project.deliver().outcome.reason == "OK?\n\nThe plan:\n\nUse a cache."

    assert project.devbot("runs", "reject", "TASK-1", "No caches.").code == 4
    assert "No caches." in project.agent.prompts("plan")[1]
    assert "Use no cache." in project.ticket().comments[-1].body
    assert project.agent.prompts("implement") == []

    stall.strike(command=("runs", "approve", "TASK-1"))
    assert project.deliver().outcome.status == "delivered"
    assert project.agent.calls().count("plan") == 2


def test_an_approval_belongs_to_its_tree_and_is_asked_again_last(project):
    project.pipeline("approve", {"use": "check", "command": "test -e repair.txt"})
    assert "+done" in project.deliver().outcome.reason

    asked = project.devbot("runs", "approve", "TASK-1", "--json")

    assert asked.steps[-2:] == ["check:continue", "approve:wait"]
    assert ("+repaired" in asked.outcome.reason, project.pushed_branches) == (True, [])
    assert project.devbot("runs", "approve", "TASK-1").code == 0
    assert "| approve | ✅ approved by " in project.pull_request().body


def test_a_rejections_comment_is_repaired_and_a_bare_one_ends_the_run(project):
    project.pipeline("approve")
    project.deliver()

    assert project.devbot("runs", "reject", "TASK-1", "Name it better.").code == 4
    assert "Name it better." in project.agent.prompts("repair")[0]

    assert (project.devbot("runs", "reject", "TASK-1").code, project.pushed_branches) == (3, [])


@pytest.mark.parametrize(
    "steps", [["approve"], ["plan", "approve", "implement", "commit", "finalize"]]
)
def test_a_retry_asks_again_for_what_was_rejected(project, steps):
    project.pipeline(*steps)
    project.deliver()
    assert project.devbot("runs", "reject", "TASK-1").code == 3

    assert project.devbot("runs", "retry", "TASK-1").code == 4
    assert project.devbot("runs", "approve", "TASK-1").code == 0


def test_a_retry_keeps_an_approval(project):
    project.pipeline("approve", {"use": "check", "command": "false", "onFail": "halt"})
    project.deliver()
    assert project.devbot("runs", "approve", "TASK-1").code == 3

    retried = project.devbot("runs", "retry", "TASK-1", "--json")

    assert retried.steps[-2:] == ["approve:continue", "check:halt"]


def test_a_worker_holds_no_slot_and_takes_the_answer_from_the_ticket(project):
    fleet = Fleet(project)
    steps = [{"use": name} for name in ("approve", "implement", "commit", "finalize")]
    fleet.push("app", {".devbot/settings.json": json.dumps({"pipeline": {"steps": steps}})})
    with FakeGitHub() as github:
        source = {"name": "gh", "tracker": "github", "task_query": "is:open", "env": github.env}
        fleet.configure(sources=[source], workspace={"max_concurrency": 1})
        first, _ = github.add_issue(author="maya"), github.add_issue(author="maya")
        fleet.once()
        assert [each["status"] for each in fleet.runs()] == ["waiting", "waiting"]

        github.add_comment(first, "approve", author="maya")
        fleet.once()
        fleet.once()

    assert [each["status"] for each in fleet.runs()] == ["delivered", "waiting"]
