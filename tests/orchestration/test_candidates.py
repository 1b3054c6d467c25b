import json

from devbot.core import events

CHECK = {"use": "check", "id": "tests", "command": "grep -q good feature.txt"}


def pipeline(project, candidates, **more):
    project.pipeline(
        {"use": "implement", "candidates": candidates, **more}, "commit", CHECK, "finalize"
    )


def test_checks_weed_a_judge_picks_and_after_a_crash_only_the_unfinished_run_again(project, stall):
    pipeline(project, [{}, {"model": "big"}, {}, {}], judge={"model": "wise"})
    project.settings(setup="echo x > set-up.txt")
    alone = "test -e set-up.txt && test ! -e feature.txt || exit 9"
    project.agent.on("implement:candidate-1", run=f"{alone}; echo bad > feature.txt")
    project.agent.on("implement:candidate-2", run=f"{alone}; echo good > feature.txt")
    project.agent.on("implement:candidate-3", run=stall.code)
    project.agent.on("implement:candidate-3", "The third.", run="echo good, too > feature.txt")
    project.agent.on("implement:candidate-4", exit_code=1)
    project.agent.on("judge", "Hmm.")
    project.agent.on("judge", json.dumps({"choice": 2, "reason": "It is kinder."}))
    stall.strike(lambda: len(project.history().all(events.LaneFinished)) == 2)

    result = project.deliver()

    assert result.steps == [
        "implement:continue",
        "commit:continue",
        "tests:continue",
        "finalize:continue",
    ]
    assert project.remote_git("show", "devbot/task-1:feature.txt") == "good, too"
    assert [len(project.agent.prompts(f"implement:candidate-{n}")) for n in (1, 2, 3)] == [1, 1, 2]
    assert "+bad" not in project.agent.prompts("judge")[0]
    assert (
        "The third.\n\nOf 4 attempts, candidate-3 was chosen. It is kinder."
        in project.pull_request().body
    )
    assert b"- candidate-1: failed tests" in project.artifact("candidates")[1]
    models = {
        (c.branch or c.purpose): c.model for c in project.history().all(events.AgentCallStarted)
    }
    assert (models["candidate-2"], models["judge"]) == ("big", "wise")
    assert list((project.home / "worktrees").glob("[!.]*")) == []


def test_when_all_fail_the_checks_one_is_repaired(project):
    pipeline(project, 2)
    project.agent.on("repair", write={"feature.txt": "good"})

    assert project.deliver().steps[2:5] == ["tests:fail", "__repair-1:continue", "tests:continue"]
    assert project.agent.prompts("judge") == [], "The two changes are the same."


def test_when_every_agent_fails_so_does_the_run(project):
    pipeline(project, 2)
    project.agent.on("implement", "Out of ideas.", exit_code=1)

    result = project.deliver()

    assert (result.code, "Every candidate failed" in result.outcome.reason) == (1, True)


def test_a_lanes_warnings_reach_the_run_and_one_that_all_share_is_told_once(project):
    project.commit({"kept.txt": "kept\n"})
    project.settings(setup="echo x > set-up.txt")
    meddling = {"use": "check", "command": "test ! -e 2.txt || { echo x > kept.txt; false; }"}
    project.pipeline({"use": "implement", "candidates": 2}, "commit", meddling, "finalize")
    project.agent.on("implement:candidate-2", write={"2.txt": "x"})

    of_setup, of_lane = project.deliver().outcome.warnings

    assert of_setup.startswith("setup made set-up.txt")
    assert of_lane == "'check-candidate-2' changed kept.txt. That was undone."
