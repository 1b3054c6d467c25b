"""The agent's loop, against a scripted model over each provider's wire format."""

import asyncio
import itertools
import threading

import pytest

from devbot.api import AgentTool, ConfigError
from devbot.testing.agents import Read, Refuse, Run, Say, Write
from tests.fakes.model import API_KEY
from tests.fakes.model_builtin import INPUT_TOKENS, OUTPUT_TOKENS, Call

pytestmark = pytest.mark.slow

CLAUDE, GPT, LOCAL = "anthropic:claude-sonnet-5-5", "openai:gpt-6.1-sol", "openai-compatible:local"
PRICED = [
    CLAUDE,
    GPT,
    "gemini:gemini-3.8-flash",
    "mistral:mistral-large-latest",
    "cohere:command-r",
]
each_format = pytest.mark.parametrize("name", [CLAUDE, GPT, LOCAL])


@pytest.mark.parametrize("name", [*PRICED, "ollama:qwen3:8b", LOCAL])
def test_each_provider_calls_tools_streams_and_is_counted(scene, model, name):
    model.when("Greet", Write("a.txt", "ü\n"), [Read("a.txt"), Call("list")], Say("Greeted."))

    result = scene.ask("Greet", model=name)

    assert (result.status, result.text, result.model, result.turns) == ("ok", "Greeted.", name, 3)
    assert model.results == ["Created a.txt.", "1\tü", "a.txt"]
    assert [each.text for each in scene.told("text")] == ["Gree", "ted."]
    usage = result.usage
    assert (usage.input_tokens, usage.output_tokens) == (3 * INPUT_TOKENS, 3 * OUTPUT_TOKENS)
    assert usage.cost_usd > 0 if name in PRICED else usage.cost_usd is None


def test_a_denied_tool_is_not_offered_and_a_denied_call_is_explained(scene, model):
    scene.configure('[permissions]\ndeny = ["edit", "shell(touch *)"]')
    model.when("Go", Write("a", "x"), Run("ls && touch b"), Run("git push"), Say("I could not."))

    result = scene.ask("Go")

    assert (result.status, list(scene.root.iterdir())) == ("ok", [])
    assert not {"write", "edit", "patch", "web_fetch"} & set(model.turns[0].tools)
    assert "the rule shell(touch *) forbids it" in model.results[1]
    assert "high-risk" in model.results[2]
    assert scene.deeds == [("denied", "ls && touch b"), ("denied", "git push")]


def test_a_path_escape_is_refused_and_the_work_goes_on(scene, model):
    scene.write({"private.txt": "for nobody"}, scene.outside)
    (scene.root / "link").symlink_to(scene.outside)
    model.when("Go", Read("link/private.txt"), Write("../outside/new", "x"), Say("Stayed in."))

    assert scene.ask("Go").text == "Stayed in."
    assert all("outside the workspace" in result for result in model.results)
    assert "for nobody" not in model.heard
    assert not (scene.outside / "new").exists()


def test_plan_mode_has_no_tool_that_changes_anything(scene, model):
    scene.configure('[permissions]\nallow = ["*"]\n[web]\nfetch = true')
    model.when("Plan", Write("a", "x"), Run("touch b"), Say("A plan."))

    assert scene.ask("Plan", mode="plan").text == "A plan."
    assert not list(scene.root.iterdir())
    assert set(model.turns[0].tools) == {
        *("read", "list", "glob", "grep", "git_status", "git_diff", "read_output"),
        *("todos", "ask_user", "delegate"),
    }


@each_format
def test_malformed_calls_are_sent_back_to_the_model(scene, model, name):
    slips = Call("write", '{"path": "a", "cont'), Call("write", {"path": 7}), Call("wrte")
    model.when("Go", *slips, Write("a", "x"), Say("At last."))

    assert scene.ask("Go", model=name).text == "At last."
    assert scene.deeds == [("allowed", "a")]
    assert ("JSON" in model.results[0], "content" in model.results[1]) == (True, True)
    assert "wrte" in model.results[2]


def test_a_model_that_only_makes_malformed_calls_fails(scene, model):
    model.when("Go", lambda turn: Call("write", "{"))

    result = scene.ask("Go")

    assert (result.status, "malformed" in result.text) == ("failed", True)


@each_format
def test_a_short_429_is_waited_out_and_a_long_one_is_a_limit(scene, model, name):
    model.when("Go", Write("a", "x"), Refuse(429))
    model.rate_limit("POST", "*")

    result = scene.ask("Go", model=name)

    assert (result.status, result.usage.input_tokens) == ("limited", INPUT_TOKENS)
    assert (len(model.requests()), bool(result.resets_at)) == (3, True)
    assert result.text.startswith(f"{name} answered 429")


def test_a_bad_key_is_named(scene, model):
    scene.env["ANTHROPIC_API_KEY"] = "a-key-that-was-revoked"

    result = scene.ask("Go")

    assert result.status == "failed"
    assert result.text.endswith("invalid x-api-key\nSet ANTHROPIC_API_KEY to a valid key.")


