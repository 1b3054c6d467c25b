"""What a resumed or retried run must neither lose, skip, nor pay for again."""

import json
import os
import shutil
import signal

import psutil
import pytest

from devbot.core import events
from devbot.testing import verdict
from tests.orchestration.test_split import counts, plan_of

pytestmark = pytest.mark.slow

REST = ("implement", "commit", "finalize")
SPLIT = {"use": "plan", "split": True}
ASKING = json.dumps({"questions": ["Which colour?"]})


def retry(project):
    return project.devbot("runs", "retry", "TASK-1", "--json")


def test_no_retry_takes_half_a_split_for_the_whole(project):
    project.pipeline(SPLIT, *REST)
    project.agent.on("plan", plan_of(a=[], b=[]))
    project.agent.on("implement:b", exit_code=1)
    project.agent.on("implement:b", write={"b.txt": "b"})
    (project.worktree(project.deliver()) / "mine.txt").write_text("A person's.")

    assert retry(project).code == 0
    assert project.pushed_files() == ["b.txt", "feature.txt", "mine.txt"]


def test_a_second_retry_does_not_take_a_failed_calls_files_for_a_persons(project):
    project.agent.on("implement", write={"half.txt": "x"}, exit_code=1)
    project.deliver()

    assert [retry(project).code, retry(project).code, project.pushed_branches] == [1, 1, []]


def test_merged_subtasks_come_back_when_the_worktree_was_lost(project, stall):
    project.pipeline(SPLIT, *REST)
    project.agent.on("plan", plan_of(a=[], b=["a"], c=["b"]))
    project.agent.on("implement:b", ASKING)
    project.agent.on("implement:b", write={"b.txt": "b"})
    project.agent.on("implement:c", run=stall.code)
    project.agent.on("implement:c", write={"c.txt": "c"})
    waiting = project.deliver()
    assert waiting.code == 4
    stall.strike(command=("runs", "answer", "TASK-1", "Red."))
    shutil.rmtree(project.worktree(waiting))

    assert retry(project).code == 0
    assert project.pushed_files() == ["b.txt", "c.txt", "feature.txt"]


@pytest.mark.parametrize(
    ("number", "again"),
    [(signal.SIGKILL, "retry"), (signal.SIGTERM, "retry"), (signal.SIGKILL, "resume")],
)
def test_a_merge_that_was_cut_short_is_not_made_on_top_of_itself(project, stall, number, again):
    project.commit({"shared.txt": "old\n"})
    project.pipeline(SPLIT, *REST)
    project.agent.on("plan", plan_of(a=[], b=[]))
    project.agent.on("implement:a", write={"shared.txt": "a\n"})
    project.agent.on("implement:b", write={"shared.txt": "b\n", "b.txt": "b"})
    project.agent.on("conflict", run="cp shared.txt seen.txt; echo both > shared.txt")
    path, git = project.env["PATH"], project.folder / "bin/git"
    git.parent.mkdir(exist_ok=True)
    real = shutil.which("git", path=path)
    git.write_text(
        f'#!/bin/sh\ncase "$*" in *merge-recursive*) ;; *) exec {real} "$@";; esac\n'
        f'{real} "$@" || {{ {stall.while_devbot_lives}; }}\n'
    )
    git.chmod(0o755)
    project.env["PATH"] = f"{git.parent}{os.pathsep}{path}"
    stall.strike(number=number)
    project.env["PATH"] = path

    assert project.devbot("runs", again, "TASK-1").code == 0
    seen = project.remote_git("show", "devbot/task-1:seen.txt").splitlines()
    assert [line[0] for line in seen] == ["<", "a", "=", "b", ">"]
    assert project.pushed_files() == ["b.txt", "seen.txt", "shared.txt"]
    assert counts(project, "a", "b") == [1, 1]


