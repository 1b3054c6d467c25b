"""What the runner does with each result of a plugin's step."""

import textwrap

import pytest

from devbot.api import DevbotError, Fail, Halt, Repeat, Warn
from devbot.core import events
from devbot.pipeline.slips import checked


def use_step(project, body, *before, base="Step", after=(), **options):
    """Put a step called `mine` after `commit`. `n` counts its executions, from 0."""
    source = (
        f"class Mine({base}):\n    name = 'mine'\n\n    def run(self, ctx):\n"
        "        n = sum(each.step == 'mine' for each in ctx.results)\n"
        f"{textwrap.indent(textwrap.dedent(body), ' ' * 8)}\n\n"
        "@hookimpl\ndef devbot_steps():\n    return [Mine]\n"
    )
    project.pipeline(*before, {"use": "mine", **options}, *after, plugins=[project.plugin(source)])


@pytest.mark.parametrize(
    ("body", "code", "results", "said"),
    [
        ("return Warn('Careful.', data={'a': [1]})", 0, ["warn"], "Careful."),
        ("return Halt('No.')", 3, ["halt"], "No."),
        ("return Wait('May I?')", 4, ["wait"], "May I?"),
        ("if not n: raise StepExecutionError('Flaky.')", 0, ["retry", "continue"], None),
        ("raise StepExecutionError(f'Down {n}.')", 3, ["retry", "halt"], "Down 1."),
        ("raise KeyError('oops')", 1, ["error"], "checkout/.devbot/plugins/plugin.py:7: KeyError"),
        (
            "return Repeat('commit', 2)",
            3,
            ["repeat", "repeat", "halt"],
            "'mine' exceeded its repeat limit (2)",
        ),
        (
            "return Repeat('finalize', 1)",
            1,
            ["error"],
            "Step 'mine' asked to repeat from 'finalize'",
        ),
        ("return Repeat('commit', 0)", 1, ["error"], "Step 'mine' gave 0"),
        ("return Fail('x')", 1, ["error"], "is not a gate"),
        ("return Repeat('commit', 1, feedback='More.')", 3, ["repeat", "halt"], "repeat limit"),
        ("return True", 1, ["error"], "Step 'mine' returned True"),
        ("return Continue(data=object())", 1, ["error"], "its data JSON"),
        ("import time; time.sleep(60)", 3, ["halt"], "time limit of 1 s"),
    ],
)
def test_a_result(project, body, code, results, said):
    use_step(project, body, timeout=1 if "sleep" in body else None)

    result = project.deliver("--skip-clarity-check")

    outcome = result.outcome
    assert result.code == code, result.stderr
    assert [each.result for each in outcome.steps if each.step == "mine"] == results
    told = [outcome.reason] if outcome.reason else outcome.warnings
    assert [said in each for each in told] == ([True] if said else [])
    assert bool(project.pushed_branches) == (code == 0)


@pytest.mark.parametrize(
    ("result", "accepted"),
    [
        (Fail(["a"]), "one text, or a Verdict"),
        (Repeat("commit", 1, feedback=["a"]), "text or a Verdict"),
        (Warn(None), "text as the reason"),
        (Halt("x", kind="stopped"), "incomplete, stop"),
    ],
)
def test_a_slip_names_the_step_and_what_is_accepted(result, accepted):
    with pytest.raises(DevbotError, match=f"(?s)Step 'mine' returned .*{accepted}"):
        checked("mine", result)


def test_an_answer_that_is_no_veto_names_its_file(project):
    project.pipeline(plugins=[project.plugin("@hookimpl\ndef devbot_before(): return 'no'")])

    reason = project.deliver().outcome.reason

    assert reason.startswith(f"{project.checkout}/.devbot/plugins/plugin.py:2: devbot_before")
    assert "Veto(reason)" in reason


def test_a_stop_is_quiet(project):
    use_step(project, "return Halt('Not ours.', kind='stop')")

    result = project.deliver()

    assert (result.code, result.outcome.status) == (5, "stopped")
    assert (project.ticket().status, project.ticket().comments) == ("In Progress", ())
    assert project.deliver().outcome == result.outcome


