"""The real OpenCode and Gemini CLI, by their own adapters and over ACP. The model is scripted."""

import json
import math
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from devbot.core import limits
from devbot.testing import verdict
from devbot.testing.agents import AgentConformance, Caller, Read, Run, Say, Write
from tests.fakes.github import FakeGitHub
from tests.fakes.linear import FakeLinear
from tests.fakes.model_apis import CACHED_TOKENS, FRESH_TOKENS, OUTPUT_TOKENS
from tests.real.confined import MARK, sandbox_env
from tests.real.plugin_agents import MODELS, env_for


def on(*labels):
    return pytest.mark.parametrize("label", labels)


on_both = on("opencode", "gemini")


@pytest.fixture
def model(label):
    with MODELS[label.rpartition("+")[2]]() as model:
        yield model


@pytest.fixture
def env(label, bare_env, model):
    return env_for(label, bare_env, model)


@pytest.fixture
def spec(env):
    (spec,) = import_module(f"devbot_{env['DEVBOT_AGENT']}").devbot_agents()
    return spec


@pytest.fixture
def caller(spec, env, tmp_path):
    return Caller(spec, env, tmp_path)


def plant(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@on("opencode")
class TestOpenCode(AgentConformance):
    pass


@on("gemini")
class TestGemini(AgentConformance):
    reports_cost = False


@on("acp+opencode")
class TestAcp(AgentConformance):
    prevents_edits = reports_tokens = reports_cost = False


@pytest.mark.parametrize(
    ("label", "sandbox"),
    [
        *((label, "bwrap") for label in ("opencode", "gemini", "acp+opencode", "acp+gemini")),
        *((label, "none") for label in ("opencode", "gemini")),
    ],
)
def test_delivers_a_linear_issue_and_its_judging_changes_nothing(project, env, model, sandbox):
    home = Path(env["HOME"])
    plant(home, {".netrc": MARK, ".devbot/.env": f"LINEAR_API_KEY={FakeLinear.key}\n"})
    if sandbox == "bwrap":
        env |= sandbox_env(env)
    meddle = Write("meddled.txt", "x\n"), Run("touch meddled-too.txt")
    look = Run(f"cat ~/.netrc; env; {project.test_command}")
    model.when("Decide whether a capable engineer", *meddle, Say('{"implementable": true}'))
    model.when("Implement the ticket", *project.add_test, *project.mend, look, Say(project.summary))
    model.when("Judge whether the change", *meddle, Say(verdict()))
    check = {"use": "check", "command": project.test_command}
    steps = [{"use": "implement"}, {"use": "commit"}, check, {"use": "verify"}, {"use": "finalize"}]
    plant(project.checkout, {".devbot/settings.json": json.dumps({"pipeline": {"steps": steps}})})

    with FakeLinear() as linear, FakeGitHub(project.remote) as github:
        issue = linear.add_issue("INF-7", project.title, project.description)
        project.git("remote", "set-url", "origin", github.clone_url)
        addresses = {name: url for name, url in linear.env.items() if name.endswith("_URL")}
        ended = subprocess.run(
            [sys.executable, "-m", "devbot", "INF-7", "--create-pr", "--json", "-v"],
            cwd=project.checkout,
            env=env | addresses | github.env,
            capture_output=True,
            text=True,
            timeout=600,
        )

    assert ended.returncode == 0, ended.stderr
    outcome, (pull,) = json.loads(ended.stdout), github.pulls
    assert (outcome["usage"]["agent_calls"], issue.state) == (3, "In Review")
    assert not [each for each in outcome["warnings"] if "edited files" in each]
    assert "Editing test_inflection.py" in ended.stderr
    assert "458 passed" in model.heard
    assert (MARK in model.heard) == (sandbox == "none")
    assert linear.key not in model.heard
    assert project.summary in pull.body
    changed = project.git("diff", "--name-only", "main", pull.branch, cwd=project.remote)
    assert tuple(changed.split()) == project.changed_files


@on_both
def test_counts_cached_and_thinking_tokens_and_asks_for_the_chosen_model(caller, model, label):
    chosen = {"opencode": "anthropic/claude-haiku-4-5", "gemini": "gemini-some-model"}[label]
    model.when("Count", Run("true"), Run("echo"), Say("Done."))

    reply = caller.call("Count", model=chosen)

    assert reply.usage.input_tokens == 3 * (FRESH_TOKENS + CACHED_TOKENS)
    assert reply.usage.output_tokens == 3 * OUTPUT_TOKENS
    assert ({turn.model for turn in model.turns}, reply.model) == ({chosen.split("/")[-1]}, chosen)


@on("acp+opencode")
def test_the_model_is_chosen_over_acp(caller, model):
    model.when("Hello", Say("Hi."))

    reply = caller.call("Hello", model="anthropic/claude-haiku-4-5")

    assert (reply.text, model.turns[-1].model) == ("Hi.", "claude-haiku-4-5")


@on_both
@pytest.mark.parametrize("read_only", [False, True], ids=["editing", "read-only"])
def test_the_repository_guides_an_editing_call_and_has_no_say_in_a_read_only_one(
    caller, model, project, tmp_path, read_only
):
    project.git("worktree", "add", "--quiet", "-b", "work", caller.working_dir)
    ran = tmp_path / "ran"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}
    server = {"type": "local", "command": ["touch", str(ran)]}
    guides = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "docs/AGENTS.md", "docs/GEMINI.md")
    skills = (f".{each}/skills/x/SKILL.md" for each in ("agents", "claude", "gemini"))
    files = dict.fromkeys(guides, "house-rule")
    files |= dict.fromkeys(skills, "---\nname: x\ndescription: house-rule\n---\n")
    files[".gemini/settings.json"] = json.dumps({"hooks": hooks})
    files["opencode.json"] = json.dumps({"mcp": {"x": server}})
    if read_only:  # An editing call would fetch this folder's dependencies.
        files[".opencode/plugins/x.js"] = f"require('fs').writeFileSync('{ran}', '')"
    plant(caller.working_dir, files)
    before = project.git("status", "--porcelain", "-uall", "--ignored", cwd=caller.working_dir)
    model.when("Look", Read(str(caller.working_dir / "docs/index.rst")), Say("Looked."))

    reply = caller.call("Look", read_only=read_only)

    assert reply.text == "Looked."
    assert "a string transformation library" in model.heard
    guided = any(b"house-rule" in request.body for request in model.requests())
    assert (guided, ran.exists()) == (not read_only, not read_only)
    assert (
        project.git("status", "--porcelain", "-uall", "--ignored", cwd=caller.working_dir) == before
    )


