"""What the real OpenCode and Gemini CLI cannot be made to show. tests/real has the rest."""

import json
import sys
from pathlib import Path

import devbot_acp
import devbot_gemini
import devbot_opencode
import pytest

from devbot.api import AdapterContext, AgentRequest, ConfigError, Exit, Usage, limits, parse_jsonc
from devbot.testing.agents import Caller

(ACP,), (GEMINI,), (OPENCODE,) = (
    plugin.devbot_agents() for plugin in (devbot_acp, devbot_gemini, devbot_opencode)
)
REFUSED = 'level=ERROR message="stream error" small=false agent=build error.error="AI_Error: Busy"'


@pytest.fixture
def context(tmp_path):
    return lambda **env: AdapterContext({"HOME": str(tmp_path), **env}, tmp_path, tmp_path)


@pytest.fixture
def follow(context, tmp_path):
    """Begin a call, and have it read these events."""

    def follow(spec, *events, **request):
        folders = dict.fromkeys(("working_dir", "inputs_dir", "state_dir"), tmp_path)
        asked = AgentRequest(
            purpose="implement", read_only=False, task_key="A-1", **folders, **request
        )
        call = spec.create(context(), sys.executable).begin(asked)
        for event in events:
            call.read(event if isinstance(event, str) else json.dumps(event))
        return call

    return follow


def turn(reason, text="", cost=0.5):
    tokens = {"input": 10, "output": 3, "reasoning": 2, "cache": {"read": 80, "write": 10}}
    return (
        {"type": "step_start"},
        {"type": "text", "part": {"text": text}},
        {"type": "step_finish", "part": {"reason": reason, "tokens": tokens, "cost": cost}},
    )


def test_opencode_goes_on_after_a_summary_and_an_unpriced_model_has_no_cost(follow):
    overflow = {"type": "error", "error": {"name": "ContextOverflowError"}}
    call = follow(OPENCODE, overflow, *turn("stop", "So far", 0), "noise", *turn("stop", "Done", 0))

    reply = call.reply(Exit(code=0))

    assert (call.answered, reply.status, reply.text) == (False, "ok", "Done")
    assert reply.usage == Usage(input_tokens=200, output_tokens=10)


@pytest.mark.parametrize(
    ("cap", "spent"), [({"budget_usd": 1}, "usd"), ({"budget_tokens": 200}, "tokens")]
)
def test_opencode_is_stopped_at_a_budget_and_its_last_turn_is_counted(follow, cap, spent):
    assert not follow(OPENCODE, *turn("tool-calls"), **cap).answered

    call = follow(OPENCODE, *turn("tool-calls") * 2, *turn("stop", "Done"), **cap)

    reply = call.reply(Exit(code=-15))
    assert (call.answered, reply.status, reply.spent) == (True, "failed", spent)
    assert reply.usage.cost_usd == 1.5


@pytest.mark.parametrize(
    ("events", "status", "said"),
    [
        (turn("tool-calls"), "failed", "without giving a result"),
        (turn("length", "Cut sh"), "failed", "reason 'length'"),
        (
            [{"type": "error", "error": {"data": {"message": "Your credit balance is too low"}}}],
            "limited",
            "too low",
        ),
        ([{"type": "error"}], "failed", "no cause"),
    ],
)
def test_opencode_exiting_with_0_is_no_success(follow, events, status, said):
    reply = follow(OPENCODE, *events).reply(Exit(code=0))

    assert (reply.status, said in reply.text) == (status, True)


def test_opencode_is_waited_for_only_so_long(follow, monkeypatch):
    recovered = follow(OPENCODE)
    recovered.overhear(REFUSED)
    recovered.read('{"type": "step_start"}')
    monkeypatch.setattr(limits, "RATE_LIMIT_WAIT_SECONDS", 0)
    lingering, waiting = follow(OPENCODE, *turn("stop", "Done")), follow(OPENCODE)
    waiting.overhear(REFUSED)

    ends = [(c.answered, c.reply(Exit(code=-15)).status) for c in (recovered, lingering, waiting)]

    assert ends == [(False, "failed"), (True, "ok"), (True, "limited")]


def test_a_model_without_its_provider_is_refused(context):
    with pytest.raises(ConfigError, match="provider/model"):
        OPENCODE.check_model(context(), "sonnet")


