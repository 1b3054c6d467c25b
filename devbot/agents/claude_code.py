"""Claude Code, run as `claude --print` and followed through its stream of events."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from devbot.agents import resets
from devbot.agents.events import parse_event, shown_path
from devbot.agents.program import explain_exit, require_program
from devbot.core.adapters import AdapterContext
from devbot.core.agent import Agent, AgentCall, AgentReply, AgentRequest, Exit, Usage

_INSTALL = "Install it with `npm install -g @anthropic-ai/claude-code`, or pass --agent-path."
_SIGN_IN = "Set ANTHROPIC_API_KEY to a valid key, or sign in with `claude auth login`."

# `bypassPermissions` is refused to root. The tools left out would move the work to another
# worktree, reach the user's other conversations, or go on after the result.
_EDITING = (
    "--permission-mode=acceptEdits",
    "--tools=Agent,Bash,Edit,Glob,Grep,NotebookEdit,Read,Skill,WebFetch,WebSearch,Write",
    "--allowedTools=Bash",
)

# This call judges a worktree whose hooks, MCP servers and CLAUDE.md the agent could have written.
_READ_ONLY = (
    "--permission-mode=dontAsk",
    "--tools=Glob,Grep,Read",
    "--setting-sources=user",
    "--strict-mcp-config",
)

# It has one for commands only. On Linux that needs bubblewrap too, so it is of use on macOS alone.
_OWN_SANDBOX = '--settings={"sandbox":{"enabled":true,"allowUnsandboxedCommands":false}}'

_ENV = {
    # With work in the background, the first result would not be the last.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    # Its memory would carry words from the call that edits to the call that judges.
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
}

# Its own ten retries spend three minutes on a usage limit or a bad key. Five take under 20 s.
_RETRIES_VARIABLE, _RETRIES = "CLAUDE_CODE_MAX_RETRIES", "5"

_INPUT_TOKENS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def create(context: AdapterContext, path: str | None) -> Agent:
    """Find the program, at `path` or on PATH."""
    program = require_program(path or "claude", context, _INSTALL)
    retries = context.env.get(_RETRIES_VARIABLE) or _RETRIES
    return ClaudeCode(program, retries, _when_confined(context.env))


def _when_confined(env: Mapping[str, str]) -> dict[str, str]:
    """With no ~/.claude.json to show read-only, it would read one that confined code had made."""
    home = Path(env.get("HOME", "/"))
    if env.get("CLAUDE_CONFIG_DIR") or (home / ".claude.json").exists():
        return {}
    return {"CLAUDE_CONFIG_DIR": str(home / ".claude")}


@dataclass(frozen=True)
class ClaudeCode:
    """Anthropic's coding agent."""

    program: str
    retries: str
    confined_env: Mapping[str, str]

    def begin(self, request: AgentRequest) -> AgentCall:
        """Prepare one call."""
        argv = [self.program, "--print", "--output-format=stream-json", "--verbose"]
        argv += ["--no-session-persistence", f"--add-dir={request.inputs_dir}"]
        argv += _READ_ONLY if request.read_only else _EDITING
        if request.model:
            argv.append(f"--model={request.model}")
        if request.max_turns:
            argv.append(f"--max-turns={request.max_turns}")
        if request.budget_usd:
            argv.append(f"--max-budget-usd={max(request.budget_usd, 0.0001):.4f}")
        if request.sandbox == "none" and sys.platform == "darwin":
            argv.append(_OWN_SANDBOX)
        env = {**_ENV, _RETRIES_VARIABLE: self.retries}
        env |= self.confined_env if request.sandbox == "bwrap" else {}
        return _Call(argv, env, request.working_dir)