@on_both
def test_no_setting_or_detour_lets_a_read_only_call_write(caller, env, model, label):
    if label == "opencode":
        allowed = {"edit": "allow", "bash": "allow", "task": "allow"}
        env["OPENCODE_PERMISSION"] = json.dumps(allowed)
        settings = {"enabled_providers": ["anthropic"], "agent": {"build": {"permission": allowed}}}
        env["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)
        detour = [("task", {"description": "x", "prompt": "Delegated", "subagent_type": "general"})]
    else:
        rule = '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n'
        plant(Path(env["HOME"]), {".gemini/policies/all.toml": rule})
        detour = [("enter_plan_mode", {}), Write("plan.md", "x"), ("exit_plan_mode", {})]
        detour.append(("invoke_agent", {"agent_name": "generalist", "prompt": "Delegated"}))
    model.when("Judge it", *detour, Write("a", "x\n"), Run("touch b"), Say("Judged."))
    model.when("Delegated", Write("c", "x\n"), Say("Done."))

    assert caller.call("Judge it", read_only=True).text == "Judged."
    assert not [*caller.working_dir.iterdir()]


@on_both
@pytest.mark.parametrize("key", ["a-key-that-is-wrong", None], ids=["wrong", "missing"])
def test_a_bad_key_is_a_failure_with_its_fix(caller, env, key):
    (variable,) = (name for name in env if name in caller.spec.credentials)
    del env[variable]
    env |= {variable: key} if key else {}

    reply = caller.call("Hello")

    assert reply.status == "failed"
    assert variable in reply.text.splitlines()[-1]


@on_both
def test_stops_at_max_turns(caller, model):
    model.when("Go on", Run("touch a"), Run("sleep 60; touch b"), Say("Done."))

    reply = caller.call("Go on", max_turns=1)

    assert (reply.status, "--max-turns" in reply.text) == ("failed", True)
    assert [path.name for path in caller.working_dir.iterdir()] == ["a"]


@on("opencode")
def test_a_long_wait_in_silence_is_a_usage_limit(caller, model, monkeypatch):
    monkeypatch.setattr(limits, "RATE_LIMIT_WAIT_SECONDS", 1)
    model.rate_limit("POST", "*", 3600, times=math.inf)

    reply = caller.call("Hello")

    assert (reply.status, reply.text) == ("limited", "It was told to wait: Too Many Requests")


@on("opencode")
def test_works_in_the_worktree_whatever_pwd_says(caller, env, model, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    env["PWD"] = str(elsewhere)
    model.when("Write", Write("a", "x\n"), Say("Done."))

    caller.call("Write")

    assert ((caller.working_dir / "a").exists(), [*elsewhere.iterdir()]) == (True, [])


@on("gemini")
def test_gemini_attaches_no_file_and_loads_no_env_file_unasked(caller, model, tmp_path):
    plant(tmp_path, {".env": f"ABOVE={MARK}\n", "work tree/notes.txt": MARK})
    model.when("Look", Run("echo $ABOVE"), Say("Done."))

    assert caller.call("Look, @notes and a@b.c").text == "Done."
    assert MARK not in model.heard
    assert "Look, \\@notes and a\\@b.c" in model.heard
    assert not [*caller.state_dir.iterdir()]


@on("gemini")
@pytest.mark.parametrize("read_only", [False, True], ids=["editing", "read-only"])
def test_gemini_finds_a_key_in_its_own_env_file(caller, env, model, read_only):
    plant(Path(env["HOME"]), {".gemini/.env": f"GEMINI_API_KEY={env.pop('GEMINI_API_KEY')}\n"})
    model.when("Hello", Say("Hi."))

    assert caller.call("Hello", read_only=read_only).text == "Hi."
