"""The adapter. ACP is a dialogue, so it starts `client`, which holds that inside the sandbox."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from devbot.api import (
    AdapterContext,
    Agent,
    AgentCall,
    AgentReply,
    AgentRequest,
    Deed,
    Exit,
    command_in,
    explain_exit,
    parse_event,
    require_extra,
)
from devbot_acp import COMMAND


def create(context: AdapterContext, path: str | None) -> Agent:
    """Make the agent from its variable. `path` takes the place of the command's first word."""
    fix = f"Set {COMMAND} to a command that serves ACP, such as `opencode acp`."
    command = command_in(COMMAND, context, path, fix)
    require_extra("acp", "acp")
    return AcpAgent(command)


@dataclass(frozen=True)
class AcpAgent:
    """A program that serves ACP. The protocol has no read-only mode, cap or price."""

    command: Sequence[str]

    def begin(self, request: AgentRequest) -> AgentCall:
        """Prepare one call."""
        command = [word.replace("{inputs}", str(request.inputs_dir)) for word in self.command]
        # -P keeps the worktree's modules from standing in for the client's.
        client = [sys.executable, "-P", "-m", "devbot_acp.client", request.model_dump_json()]
        return _Call([*client, *command])


@dataclass
class _Call:
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    result: AgentReply | None = None

    @property
    def answered(self) -> bool:
        return self.result is not None

    def read(self, line: str) -> str | Deed | None:
        match parse_event(line):
            case {"activity": str(activity)}:
                return activity
            case {"deed": deed}:
                return Deed.model_validate(deed)
            case {"reply": reply}:
                self.result = AgentReply.model_validate(reply)
        return None

    def reply(self, ended: Exit) -> AgentReply:
        return self.result or AgentReply(status="failed", text=explain_exit(ended))
