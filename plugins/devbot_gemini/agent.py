"""Gemini CLI, run headless and followed through its stream of events."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from devbot.api import (
    AdapterContext,
    Agent,
    AgentCall,
    AgentReply,
    AgentRequest,
    Exit,
    Quirks,
    Usage,
    explain_exit,
    limits,
    parse_event,
    require_program,
    shown_path,
)
from devbot_gemini.home import UsersHome

_INSTALL = "Install it with `npm install -g @google/gemini-cli`, or pass --agent-path."
_SIGN_IN = "Set GEMINI_API_KEY to a valid key, or run `gemini` and sign in."

# It exits with the last byte of an HTTP status, or with 41 if it has no way to sign in.
_LIMITED, _UNAUTHORISED = 429 % 256, (401 % 256, 41)
_LIMIT = re.compile(r"quota|RESOURCE_EXHAUSTED|exhausted your", re.IGNORECASE)

_AT_COMMAND = re.compile(r"(?<!\\)@(?=\S)")
_ESCAPING = "In this message, `\\@` stands for `@`. Never write that backslash into a file.\n\n"


def create(context: AdapterContext, path: str | None) -> Agent:
    """Find the program, at `path` or on PATH."""
    return Gemini(require_program(path or "gemini", context, _INSTALL), UsersHome.of(context))


@dataclass(frozen=True)
class Gemini:
    """Google's coding agent. It reports no cost."""

    program: str
    users_home: UsersHome

    def begin(self, request: AgentRequest) -> AgentCall:
        """Prepare one call. Distrust turns off the worktree's settings, hooks and GEMINI.md."""
        mode, trust = ("default", "false") if request.read_only else ("yolo", "true")
        argv = [self.program, "--output-format=stream-json", f"--approval-mode={mode}"]
        if request.model:
            argv.append(f"--model={request.model}")

        home = self.users_home.copy_for(request)
        env = {"GEMINI_CLI_HOME": str(home), "GEMINI_CLI_TRUST_WORKSPACE": trust}
        if request.sandbox == "bwrap":
            env["GEMINI_SANDBOX"] = "false"  # Its own needs Docker, which is out of reach there.
        return _Call(argv, env, request.working_dir, home)


@dataclass
class _Call(Quirks):
    argv: Sequence[str]
    env: Mapping[str, str]
    working_dir: Path
    home: Path
    model: str | None = None
    answer: str = ""
    complaint: str = ""
    result: dict[str, Any] | None = field(default=None, repr=False)

    drops_piped_output = True

    @property
    def answered(self) -> bool:
        return self.result is not None

    def reword(self, prompt: str) -> str:
        """It takes `@word` for an order to attach any file whose name holds that word."""
        return _ESCAPING + _AT_COMMAND.sub(r"\\@", prompt) if _AT_COMMAND.search(prompt) else prompt

    def read(self, line: str) -> str | None:
        match event := parse_event(line):
            case {"type": "init", "model": str(model)}:
                self.model = model
            case {"type": "message", "role": "assistant", "content": str(piece)}:
                self.answer = (self.answer + piece)[-limits.OUTPUT_LINE_BYTES :]
            case {"type": "tool_use", "tool_name": str(tool), "parameters": given}:
                self.answer = ""
                return self._activity(tool, given)
            case {"type": "error", "message": str(message)}:
                self.complaint = message
                return message
            case {"type": "result"}:
                self.result = event
        return None

    def reply(self, ended: Exit) -> AgentReply:
        # It holds a copy of the user's settings, and a chat log that nothing has redacted.
        shutil.rmtree(self.home, ignore_errors=True)
        status, text = self._outcome(ended)
        return AgentReply(status=status, text=text, usage=_usage(self.result), model=self.model)

    def _outcome(self, ended: Exit) -> tuple[Literal["ok", "failed", "limited"], str]:
        match self.result:
            case {"status": "success"}:
                return "ok", self.answer
            case {"error": {"type": "FatalTurnLimitedError"}}:
                return "failed", "It ran out of turns.\nRaise --max-turns, or split the task."
            case {"error": {"message": str(cause)}}:
                if ended.code == _LIMITED or _LIMIT.search(cause):
                    return "limited", cause
            case _:
                cause = self.complaint or explain_exit(ended)

        # Google refuses a wrong key with a plain 400.
        is_unknown = ended.code in _UNAUTHORISED or "API key not valid" in cause
        return "failed", f"{cause}\n{_SIGN_IN}" if is_unknown else cause

    def _activity(self, tool: str, given: object) -> str:
        match tool, given:
            case "run_shell_command", {"command": str(command)}:
                return f"Running {command}"
            case "replace" | "write_file", {"file_path": str(path)}:
                return f"Editing {shown_path(path, self.working_dir)}"
            case "read_file", {"file_path": str(path)}:
                return f"Reading {shown_path(path, self.working_dir)}"
            case "glob" | "grep_search", {"pattern": str(pattern)}:
                return f"Searching for {pattern}"
        return f"Using {tool}"


def _usage(result: object) -> Usage:
    # Its own count of output leaves out thinking, which is billed.
    match result:
        case {"stats": {"input_tokens": int(read), "total_tokens": int(total)}} if read:
            return Usage(input_tokens=read, output_tokens=max(total - read, 0))
    return Usage()
