"""Choosing a model, and what is said when something is missing."""

import subprocess
import sys

import devbot_agent
import pytest
from devbot_agent.handover import Handover

from devbot.api import AdapterContext, AgentRequest, ConfigError, Exit, Usage

(SPEC,) = devbot_agent.devbot_agents()
PROFILE = '[models.fast]\nmodel = "openai-compatible:x"\n'


@pytest.mark.parametrize(
    ("name", "config", "said"),
    [
        (None, "", "has no model.\nPass --model PROVIDER:NAME"),
        ("sonnet", "", "'sonnet' is not written as PROVIDER:NAME"),
        ("antropic:x", "", "Did you mean 'anthropic'?"),
        ("fsat", PROFILE, "Did you mean 'fast'?"),
        ("gemini:x", "", "GEMINI_API_KEY is not set, and gemini:x needs it"),
        ("fast", PROFILE, "OPENAI_BASE_URL is not set"),
        ("a", '[models.a]\nmodel = "ollama:x"\nfallback = ["cohere:y"]', "CO_API_KEY is not set"),
        ("fast", PROFILE + "context_windw = 1", "Did you mean 'context_window'?"),
        ("fast", PROFILE + "input_price = 1", "models.fast: it has half a price"),
        ("fast", PROFILE + "key_variable = 'GITHUB_TOKEN'", "ends in _API_KEY"),
        ("ollama:x", "[permissions]\ndeny = ['shell(']", r"permissions.deny\[0\]: not a rule"),
        ("ollama:x", "[mcp.a]", "either a command or a url"),
        ("ollama:x", "model = ", "agent.toml: not valid TOML"),
    ],
)
def test_what_is_wrong_is_said_with_its_fix(scene, name, config, said):
    scene.configure(config)

    with pytest.raises(ConfigError, match=said):
        SPEC.check_model(AdapterContext({}, scene.home, scene.root), name)


def test_a_missing_extra_gets_its_install_command(scene, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    (command,) = devbot_agent.devbot_commands(open_desk=None)

    with pytest.raises(ConfigError, match=r"pip install .*'pydantic-ai-slim"):
        SPEC.create(AdapterContext({}, scene.home, scene.root), None)
    with pytest.raises(ConfigError, match="agent extra"):
        command.run(["-p", "Go"])


def begin(scene, model):
    request = AgentRequest(
        purpose="implement",
        read_only=False,
        task_key="A-1",
        model=model,
        working_dir=scene.root,
        inputs_dir=scene.root,
        state_dir=scene.outside,
    )
    call = SPEC.create(AdapterContext(scene.env, scene.home, scene.root), None).begin(request)
    return call, Handover(scene.outside, call.argv[-2])


def test_the_process_is_handed_only_the_keys_that_it_needs_and_not_in_its_environment(scene):
    scene.env |= {f"{name}_API_KEY": f"key-of-{name}" for name in ("OPENAI", "MISTRAL", "GEMINI")}
    profile = PROFILE + 'base_url = "http://127.0.0.1:1/v1"\nfallback = ["mistral:y"]'
    scene.configure(f"\ufeff{profile}".replace("\n", "\r\n"))

    call, handover = begin(scene, "fast")

    assert "key-of" not in "".join(it.read_text() for it in scene.outside.iterdir() if it.is_file())
    assert (set(call.env.values()), "GEMINI_API_KEY" in call.env) == ({""}, True)
    assert handover.take()[1] == {"MISTRAL_API_KEY": "key-of-MISTRAL"}
    assert not list(scene.outside.iterdir())
    assert call.reply(Exit(code=1, stderr="A traceback")).text.endswith("1.\nA traceback")


def test_spending_that_devbot_never_heard_of_is_carried_once(scene):
    calls = [begin(scene, "ollama:x") for _ in range(4)]
    killed, killed_too, finished, later = (handover for _, handover in calls)
    killed.note_spending(Usage(cost_usd=2))

    carried = [killed_too.take_unreported(), finished.take_unreported()]
    calls[2][0].reply(Exit(code=0))

    assert [*carried, later.take_unreported()] == [Usage(cost_usd=2), Usage(cost_usd=2), Usage()]


@pytest.mark.slow
def test_a_run_with_another_agent_imports_none_of_it(project):
    argv = [sys.executable, "-X", "importtime", "-P", "-m", "devbot", "TASK-1", "--create-pr"]

    ended = subprocess.run(argv, cwd=project.checkout, env=project.env, capture_output=True)

    assert (ended.returncode, b" pluggy\n" in ended.stderr) == (0, True)
    for name in (b"devbot_agent.", b"pydantic_ai", b"prompt_toolkit", b"anthropic", b"openai"):
        assert name not in ended.stderr


@pytest.mark.slow
def test_doctor_names_the_missing_key(project):
    project.env |= {"DEVBOT_AGENT": "builtin", "DEVBOT_MODEL": "anthropic:any"}

    result = project.devbot("doctor")

    assert (result.code, "ANTHROPIC_API_KEY is not set" in result.stdout) == (1, True)