def test_a_merge_that_was_journalled_and_then_undone_comes_back(project, stall):
    project.pipeline(SPLIT, *REST)
    project.agent.on("plan", plan_of(a=[], b=[], c=["b"]))
    project.agent.on("implement:b", write={"b.txt": "b"})
    project.agent.on("implement:c", run=stall.code)
    project.agent.on("implement:c", write={"c.txt": "c"})
    stall.strike()
    # As a kill leaves it that comes between the merge's event and the end of its note.
    [merged] = project.home.glob("worktrees/*/b.txt")
    merged.unlink()

    assert retry(project).code == 0
    assert project.pushed_files() == ["b.txt", "c.txt", "feature.txt"]


def test_a_person_may_resolve_an_overlap_by_keeping_what_was_there(project):
    project.pipeline(SPLIT, *REST)
    project.agent.on("plan", plan_of(a=[], b=[]))
    project.agent.on("implement:a", write={"shared.txt": "a\n"})
    project.agent.on("implement:b", write={"shared.txt": "b\n"})
    project.agent.on("conflict")
    (project.worktree(project.deliver()) / "shared.txt").write_text("a\n")

    assert project.devbot("runs", "answer", "TASK-1", "Done by hand.").code == 0
    assert project.remote_git("show", "devbot/task-1:shared.txt") == "a"


def test_a_subtask_that_only_asked_is_not_paid_for_again_when_another_fails(project):
    project.pipeline(SPLIT, *REST)
    project.agent.on("plan", plan_of(a=[], b=[]))
    project.agent.on("implement:a", ASKING)
    project.agent.on("implement:b", exit_code=1)
    project.agent.on("implement:b", write={"b.txt": "b"})

    assert [project.deliver().code, project.deliver().code] == [1, 4]
    assert counts(project, "a", "b") == [1, 2]


def test_an_overlap_with_no_markers_that_was_left_as_it_was_is_told(project):
    project.pipeline(SPLIT, {"use": "implement", "model": "own"}, "commit", "finalize")
    project.agent.on("plan", plan_of(a=[], b=[]))
    project.agent.on("implement:a", write={"logo.png": b"\0a"})
    project.agent.on("implement:b", write={"logo.png": b"\0b"})

    [warning] = project.deliver().outcome.warnings

    assert "subtask b" in warning
    assert "logo.png" in warning
    assert project.history().all(events.AgentCallStarted)[-1].model == "own"


def test_a_retry_keeps_the_warnings_that_no_step_would_give_again(project):
    check = {"use": "check", "command": "test -e mine.txt || { echo > README.md; false; }"}
    project.pipeline(SPLIT, "implement", "commit", check | {"onFail": "halt"}, "finalize")
    project.agent.on("plan", plan_of(a=[], b=[]))
    project.agent.on("implement:a", write={"logo.png": b"\0a"})
    project.agent.on("implement:b", write={"logo.png": b"\0b"})
    halted = project.deliver()
    of_overlap, _of_check = halted.outcome.warnings
    (project.worktree(halted) / "mine.txt").write_text("A person's.")

    assert retry(project).outcome.warnings == (of_overlap,)
    assert "left as one side had it" in project.pull_request().body


def test_a_judges_choice_is_not_replayed_for_other_candidates(project):
    project.pipeline({"use": "implement", "candidates": 3}, "commit", "finalize")
    once = project.folder / "once"
    project.settings(setup=f"test ! -e 3.txt || test -e {once} || ! touch {once}")
    project.agent.on("implement:candidate-1", exit_code=1)
    for n in (1, 2, 3):
        project.agent.on(f"implement:candidate-{n}", write={f"{n}.txt": "x"})
    for place in (2, 3):
        project.agent.on("judge", json.dumps({"choice": place, "reason": "It has 3.txt."}))
    assert "setup failed" in project.deliver().outcome.reason

    assert project.deliver().code == 0
    assert project.pushed_files() == ["3.txt"]


