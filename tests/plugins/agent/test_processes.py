"""The agent as a process: under a pipeline, and headless. The model is scripted."""

import json
import signal
import subprocess
import sys

import devbot_agent
import pytest

from devbot.core.events import AgentActed
from devbot.store.store import Store
from devbot.testing import verdict
from devbot.testing.agents import AgentConformance, Read, Refuse, Run, Say, Write
from tests.fakes.model_builtin import INPUT_TOKENS, Call
from tests.forking import wait_for

pytestmark = pytest.mark.slow

IMPLEMENT, REPAIR, JUDGE = "Implement the ticket", "it has been sent back", "Judge whether"


class TestConformance(AgentConformance):
    @pytest.fixture
    def spec(self):
        return devbot_agent.devbot_agents()[0]

    @pytest.fixture
    def env(self, scene, model):
        return scene.env


@pytest.fixture
def project(project, scene, model):
    project.env |= model.env | {
        "DEVBOT_AGENT": "builtin",
        "DEVBOT_MODEL": scene.env["DEVBOT_MODEL"],
    }
    return project


def test_a_repair_continues_the_conversation_and_a_judge_starts_afresh(project, model):
    project.pipeline({"use": "check", "command": "test -f b"}, "verify")
    note = Call("remember", {"note": "The check wants b."})
    model.when(IMPLEMENT, Write("a", "x"), Run("git push"), note, Say("Added a."))
    model.when(REPAIR, Write("b", "x"), Say("Added b."))
    model.when(JUDGE, Say(verdict()))

    outcome = project.deliver("--skip-clarity-check").outcome

    assert (outcome.status, project.pushed_files()) == ("delivered", ["a", "b"]), outcome.reason
    *_, repairing, judging = model.turns
    assert "Added a." in repairing.by("assistant")
    assert "The check wants b." in repairing.by("system")[0]
    assert (judging.by("assistant"), "wants b" in judging.by("system")[0]) == ([], False)
    assert outcome.usage.input_tokens == 7 * INPUT_TOKENS
    with Store(project.home / "devbot.db") as store:
        deeds = [each.deed for each in store.history(outcome.run_id).all(AgentActed)]
    assert [f"{each.decision} {each.tool}" for each in deeds] == [
        *("allowed write", "denied shell", "allowed remember", "allowed write")
    ]


def test_a_question_makes_the_run_wait_and_the_answer_reaches_the_same_conversation(project, model):
    model.when(IMPLEMENT, Write("a", "x"), Call("ask_user", {"question": 'Red, or "blue"?'}))
    waiting = project.deliver("--skip-clarity-check").outcome
    assert (waiting.status, waiting.reason) == ("waiting", '1. Red, or "blue"?')
    model.when("Make it teal", Write("b", "teal"), Say("Teal."))

    done = project.devbot("runs", "answer", waiting.run_id, "Make it teal", "--json").outcome

    assert (done.status, project.pushed_files()) == ("delivered", ["a", "b"]), done.reason
    assert model.results[0] == "Created a."


def test_a_killed_call_goes_on_from_its_last_turn_and_its_spending_counts(project, model, scene):
    mark = scene.outside / "started"
    model.when(IMPLEMENT, Write("a", "x"), Run(f"mkdir {mark}; sleep 600"))
    command = project.start("TASK-1", "--create-pr", "--skip-clarity-check")
    wait_for(mark)
    command.kill()
    command.wait()
    model.when("Your work was cut short", Read("a"), Say("Went on."))

    outcome = project.deliver("--skip-clarity-check").outcome

    assert (outcome.status, project.pushed_files()) == ("delivered", ["a"]), outcome.reason
    assert (len(model.turns), model.results[0], model.results[2]) == (4, "Created a.", "1\tx")
    assert outcome.usage.input_tokens == 4 * INPUT_TOKENS


def test_a_budget_halts_the_run_in_the_middle_of_a_call(project, model):
    project.settings(budget={"tokens": 2 * INPUT_TOKENS})
    model.when(IMPLEMENT, lambda turn: Write(f"file-{len(turn.said)}", "x"))

    outcome = project.deliver("--skip-clarity-check").outcome

    assert (outcome.status, len(model.turns)) == ("incomplete", 2)
    assert "budget.tokens" in outcome.reason