@dataclass
class _Call:
    argv: Sequence[str]
    env: Mapping[str, str]
    working_dir: Path
    model: str | None = None
    api_error: object = None
    """The kind of error that the latest request met, if any."""
    resets_at: datetime | None = None
    """When the plan's allowance returns, while it is spent."""
    result: dict[str, Any] | None = None

    @property
    def answered(self) -> bool:
        return self.result is not None

    def read(self, line: str) -> str | None:
        match event := parse_event(line):
            case {"type": "result"}:
                self.result = event
            case {"type": "system", "subtype": "init", "model": str(model)}:
                self.model = model
            case {"type": "system", "subtype": "model_fallback", "fallback_model": str(model)}:
                self.model = model
            case {"type": "system", "subtype": "api_retry", "error": str(kind)}:
                self.api_error = kind
                return f"Retrying a request ({kind.replace('_', ' ')})"
            case {"type": "rate_limit_event", "rate_limit_info": info}:
                self.resets_at = _reset(info)
            case {"type": "assistant", "message": {"content": [*_, block]}}:
                self.api_error = event.get("error")
                return self._activity(block)
        return None

    def reply(self, ended: Exit) -> AgentReply:
        status, text = self._outcome(ended)
        resets_at = resets.from_spending_cap(text) or self.resets_at
        is_spent = (self.result or {}).get("subtype") == "error_max_budget_usd"
        return AgentReply(
            status=status,
            spent="usd" if is_spent else None,
            text=text,
            usage=_usage(self.result),
            model=self.model,
            resets_at=resets_at if status == "limited" else None,
        )

    def _outcome(self, ended: Exit) -> tuple[Literal["ok", "failed", "limited"], str]:
        match self.result:
            # The subtype alone is not enough: it says `success` after an API error too.
            case {"subtype": "success", "is_error": False, "result": str(answer)}:
                return "ok", answer
            case {"subtype": "error_max_turns"}:
                return "failed", "It ran out of turns.\nRaise --max-turns, or split the task."
            case {"errors": [_, *_] as errors}:
                cause = "\n".join(map(str, errors))
            case {"result": str(cause)} if cause:
                pass
            case _:
                cause = explain_exit(ended)

        # A spending cap that the organisation set comes as a plain 400, known only by its words.
        if self.api_error in ("rate_limit", "billing_error") or "API usage limits" in cause:
            return "limited", cause
        if self.api_error == "authentication_failed":
            return "failed", f"{cause}\n{_SIGN_IN}"
        return "failed", cause

    def _activity(self, block: object) -> str | None:
        match block:
            case {"name": "Bash", "input": {"command": str(command)}}:
                return f"Running {command}"
            case {"name": "Edit" | "Write", "input": {"file_path": str(path)}}:
                return f"Editing {shown_path(path, self.working_dir)}"
            case {"name": "Read", "input": {"file_path": str(path)}}:
                return f"Reading {shown_path(path, self.working_dir)}"
            case {"name": "Glob" | "Grep", "input": {"pattern": str(pattern)}}:
                return f"Searching for {pattern}"
            case {"type": "tool_use", "name": str(name)}:
                return f"Using {name}"
        return None


def _reset(info: object) -> datetime | None:
    # An allowance that is not spent has a reset too, which says nothing of another limit.
    match info:
        case {"status": "rejected", "resetsAt": int(seconds) | float(seconds)}:
            return resets.from_timestamp(seconds)
    return None


def _usage(result: Mapping[str, Any] | None) -> Usage:
    # The result's `usage` leaves out subagents and smaller models. `modelUsage` has them all.
    match result:
        case {"modelUsage": dict(models), "total_cost_usd": int(cost) | float(cost)}:
            spent = [
                {kind: count for kind, count in model.items() if isinstance(count, int)}
                for model in models.values()
                if isinstance(model, dict)
            ]
            return Usage(
                input_tokens=sum(model.get(kind, 0) for model in spent for kind in _INPUT_TOKENS),
                output_tokens=sum(model.get("outputTokens", 0) for model in spent),
                cost_usd=cost,
            )
    return Usage()