def test_a_retry_keeps_the_candidates_that_were_not_judged_yet(project, stall):
    project.pipeline({"use": "implement", "candidates": 2}, "commit", "finalize")
    project.agent.on("implement:candidate-2", write={"2.txt": "x"})
    project.agent.on("judge", run=stall.code)
    project.agent.on("judge", json.dumps({"choice": 2, "reason": "It is short."}))
    stall.strike()

    assert retry(project).code == 0
    assert counts(project, "candidate-1", "candidate-2") == [1, 1]


def test_a_vote_on_a_later_plan_is_not_replayed_for_an_earlier_one(project, stall):
    project.pipeline({"use": "plan", "reviewers": 2, "quorum": "unanimous"}, *REST)
    project.agent.on("plan", "First plan.")
    project.agent.on("plan", "Second plan.")
    project.agent.on("plan", run=stall.code)
    project.agent.on("plan", "Third plan.")
    project.agent.on("review:reviewer-1", verdict(("high", "Too vague.")))
    project.agent.on("review:reviewer-1", verdict())
    for _ in range(2):
        project.agent.on("review:reviewer-2", exit_code=1)
    project.agent.on("review:reviewer-2", verdict(("high", "The second drops a table.")))
    project.agent.on("review:reviewer-2", verdict())
    stall.strike()

    assert project.deliver().code == 0
    assert project.history().last(events.Planned).text == "Third plan."


def test_a_condition_on_an_earlier_step_still_holds_after_a_retry(project):
    unplanned = {"use": "approve", "when": {"step": "plan", "result": "skipped"}}
    plan = {"use": "plan", "when": {"labels": "big"}}
    project.pipeline(plan, "implement", "commit", unplanned, "finalize")
    assert project.deliver().code == 4

    assert (retry(project).code, project.pushed_branches) == (4, [])


def test_retrying_a_plan_writes_no_code_and_resuming_carries_it_out(project):
    project.deliver("--plan-only")

    assert (retry(project).outcome.status, project.pushed_branches) == ("planned", [])
    assert project.devbot("runs", "resume", "TASK-1", "--json").outcome.status == "delivered"


def test_plan_only_publishes_no_earlier_work(project):
    assert project.devbot("TASK-1").code == 0

    project.deliver("--plan-only")

    assert project.pushed_branches == []


@pytest.mark.parametrize("kind", ["bug", "story"])
def test_the_plan_that_was_shown_is_carried_out_when_the_step_has_a_condition(project, kind):
    ticket = project.folder / "tickets/TASK-1.md"
    ticket.write_text("---\nstatus: To Do\ntype: Bug\n---\n# Mend it\n")
    project.pipeline({"use": "plan", "reviewers": 1, "when": {"type": kind}}, *REST)
    assert project.deliver("--plan-only").outcome.status == "planned"
    paid = project.agent.calls()

    assert project.deliver().outcome.status == "delivered"
    assert project.agent.calls() == [*paid, "implement"]
    assert ("review:reviewer-1" in paid) == (kind == "bug")


def test_lanes_that_keep_artifacts_at_once_give_each_its_own_number(project):
    check = {"use": "check", "command": "echo Fine."}
    project.pipeline({"use": "implement", "candidates": 4}, "commit", check, "finalize")
    # So that they all come to their checks together.
    ready = project.folder / "ready"
    meet = f"echo >> {ready}; until [ $(wc -l < {ready}) = 4 ]; do sleep 0.1; done"
    project.agent.on("implement", write={"feature.txt": "x"}, run=meet)
    assert project.deliver().code == 0

    ids = [each.artifact.id for each in project.history().all(events.ArtifactAdded)]
    assert len(ids) == len({*ids}) >= 5


def test_a_signal_ends_every_candidate_and_leaves_no_lane(project, stall):
    project.pipeline({"use": "implement", "candidates": 2}, "commit", "finalize")
    project.agent.on("implement", run=stall.code)

    stall.strike(lambda: len(stall.pids) == 2, signal.SIGTERM)

    assert project.history().finished.status == "interrupted"
    assert not any(map(psutil.pid_exists, stall.pids))
    assert list((project.home / "worktrees").glob("*.notes/lanes/*")) == []
