import pytest


def check(name, command="true", **more):
    return {"use": "check", "id": name, "command": command, **more}


def test_steps_run_only_when_their_conditions_hold_and_are_shown_as_skipped(project):
    ticket = project.folder / "tickets/TASK-1.md"
    ticket.write_text("---\nstatus: To Do\nlabels: [Risky]\ntype: Bug\n---\n# Mend it\n")
    project.pipeline(
        check("risky", when={"labels": ["risky", "x"], "type": "bug"}),
        check("story", "false", when={"labels": "risky", "type": "story"}),
        check("auth", "false", when={"changed": ["auth/**"]}),
        check("lint", "false", onFail="warn"),
        check("after", when={"step": "lint", "result": "fail"}),
    )

    steps = project.deliver().steps[2:-1]

    assert steps == [
        "risky:continue",
        "story:skipped",
        "auth:skipped",
        "lint:warn",
        "after:continue",
    ]
    [comment] = project.forge.comments(project.pull_request())
    assert r"skipped: It runs only when the change touches auth/\*\*." in comment.body


def test_a_condition_is_judged_again_once_a_repair_has_changed_the_tree(project, stall):
    auth = {"changed": "auth/"}
    project.pipeline(
        {"use": "run", "id": "generate", "command": "echo x > generated.txt", "when": auth},
        check("auth", "false", when=auth, onFail="halt"),
        check("tests", "test -e auth/login.py"),
    )
    project.agent.on("repair", run=stall.code)
    project.agent.on("repair", write={"auth/login.py": "x"})
    stall.strike()

    result = project.deliver()

    assert result.steps[2:4] == ["generate:skipped", "auth:skipped"]
    assert result.steps[-2:] == ["generate:continue", "auth:halt"]
    assert project.pushed_branches == []


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([{"use": "implement", "when": {"labels": "a"}}, "commit", "finalize"], "always runs"),
        ([{"use": "plan", "when": {"changed": "a"}}, "implement", "commit", "finalize"], "nothing"),
        ([check("a", when={"step": "b", "result": "warn"}), check("b")], "no earlier step is 'b'"),
        ([check("a", when={"step": "commit"})], "step and result go together"),
        ([check("a", when={"label": "x"})], "labels"),
        ([check("a", when={})], "says nothing"),
        (["plan"], "'plan' comes after 'implement'"),
        ([{"use": "panel", "reviewers": 17}], "16"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(project, steps, cause):
    project.pipeline(*steps)

    result = project.devbot("pipeline", "check")

    assert (result.code, cause in result.stderr) == (2, True), result.stderr