def test_a_person_finishes_a_halted_run_with_the_agent_and_retries_it(project, model):
    check = {"use": "check", "command": "test -f b || { echo b is missing; false; }"}
    project.pipeline(check | {"onFail": "halt"})
    project.agent.on("implement", run="touch a")
    halted = project.deliver("--agent=command:any").outcome
    model.when("Finish it", Call("list"), Write("b", "x"), Say("Finished."))

    helped = project.devbot("agent", "--run", "TASK-1", "--mode=auto", "-p", "Finish it")

    assert (halted.status, helped.code, helped.stdout) == ("incomplete", 0, "Finished.\n"), helped
    assert all(fact in model.turns[0].by("user")[0] for fact in ("Add a feature", "b is missing"))
    assert model.results[0].split() == ["README.md", "a"]
    retried = project.devbot("runs", "retry", halted.run_id, "--json").outcome
    assert (retried.status, project.pushed_files()) == ("delivered", ["a", "b"]), retried.reason
    assert "was delivered" in project.devbot("agent", "--run", "TASK-1", "-p", "Again").stderr


def test_headless_it_changes_only_what_it_is_allowed_and_can_be_continued(project, model):
    model.when("Start", Write("a", "x"), Run("touch b"), Call("ask_user", {"question": "Which?"}))
    model.when("That one", Call("remember", {"note": "Use that one."}), Say("Done."))
    project.write({"prompt.txt": "\ufeffThat one\r\n"})

    first = project.devbot("agent", "-p", "Start", "--allow", "edit(a)")
    second = project.devbot("agent", "-c", "--prompt-file=prompt.txt", "--mode=auto", "--json")

    assert (first.code, first.stdout) == (4, "Which?\n"), first.stderr
    assert all(
        fact in first.stderr for fact in ("Denied shell touch b", "--mode auto", "--session")
    )
    assert [(project.checkout / name).exists() for name in "ab"] == [True, False]
    result = json.loads(second.stdout)
    assert (result["status"], result["text"], result["turns"]) == ("ok", "Done.", 2)
    assert model.turns[-1].by("user") == ["Start", "That one\n"]
    assert result["session"] in project.devbot("agent", "--sessions").stdout
    assert "Use that one." in project.devbot("memory", "list").stdout


def test_a_prompt_on_stdin_gives_json_lines_and_an_installed_plugins_tool_is_there(project, model):
    source = '''from devbot.api import AgentTool, hookimpl
def weather(city: str) -> str:
    """Tell the weather."""
    return f"Rain in {city}"
@hookimpl
def devbot_agent_tools():
    return [AgentTool(weather, read_only=True)]
'''
    info = "site/sky-1.0.dist-info"
    project.write({"site/sky.py": source, f"{info}/entry_points.txt": "[devbot]\nsky = sky\n"})
    project.write({f"{info}/METADATA": "Metadata-Version: 2.1\nName: sky\nVersion: 1.0\n"})
    model.when("Look out", Call("weather", {"city": "Oslo"}), Refuse(429))

    ended = subprocess.run(
        [sys.executable, "-m", "devbot", "agent", "--output=jsonl"],
        input=b"Look out",
        cwd=project.checkout,
        env=project.env | {"PYTHONPATH": str(project.checkout / "site")},
        capture_output=True,
    )

    lines = [json.loads(line) for line in ended.stdout.splitlines()]
    assert (ended.returncode, ended.stderr) == (75, b"")
    assert [line["type"] for line in lines] == ["usage", "tool", "tool_result", "result"]
    assert (lines[2]["text"], lines[3]["status"]) == ("Rain in Oslo", "limited")


def test_a_signal_stops_it_with_its_session_saved(project, model):
    model.when("Wait", Run("touch started; sleep 600"))
    command = project.start("agent", "-p", "Wait", "--mode=auto", "--json")
    wait_for(project.checkout / "started")

    command.kill(signal.SIGTERM)

    result = command.wait()
    assert (result.code, json.loads(result.stdout)["status"]) == (130, "interrupted")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["-p", " "], "The prompt is empty"),
        (["--prompt-file=none.txt"], "Cannot read none.txt"),
        (["-p", "Go", "-c"], "This folder has no session"),
        (["-p", "Go", "--deny", "shell("], "is not a rule"),
        (["-p", "Go", "--run", "nope"], "nope"),
    ],
)
def test_bad_usage_is_refused_before_any_request(project, model, flags, said):
    result = project.devbot("agent", *flags)

    assert (result.code, said in result.stderr, model.requests()) == (2, True, []), result.stderr
