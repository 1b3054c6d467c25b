"""Following one `opencode run` through its events. It has no caps of its own that hold."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from devbot.api import (
    AgentReply,
    AgentRequest,
    Exit,
    Quirks,
    Usage,
    explain_exit,
    limits,
    parse_event,
    shown_path,
)

_SIGN_IN = "Set your provider's key, such as ANTHROPIC_API_KEY, or sign in: opencode auth login"
_ELSEWHERE = (
    "The repository is at {}, which is not your working directory. "
    "Give that path, or an absolute one under it, to every tool.\n\n"
)
_REFUSED = re.compile(r'message="stream error".* small=false .* error\.error="(?:\w+Error: )?(.*)"')
# These come as a plain 400, known only by their words.
_SPENT = re.compile(r"credit balance|usage limit|insufficient.(quota|balance|credits)", re.I)


@dataclass
class Call(Quirks):
    """One call in progress."""

    argv: Sequence[str]
    env: Mapping[str, str] = field(repr=False)
    request: AgentRequest
    _usage: Usage = field(default_factory=Usage)
    _turns: int = 0
    _answer: str = ""
    _ending: AgentReply | None = None
    """How the call ends unless it goes on: its events never say which is the last."""
    _refusal: str | None = None
    """Why its latest request failed, while it waits to try again."""
    _ends_at: float | None = None

    drops_piped_output = True

    @property
    def answered(self) -> bool:
        """Whether it has failed, reached a cap, or been silent for too long after an ending."""
        return self._ends_at is not None and time.monotonic() >= self._ends_at

    def reword(self, prompt: str) -> str:
        """Say where the repository is, if that is not where OpenCode runs."""
        where = _ELSEWHERE.format(self.request.working_dir) if self.request.read_only else ""
        return where + prompt

    def read(self, line: str) -> str | None:
        """Take one event."""
        match event := parse_event(line):
            case {"type": "step_finish", "part": dict(part)}:
                self._usage = Usage.total([self._usage, _usage(part)])
                self._turns += 1
                self._finish_turn(part.get("reason"))
            case _ if self.answered:
                pass
            case {"type": "step_start"}:
                self._answer, self._ending, self._refusal, self._ends_at = "", None, None, None
            case {"type": "text", "part": {"text": str(text)}}:
                self._answer += text
            case {"type": "tool_use", "part": {"tool": str(tool), "state": {"input": given}}}:
                return self._activity(tool, given)
            case {"type": "error"}:
                # It recovers from some, such as a full context, and exits after the rest.
                self._end(_failure(event.get("error")), limits.RATE_LIMIT_WAIT_SECONDS)
        return None

    def overhear(self, line: str) -> str | None:
        """Learn from its log that a request failed. It obeys any `Retry-After`, in silence."""
        if self.answered or not (found := _REFUSED.search(line)):
            return None
        self._refusal, self._ends_at = found[1], time.monotonic() + limits.RATE_LIMIT_WAIT_SECONDS
        return f"A request failed: {found[1]}"

    def reply(self, ended: Exit) -> AgentReply:
        """Judge the call."""
        if self._ending:
            reply = self._ending
        elif self._refusal and (self.answered or ended.timed_out):
            reply = AgentReply(status="limited", text=f"It was told to wait: {self._refusal}")
        else:
            reply = AgentReply(status="failed", text=explain_exit(ended))
        return reply.model_copy(update={"usage": self._usage, "model": self.request.model})

    def _finish_turn(self, reason: object) -> None:
        if self.answered:
            return
        if reason == "stop":
            self._end(AgentReply(status="ok", text=self._answer), limits.RATE_LIMIT_WAIT_SECONDS)
        elif spent := self._spent():
            self._end(AgentReply(status="failed", text="It reached the budget.", spent=spent))
        elif self._turns == self.request.max_turns:
            cause = "It ran out of turns.\nRaise --max-turns, or split the task."
            self._end(AgentReply(status="failed", text=cause))
        elif reason != "tool-calls":
            cause = f"The model's answer ended with the reason '{reason}'."
            self._end(AgentReply(status="failed", text=cause), limits.RATE_LIMIT_WAIT_SECONDS)

    def _spent(self) -> Literal["usd", "tokens"] | None:
        usage, request = self._usage, self.request
        if request.budget_usd and (usage.cost_usd or 0) >= request.budget_usd:
            return "usd"
        tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
        return "tokens" if request.budget_tokens and tokens >= request.budget_tokens else None

    def _end(self, reply: AgentReply, patience: float = 0) -> None:
        self._ending, self._ends_at = reply, time.monotonic() + patience

    def _activity(self, tool: str, given: object) -> str:
        match tool, given:
            case "bash", {"command": str(command)}:
                return f"Running {command}"
            case "edit" | "write", {"filePath": str(path)}:
                return f"Editing {shown_path(path, self.request.working_dir)}"
            case "read", {"filePath": str(path)}:
                return f"Reading {shown_path(path, self.request.working_dir)}"
            case "glob" | "grep", {"pattern": str(pattern)}:
                return f"Searching for {pattern}"
        return f"Using {tool}"


def _usage(part: Mapping[str, Any]) -> Usage:
    # A zero means that the provider sent no figures, or that the model has no price.
    tokens = part.get("tokens", {})
    if not (read := tokens.get("input", 0) + sum(tokens.get("cache", {}).values())):
        return Usage()
    written = tokens.get("output", 0) + tokens.get("reasoning", 0)
    return Usage(input_tokens=read, output_tokens=written, cost_usd=part.get("cost") or None)


def _failure(error: object) -> AgentReply:
    match error:
        case {"data": {"statusCode": 402 | 429, "message": str(said)}}:
            return AgentReply(status="limited", text=said)
        case {"data": {"message": str(said)}} if _SPENT.search(said):
            return AgentReply(status="limited", text=said)
        case {"data": {"statusCode": 401, "message": str(said)}} | {
            "name": "ProviderAuthError",
            "data": {"message": str(said)},
        }:
            return AgentReply(status="failed", text=f"{said}\n{_SIGN_IN}")
        case {"data": {"message": str(said)}} | {"name": str(said)}:
            return AgentReply(status="failed", text=said)
    return AgentReply(status="failed", text="It reported an error, and no cause.")
