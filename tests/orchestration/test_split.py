import json

import pytest

from devbot.core import events
from devbot.core.plan import NoPlanError, subtasks_in


def plan_of(**dependencies):
    subtasks = [{"id": it, "task": f"Do {it}.", "dependsOn": on} for it, on in dependencies.items()]
    return f"The plan.\n\n```json\n{json.dumps({'subtasks': subtasks})}\n```"


@pytest.fixture
def split(project):
    project.commit({"shared.txt": "one\n\n\n\n\ntwo\n"})
    project.pipeline({"use": "plan", "split": True}, "implement", "commit", "finalize")
    return lambda **dependencies: project.agent.on("plan", plan_of(**dependencies))


def counts(project, *lanes):
    return [len(project.agent.prompts(f"implement:{lane}")) for lane in lanes]


def test_subtasks_are_merged_and_only_a_failed_or_unfinished_one_runs_again(project, split, stall):
    split(a=[], b=[], c=["a", "b"])
    project.agent.on("implement:a", "Did a.", run="sed -i s/one/ONE/ shared.txt; echo a > a.txt")
    project.agent.on("implement:b", exit_code=1)
    project.agent.on("implement:b", "Did b.", run="sed -i s/two/TWO/ shared.txt")
    project.agent.on("implement:c", run=stall.code)
    project.agent.on("implement:c", "Did c.", run="grep . shared.txt > c.txt")

    assert "These subtasks failed: b." in project.deliver().outcome.reason
    stall.strike()
    assert project.deliver().code == 0

    assert project.remote_git("show", "devbot/task-1:c.txt") == "ONE\nTWO"
    assert project.pushed_files() == ["a.txt", "c.txt", "shared.txt"]
    assert (counts(project, "a", "b", "c"), project.agent.calls().count("plan")) == ([1, 2, 2], 1)
    assert "**a:** Did a.\n\n**b:** Did b.\n\n**c:** Did c." in project.pull_request().body


def test_a_retry_keeps_the_plan_and_the_subtasks_that_were_done(project, split):
    split(a=[], b=[])
    project.agent.on("implement:b", exit_code=1)
    project.agent.on("implement:b", write={"b.txt": "b"})
    project.deliver()

    assert project.devbot("runs", "retry", "TASK-1").code == 0
    assert (counts(project, "a", "b"), project.pushed_files()) == ([1, 2], ["b.txt", "feature.txt"])


@pytest.mark.parametrize("who", ["agent", "person"])
def test_an_overlap_is_resolved_by_the_agent_or_else_a_person_is_asked(project, split, who):
    split(a=[], b=[], c=["b"])
    project.agent.on("implement:a", write={"shared.txt": "a\n"})
    project.agent.on("implement:b", write={"shared.txt": "b\n"})
    project.agent.on("conflict", write={"shared.txt": "both\n"} if who == "agent" else {})

    result = project.deliver()
    if who == "person":
        assert (result.code, "overlaps with others in shared.txt" in result.outcome.reason) == (
            4,
            True,
        )
        (project.worktree(result) / "shared.txt").write_text("both\n")
        result = project.devbot("runs", "answer", "TASK-1", "Done by hand.")

    assert result.code == 0, result.stderr
    assert project.remote_git("show", "devbot/task-1:shared.txt") == "both"
    assert counts(project, "a", "b", "c") == [1, 1, 1]
    assert len(project.history().all(events.LaneMerged)) == 4


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("Just prose.", "no JSON object"),
        (plan_of(), "0 subtasks"),
        (plan_of(a=["b"]), "no subtask 'b'"),
        (plan_of(a=["b"], b=["a"]), "depend on each other"),
        (plan_of(**{"../a": []}), "subtasks.0.id"),
    ],
)
def test_a_split_that_cannot_be_carried_out_is_no_plan(answer, cause):
    with pytest.raises(NoPlanError, match=cause):
        subtasks_in(answer)
