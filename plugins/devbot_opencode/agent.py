"""Starting `opencode run`, with settings that fit the call."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from devbot.api import (
    AdapterContext,
    Agent,
    AgentCall,
    AgentRequest,
    ConfigError,
    overlaid,
    parse_jsonc,
    require_program,
)
from devbot_opencode.call import Call

_INSTALL = "Install it with `npm install -g opencode-ai`, or pass --agent-path."
_CONTENT = "OPENCODE_CONFIG_CONTENT"
_JUDGE = "devbot-read-only"

# devbot keeps its own snapshots, and a shared session would publish the ticket.
_ALWAYS = {"autoupdate": False, "share": "disabled", "snapshot": False}
# A subagent's tokens are in no event, so no budget would hold them.
_EDITING = {"agent": {"build": {"permission": {"task": "deny"}}}}
_NOT_WHEN_JUDGING = ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS")


def create(context: AdapterContext, path: str | None) -> Agent:
    """Find the program, at `path` or on PATH."""
    program = require_program(path or "opencode", context, _INSTALL)
    return OpenCode(program, parse_jsonc(context.env.get(_CONTENT, ""), _CONTENT))


def check_model(context: AdapterContext, model: str | None) -> None:
    """Refuse a model that lacks its provider."""
    if model and "/" not in model:
        raise ConfigError(
            f"OpenCode cannot tell which provider has the model '{model}'.",
            "Write it as provider/model. `opencode models` lists them.",
        )


@dataclass(frozen=True)
class OpenCode:
    """The open-source agent for any provider's models."""

    program: str
    settings: Mapping[str, Any] = field(repr=False)
    """The user's own OPENCODE_CONFIG_CONTENT."""

    def begin(self, request: AgentRequest) -> AgentCall:
        """Prepare one call."""
        # No setting stops it running its folder's plugins, or obeying an AGENTS.md beside a file
        # that it reads. So a call that judges the worktree looks at it from outside.
        folder = request.inputs_dir if request.read_only else request.working_dir
        # It trusts $PWD over its real directory, and would pay a model to think of a title.
        argv = [self.program, "run", "--format=json", f"--dir={folder}"]
        argv += ["--title=devbot", "--print-logs", "--log-level=ERROR"]
        argv += [f"--agent={_JUDGE}"] if request.read_only else ["--agent=build", "--auto"]
        if request.model:
            argv.append(f"--model={request.model}")

        ours = _ALWAYS | (_read_only(request) if request.read_only else _EDITING)
        env = {_CONTENT: json.dumps(overlaid(self.settings, ours))}
        if request.read_only:
            env |= {f"OPENCODE_DISABLE_{name}": "1" for name in _NOT_WHEN_JUDGING}
        return Call(argv, env, request)


def _read_only(request: AgentRequest) -> dict[str, Any]:
    """Define an agent, whose rules outrank all others. The built-in `plan` can write."""
    folders = (request.working_dir, request.working_dir.resolve())
    permission = {
        "*": "deny",
        **dict.fromkeys(("read", "glob", "grep", "list"), "allow"),
        "external_directory": {"*": "deny", **{f"{each}/*": "allow" for each in folders}},
    }
    # Reading a file would start its language server, which runs the project's code.
    return {"lsp": False, "agent": {_JUDGE: {"mode": "primary", "permission": permission}}}
