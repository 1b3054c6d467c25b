"""Candidates, subtasks and panels in the real bubblewrap."""

import pytest

from devbot.testing import verdict
from tests.orchestration.test_split import plan_of
from tests.real.confined import ConfinedProject


@pytest.mark.parametrize("how", ["candidates", "split"])
def test_each_lane_has_its_own_files_and_a_panel_cannot_write(tmp_path, bare_env, how):
    project = ConfinedProject(tmp_path / "p", bare_env)
    lanes = ["a", "b"] if how == "split" else ["candidate-1", "candidate-2"]
    split = [{"use": "plan", "split": True}, "implement"]
    project.pipeline(
        *(split if how == "split" else [{"use": "implement", "candidates": 2}]),
        "commit",
        {"use": "check", "command": "test -e set-up.txt && test -e 1.txt"},
        {"use": "panel", "reviewers": 2},
        "finalize",
    )
    project.settings(setup="touch set-up.txt")
    project.agent.on("plan", plan_of(a=[], b=[]))
    worktrees = f"find {project.home}/worktrees -name set-up.txt | wc -l"
    for n, lane in enumerate(lanes):
        project.agent.on(f"implement:{lane}", run=f"git status -s && {worktrees} > {n}.txt")
    project.agent.on("review", verdict(), run="touch planted.txt 2>/dev/null && exit 9")

    result = project.delivered()

    assert result.steps[-3:] == ["check:continue", "panel:continue", "finalize:continue"]
    assert project.pushed_files() == (["0.txt", "1.txt"] if how == "split" else ["1.txt"])
    assert project.remote_git("show", "devbot/task-1:1.txt") == "1"