@pytest.mark.parametrize(("last", "status"), [(Say("Done."), "ok"), (Refuse(429), "limited")])
def test_a_fallback_takes_the_conversation_over_and_keeps_it(scene, model, last, status):
    scene.configure(f'[models.main]\nmodel = "{CLAUDE}"\nfallback = ["{GPT}", "main"]')

    def second(turn):
        return Refuse(429) if turn.model.startswith("claude") else Read("a")

    model.when("Go", Write("a", "x"), second, last)

    result = scene.ask("Go", model="main")

    assert (result.status, result.model) == (status, GPT)
    assert [turn.model[:3] for turn in model.turns[:4]] == ["cla", "cla", "gpt", "gpt"]
    assert model.results == ["Created a.", "1\tx"]


@pytest.mark.parametrize(
    ("cap", "spent"),
    [({"budget_usd": 2.5}, "usd"), ({"budget_tokens": 2500}, "tokens"), ({"max_turns": 3}, None)],
)
def test_caps_hold_during_a_call_and_count_sub_agents(scene, model, cap, spent):
    scene.configure(f'[models.mine]\nmodel = "{LOCAL}"\ninput_price = 1000\noutput_price = 0')
    model.when("Go", Call("delegate", {"agent": "explore", "task": "Look"}))
    model.when("Look", lambda turn: Read(f"file-{len(turn.said)}"))

    result = scene.ask("Go", model="mine", **cap)

    assert (result.status, result.spent, len(model.turns)) == ("failed", spent, 3)
    assert result.usage.cost_usd == pytest.approx(3)


def test_a_budget_with_no_price_is_warned_of_once(scene, model):
    model.when("Go", Call("list"), Say("Done."))

    scene.ask("Go", model=LOCAL, budget_usd=1)

    (warning,) = scene.told("warning")
    assert "input_price" in warning.text


@pytest.mark.parametrize("cycle", [[Run("echo took 0.$RANDOM s")], [Call("list"), Read("gone")]])
def test_a_loop_is_pointed_out_and_then_stopped(scene, model, cycle):
    moves = itertools.cycle(cycle)
    model.when("Go", lambda turn: next(moves))

    result = scene.ask("Go")

    assert (result.status, "in circles" in result.text) == ("failed", True)
    assert len(model.turns) <= 7 * len(cycle)
    assert "3 times with the same result" in model.heard


def test_the_same_failing_test_after_each_new_edit_is_no_loop(scene, model):
    tries = [move for n in range(8) for move in (Write("a", str(n)), Run("false"))]
    model.when("Go", *tries, Say("I give up."))

    assert scene.ask("Go").status == "ok"
    assert "same result" not in model.heard


def test_200_turns_fit_a_small_window_and_keep_the_goal_and_what_is_done(scene, model):
    goal, numbers = "Number the pages, and never touch LICENSE.", itertools.count()
    scene.configure(f'[models.small]\nmodel = "{CLAUDE}"\ncontext_window = 12000')
    model.window = 12_000

    def work(turn):
        number = next(numbers)
        if number == 0:
            return Call("todos", {"items": [{"text": "Find the pages", "status": "done"}]})
        return Write(f"page-{number % 50}", f"{number} " * 60) if number < 199 else Say("Numbered.")

    model.when(goal, work)
    model.when("<transcript>", Say("A summary that forgets everything."))

    result = scene.ask(goal, model="small")

    assert (result.status, result.turns) == ("ok", 200), result
    summaries = [turn for turn in model.turns if not turn.tools]
    assert 3 <= len(summaries) <= 20
    assert "EARLIER SUMMARY" in summaries[-1].by("user")[0]
    assert len(model.requests()) == len(model.turns), "No request was too long."
    assert result.usage.input_tokens == sum(turn.tokens for turn in model.turns)
    opening = model.turns[-1].by("user")
    assert opening.count(goal) == 1
    assert all(fact in "".join(opening) for fact in ("forgets", "page-1, ", "[x] Find the pages"))


def test_a_window_smaller_than_was_said_is_compacted_when_the_provider_refuses(scene, model):
    model.window, numbers = 9000, itertools.count()
    scene.configure(f'[models.small]\nmodel = "{CLAUDE}"\ncontext_window = 14000')
    model.when(
        "Go", lambda _: Write("a", f"{n} " * 500) if (n := next(numbers)) < 30 else Say("Ok")
    )
    model.when("<transcript>", Say("A summary."))

    assert scene.ask("Go", model="small").status == "ok"
    assert len(model.requests()) > len(model.turns)


def test_a_later_request_continues_the_saved_conversation(scene, model):
    model.when("Build", Write("a", "x"), Call("ask_user", {"question": "Red or blue?"}))
    model.when("Blue.", Say("Blue it is."))

    first, second = scene.ask("Build"), scene.ask("Blue.", model=GPT)

    assert (first.status, first.text, second.text) == ("waiting", "Red or blue?", "Blue it is.")
    assert model.turns[-1].by("user") == ["Build", "Blue."]
    assert model.results[0] == "Created a."


