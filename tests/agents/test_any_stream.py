"""A program's next release may print anything. That must give a reply, never a crash."""

import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devbot.agents.claude_code import ClaudeCode
from devbot.agents.codex import _Call as CodexCall
from devbot.core.agent import AgentRequest, Exit
from tests.strategies import mutated, repeatable

REQUEST = AgentRequest(
    purpose="implement", read_only=False, task_key="T", working_dir=Path("/w"), inputs_dir=Path("/")
)
CLAUDE = [
    {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1}},
    {"type": "assistant", "message": {"content": [{"name": "Read", "input": {"file_path": "a"}}]}},
    {
        "type": "result",
        "subtype": "success",
        "is_error": False,
        "result": "Done.",
        "total_cost_usd": 0.5,
        "modelUsage": {"m": {"inputTokens": 1, "outputTokens": 2}},
    },
]
CODEX = [
    {"type": "item.started", "item": {"type": "file_change", "changes": [{"path": "a"}] * 2}},
    {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}},
    {"type": "turn.completed", "usage": {"input_tokens": 1, "output_tokens": 2}},
]
each_agent = pytest.mark.parametrize(
    ("begin", "events"),
    [
        pytest.param(
            lambda: ClaudeCode("claude", "1", {}).begin(REQUEST), CLAUDE, id="claude-code"
        ),
        pytest.param(lambda: CodexCall([], {}, REQUEST, "UTC"), CODEX, id="codex"),
    ],
)


def reply_to(call, lines):
    for line in lines:
        call.read(line)
    return call.reply(Exit(code=0))


@each_agent
@repeatable
@given(data=st.data())
def test_any_event_gives_a_reply_whose_usage_a_budget_can_count(begin, events, data):
    reply = reply_to(begin(), map(json.dumps, data.draw(mutated(events))))

    assert all(figure is None or 0 <= float(figure) < math.inf for _, figure in reply.usage)


@each_agent
@repeatable
@given(noise=st.text(), cut=st.integers(0, 60))
def test_noise_changes_nothing_and_a_stream_that_is_cut_off_has_failed(begin, events, noise, cut):
    lines = [*map(json.dumps, events)]

    noisy = reply_to(begin(), [each for line in lines for each in (noise, line)])
    assert (noisy.status, noisy.text, noisy.usage.output_tokens) == ("ok", "Done.", 2)
    assert reply_to(begin(), [*lines[:-1], lines[-1][:cut]]).status == "failed"