@pytest.mark.parametrize(
    ("target", "again"),
    [("implement", ["implement", "commit", "verify"]), ("verify", ["__repair-1", "verify"])],
)
def test_a_repeat_becomes_one_repair(project, target, again):
    body = f"""
        if not n:
            feedback = Verdict(approved=False, items=[Finding(priority="high", issue="No docs.")])
            return Repeat("{target}", 1, reason="Try again.", feedback=feedback)
        return Continue([ctx.loopback_reason, ctx.loopback_feedback.items[0].issue])
    """
    use_step(project, body, "verify")

    result = project.deliver()

    assert [each.step for each in result.outcome.steps][4:] == [*again, "mine", "finalize"]
    (prompt,) = project.agent.prompts("repair")
    assert all(text in prompt for text in ("Try again.", "No docs."))
    assert project.history().all(events.StepFinished)[-2].data == ["Try again.", "No docs."]
    assert project.pushed_files() == ["feature.txt", "repair.txt"]


def test_tracked_files_that_a_step_leaves_modified_halt_finalize(project):
    use_step(project, "(ctx.working_dir / 'README.md').write_text('x')")

    assert "left these files modified: README.md" in project.deliver().outcome.reason


def test_no_gates_pass_rests_on_an_untracked_leftover(project):
    check = {"use": "check", "command": "test -e leftover", "onFail": "halt"}
    use_step(project, "(ctx.working_dir / 'leftover').touch()", after=[check])

    result = project.deliver()

    assert result.steps[-2:] == ["check:continue", "check:halt"]
    assert result.outcome.warnings == ("Untracked files were left out: leftover.",)


def test_a_gate_that_keeps_changing_the_work_cannot_go_round_for_ever(project):
    project.agent.on("custom", run="echo x >> more; git add more; git commit -qm More")
    use_step(project, "ctx.run_agent('Improve it.')", base="Gate")

    assert "'mine' keeps changing the work" in project.deliver().outcome.reason


def test_the_context_serves_an_async_step(project):
    source = """
        class Look(Step):
            name = "look"
            wanted_words: tuple[str, ...]

            async def run(self, ctx):
                ended = ctx.run_command(["sh", "-c", "echo out; exit 4"])
                return Continue([
                    self.wanted_words[0], ctx.task.key,
                    ctx.task_file.read_text() == ctx.task_content,
                    ctx.committed, ctx.pr_target_branch, ctx.create_pr, ctx.max_turns,
                    ctx.implementation_summary, ctx.run_agent("Well?", read_only=True),
                    [[each.status, each.path] for each in ctx.changes()], "+new" in ctx.get_diff(),
                    ended.code, ended.stdout,
                ])

        @hookimpl
        def devbot_steps():
            return [Look]
    """
    project.agent.on("implement", "Moved.", run="mv README.md README.rst; echo new > a")
    look = {"use": "look", "wantedWords": ["hi"]}
    project.pipeline("implement", look, "commit", "finalize", plugins=[project.plugin(source)])

    assert project.deliver("--max-turns", "9").code == 0
    assert project.history().all(events.StepFinished)[2].data == [
        *("hi", "TASK-1", True, False, "main", True, 9, "Moved.", "Done."),
        *([["renamed", "README.rst"], ["added", "a"]], True, 4, "out\n"),
    ]


def test_artifacts_are_snapshots_with_provenance_and_stay_inside_the_run(project):
    project.env["JIRA_API_TOKEN"] = "dummy-jira-token"
    body = """
        note, add = ctx.output_dir / "note.txt", ctx.artifacts.add_file
        note.write_text("\\x1b[31mfirst\\x1b[0m dummy-jira-token")
        first = add(key="note", path=note, title="A note", kind="report", media_type="text/plain")
        note.write_text("second")
        second = add(key="note", path=note, inputs=[first.id])
        third = add(key="readme", path="README.md", inputs=[second])
        (ctx.output_dir / "link").symlink_to(ctx.env["HOME"] + "/.gitconfig")
        (ctx.output_dir / "big").write_bytes(bytes(32 * 2**20 + 1))
        for path in (ctx.output_dir / "link", "../..", "gone", ctx.output_dir / "big"):
            assert add(key="bad", path=path) is None
        assert add(key="bad", path=note, kind="poem") is None
        (ctx.working_dir / "link").symlink_to(note)
        assert add(key="bad", path="link") is None
        (ctx.working_dir / "link").unlink()
        sources = ctx.artifacts.provenance(third.id)
        return Continue([ctx.artifacts.read_text(each.id) for each in sources])
    """
    use_step(project, body)

    result = project.deliver()

    assert result.code == 0, result.stderr
    data = project.history().all(events.StepFinished)[3].data
    assert data == ["# A project\n", "second", "first [redacted]"]
    artifact, _ = project.artifact("note")
    assert (artifact.step, artifact.commit) == ("mine", result.outcome.commit)
    causes = ["leads outside", "leads outside", "not a file", "32 MiB", "kind", "is a link out"]
    assert all(cause in each for cause, each in zip(causes, result.outcome.warnings, strict=True))