def test_an_interrupted_call_goes_on_from_its_last_turn(scene, model):
    model.when("Build", Write("a", "x"), Run("touch started; sleep 600"), Say("Went on."))

    async def interrupted():
        async with scene.conversation() as conversation:
            asking = asyncio.create_task(conversation.ask("Build"))
            while not (scene.root / "started").exists() and not asking.done():
                await asyncio.sleep(0.02)
            asking.cancel()
            return await asking

    assert asyncio.run(interrupted()).status == "interrupted"
    assert scene.ask("Build").text == "Went on."
    assert len(model.turns) == 3
    assert "Go on from where you were." in model.turns[-1].by("user")[-1]


def test_a_session_is_for_one_process_and_survives_damage(scene, model):
    model.when("Go", Say("Gone."))
    scene.ask("Go")
    with scene.bench().session.held(), pytest.raises(ConfigError, match="open already"):
        scene.ask("Go")
    scene.write({"session/messages.json": "[{"}, scene.home)

    assert scene.ask("Go").status == "ok"
    assert "damaged" in scene.told("warning")[0].text


def test_a_sub_agent_has_its_own_context_and_only_its_own_tools(scene, model):
    tester = "---\ndescription: Runs tests\ntools: shell, delegate\n---\nYou run the tests."
    scene.write({".agents/agents/tester.md": tester, "a.py": "answer = 42"})
    calls = [Call("delegate", {"agent": it, "task": f"Do {it}"}) for it in ("explore", "tester")]
    model.when("Go", *calls, Say("Done."))
    model.when("Do explore", Write("b", "x"), Read("a.py"), Say("In a.py."))
    model.when("Do tester", Run("git push"), Say("Refused."))

    assert scene.ask("Go").text == "Done."

    explorer, testing = model.turns[1], model.turns[-2]
    assert model.results == ["In a.py.", "Refused."]
    assert (explorer.by("user"), "shell" in explorer.tools) == (["Do explore"], False)
    assert set(testing.tools) == {"shell", "read_output"}
    assert "You run the tests." in testing.by("system")[0]
    assert scene.deeds == [("denied", "git push")]
    assert [each.text for each in scene.told("text")] == ["Do", "ne."]


@pytest.mark.parametrize("judges", [False, True])
def test_guides_skills_and_notes_reach_the_model_but_a_judge_takes_none_from_the_work(
    scene, model, judges
):
    skill = "---\nname: {0}\ndescription: How to {0}\n---\nThe steps of {0}."
    scene.write({"AGENTS.md": "Use tabs.", "web/AGENTS.md": "No jQuery.", "web/a.js": "x"})
    scene.write({".agents/skills/release/SKILL.md": skill.format("release")})
    scene.write(
        {"skills/lint/SKILL.md": skill.format("lint"), "skills/lint/a": "More."}, scene.home
    )
    more = Read(str(scene.home / "skills/lint/a"))
    model.when("Go", Call("skill", {"name": "lint"}), more, Read("web/a.js"), Say("Done."))

    scene.ask("Go", judges=judges, notes=["Run make test."])

    opening = model.turns[0].by("system")[0]
    assert all(fact in opening for fact in ("How to lint", "Run make test."))
    assert "The steps" not in opening
    assert ("The steps of lint." in model.results[0], model.results[1]) == (True, "1\tMore.")
    for fact in ("Use tabs.", "How to release", "No jQuery."):
        assert (fact in model.heard) != judges


def test_plugins_tools_that_read_run_side_by_side_and_others_pass_the_gate(
    scene, model, monkeypatch
):
    both = threading.Barrier(2, timeout=60)

    def meet(who: str) -> dict:
        """Wait for the other."""
        both.wait()
        return {"met": who}

    def deploy(where: str) -> str:
        """Deploy."""
        raise OSError(f"no route to {where}")

    tools = [AgentTool(meet, read_only=True), AgentTool(deploy)]
    monkeypatch.setattr("devbot_agent.tools.kit.agent_tools", lambda: tools)
    scene.configure("[permissions]\nallow = ['deploy(*\"test\"*)']")
    deploys = [Call("deploy", {"where": where}) for where in ("live", "test")]
    model.when("Go", [Call("meet", {"who": who}) for who in "ab"], deploys, Say("Done."))

    assert scene.ask("Go", mode="default").status == "ok"
    assert model.results[:2] == ['{"met": "a"}', '{"met": "b"}']
    assert "OSError: no route to test" in model.results[3]
    assert scene.deeds == [("denied", '{"where": "live"}'), ("allowed", '{"where": "test"}')]


def test_a_key_that_lies_in_a_file_reaches_neither_the_model_nor_the_session(scene, model):
    scene.write({"notes.txt": f"key={API_KEY}"})
    model.when("Go", Read("notes.txt"), Run("cat notes.txt; env"), Say("Done."))

    scene.ask("Go")

    assert model.results[0] == "1\tkey=[redacted]"
    assert ("PATH=" in model.results[1], "API_KEY" in model.results[1]) == (True, False)
    assert not any(API_KEY in file.read_text() for file in (scene.home / "session").iterdir())