def test_geminis_answer_is_what_follows_its_last_tool_call(follow):
    said = [{"type": "message", "role": "assistant", "content": it} for it in ("First", "Do", "ne")]
    tool = {"type": "tool_use", "tool_name": "glob", "parameters": {}}

    call = follow(GEMINI, said[0], tool, *said[1:], {"type": "result", "status": "success"})

    assert (call.reply(Exit(code=0)).text, call.reply(Exit(code=0)).usage) == ("Done", Usage())


def test_geminis_settings_are_the_users_with_devbots_over_them(follow, tmp_path):
    text = '\ufeff{\r\n// Mine\r\n"general": {"maxAttempts": 9, "plan": {"enabled": true}},\r\n}'
    (file := tmp_path / ".gemini/settings.json").parent.mkdir()
    file.write_bytes(text.encode())

    home = Path(follow(GEMINI).env["GEMINI_CLI_HOME"])

    general = json.loads((home / ".gemini/settings.json").read_text())["general"]
    assert (general["maxAttempts"], general["plan"]) == (9, {"enabled": False})
    assert file.read_bytes() == text.encode()


def test_comments_and_commas_are_dropped_outside_strings_alone():
    assert parse_jsonc('{"a": "//b/*,]\\"", /* c */ "d": [1,],}', "x") == {
        "a": '//b/*,]"',
        "d": [1],
    }
    with pytest.raises(ConfigError, match=r"^x is not valid JSON: .* line 3"):
        parse_jsonc("{/* one\ntwo */\noops}", "x")


def test_a_missing_acp_command_or_extra_gets_its_fix(context, monkeypatch):
    with pytest.raises(ConfigError, match=r"DEVBOT_ACP_COMMAND is not set.\n.*opencode acp"):
        ACP.create(context(), None)

    monkeypatch.setitem(sys.modules, "acp", None)
    with pytest.raises(ConfigError, match="pip install 'agent-client-protocol"):
        ACP.create(context(), sys.executable)


SCRIPTED_ACP = """
import json, sys

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

def ask(kind):
    kinds = ("allow_always", "allow_once", "reject_always", "reject_once")
    options = [{"optionId": each, "name": each, "kind": each} for each in kinds]
    call = {"toolCallId": kind, "kind": kind}
    params = {"sessionId": "s", "toolCall": call, "options": options}
    send(id=kind, method="session/request_permission", params=params)
    return json.loads(input())["result"]["outcome"]["optionId"]

for line in sys.stdin:
    request = json.loads(line)
    result = {"protocolVersion": 1, "sessionId": "s"}
    if request["method"] == "session/prompt":
        wish = request["params"]["prompt"][0]["text"]
        if wish == "die":
            sys.exit("Out of memory")
        if wish == "sign in":
            send(id=request["id"], error={"code": -32000, "message": "Authentication required"})
            continue
        content = {"type": "text", "text": " ".join(map(ask, ("read", "edit", "other")))}
        update = {"sessionUpdate": "agent_message_chunk", "content": content}
        send(method="session/update", params={"sessionId": "s", "update": update})
        result = {"stopReason": wish}
    send(id=request["id"], result=result)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("wish", "request_", "status", "said"),
    [
        ("end_turn", {}, "ok", "allow_once allow_once allow_once"),
        ("end_turn", {"read_only": True}, "ok", "allow_once reject_once reject_once"),
        ("end_turn", {"model": "some"}, "failed", "offers no choice of model"),
        ("max_tokens", {}, "failed", "the reason 'max_tokens'"),
        ("sign in", {}, "failed", "DEVBOT_AGENT_PASS_ENV"),
        ("die", {}, "failed", "exited with code 1.\nOut of memory"),
    ],
)
def test_a_dialogue_with_a_scripted_acp_agent(tmp_path, wish, request_, status, said):
    (script := tmp_path / "agent.py").write_text(SCRIPTED_ACP)
    caller = Caller(ACP, {"DEVBOT_ACP_COMMAND": f"{sys.executable} {script}"}, tmp_path)
    (caller.working_dir / "acp.py").write_text("raise SystemExit('The worktree was imported.')")

    reply = caller.call(wish, **request_)

    assert reply.status == status, reply
    assert said in reply.text
