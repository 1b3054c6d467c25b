"""Any program as the agent: the prompt on standard input, the answer on standard output."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from devbot.agents import COMMAND_VARIABLE
from devbot.agents.program import command_in, explain_exit
from devbot.core.adapters import AdapterContext
from devbot.core.agent import Agent, AgentCall, AgentReply, AgentRequest, Exit

_FIX = f"Set {COMMAND_VARIABLE} to a program that reads a prompt on standard input."


def create(context: AdapterContext, path: str | None) -> Agent:
    """Make the agent from its variable. `path` takes the place of the command's first word."""
    return CommandAgent(tuple(command_in(COMMAND_VARIABLE, context, path, _FIX)))


@dataclass(frozen=True)
class CommandAgent:
    """A program that is told about each call through its environment."""

    argv: Sequence[str]

    def begin(self, request: AgentRequest) -> AgentCall:
        """Prepare one call."""
        env = {"DEVBOT_TASK_KEY": request.task_key, "DEVBOT_PURPOSE": request.purpose}
        if request.state_dir:
            env["DEVBOT_STATE_DIR"] = str(request.state_dir)
        if request.lane:
            env["DEVBOT_LANE"] = request.lane
        if request.model:
            env["DEVBOT_MODEL"] = request.model
        if request.max_turns:
            env["DEVBOT_MAX_TURNS"] = str(request.max_turns)
        return _Call(self.argv, env, request.model)


@dataclass(frozen=True)
class _Call:
    argv: Sequence[str]
    env: Mapping[str, str]
    model: str | None
    answered: bool = False
    """Only its exit tells that the answer is complete."""

    def read(self, line: str) -> str | None:
        """Show each line as it comes. All of them are the answer too."""
        return line.strip() or None

    def reply(self, ended: Exit) -> AgentReply:
        if ended.ok:
            return AgentReply(status="ok", text=ended.stdout, model=self.model)
        if ended.code == os.EX_TEMPFAIL:
            cause = ended.output[-500:] or "It is at its usage limit."
            return AgentReply(status="limited", text=cause, model=self.model)
        return AgentReply(status="failed", text=explain_exit(ended), model=self.model)
