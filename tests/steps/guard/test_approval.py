import pytest

from devbot.core import events

WORKFLOW = ".github/workflows/ci.yml"


@pytest.fixture(autouse=True)
def guarded(project, rule_cache):
    project.env["KF_RULE_CACHE_DIR"] = str(rule_cache)
    project.pipeline("guard")
    project.agent.on("implement", write={WORKFLOW: "on: push\n", "a": "a"})


def decide(project, word, *text):
    waiting = project.deliver()
    assert (waiting.outcome.status, project.pushed_branches) == ("waiting", [])
    assert "+on: push" in waiting.outcome.reason
    return project.devbot("runs", word, "TASK-1", *text, "--json").outcome


@pytest.mark.slow
def test_an_approved_protected_change_is_delivered_and_the_table_says_by_whom(project):
    outcome = decide(project, "approve")

    assert (outcome.status, project.pushed_files()) == ("delivered", [WORKFLOW, "a"])
    (comment,) = project.forge.comments(project.pull_request())
    by = project.history().last(events.Decided).by
    assert f"1 protected file approved by {by}" in comment.body


@pytest.mark.slow
@pytest.mark.parametrize(("repaired", "status"), [("a", "delivered"), (WORKFLOW, "waiting")])
def test_an_approval_lasts_until_a_protected_file_changes(project, repaired, status):
    project.pipeline("guard", {"use": "check", "command": f"grep -q mended {repaired}"})
    project.agent.on("repair", write={repaired: "mended\n"})

    outcome = decide(project, "approve")

    assert (outcome.status, bool(project.pushed_branches)) == (status, status == "delivered")


@pytest.mark.slow
def test_a_rejected_change_is_taken_out_by_the_agent(project):
    project.agent.on("repair", run=f"rm {WORKFLOW}")

    decide(project, "reject", "Leave CI alone.")

    assert "Leave CI alone." in project.agent.prompts("repair")[0]
    assert project.pushed_files() == ["a"]


@pytest.mark.slow
def test_a_gate_that_only_warns_still_asks_and_heeds_a_rejection(project):
    project.pipeline({"use": "guard", "onFail": "warn", "maxFiles": 1})

    outcome = decide(project, "reject", "Leave CI alone.")

    assert (outcome.status, project.pushed_branches) == ("incomplete", [])
    assert "Leave CI alone." in outcome.reason
