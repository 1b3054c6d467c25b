"""Codex, run as `codex exec` and followed through its stream of events."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from devbot.agents import CODEX_KEYS, resets
from devbot.agents.events import parse_event, shown_path
from devbot.agents.program import explain_exit, require_program
from devbot.core.adapters import AdapterContext
from devbot.core.agent import Agent, AgentCall, AgentReply, AgentRequest, Exit, Usage
from devbot.core.text import listed

_INSTALL = "Install it with `npm install -g @openai/codex`, or pass --agent-path."
_SIGN_IN = "Set CODEX_API_KEY to a valid key, or sign in with `codex login`."

_SETTINGS = (
    'approval_policy="never"',
    # A login shell resets PATH, and so loses the project's virtual environment.
    "allow_login_shell=false",
    # With this on, it waits for an unreachable provider until the call's time is up.
    "features.unbounded_connection_retries=false",
    *(f'shell_environment_policy.set.{name}=""' for name in CODEX_KEYS),
)

# Codex reports a failure as a message and nothing more, so its kind is known only by its words.
_LIMIT = re.compile(r"(usage|rate) limit|quota exceeded|out of credits|status:? 429", re.IGNORECASE)
_BAD_KEY = re.compile(r"status:? 401|sign in again", re.IGNORECASE)


def create(context: AdapterContext, path: str | None) -> Agent:
    """Find the program, at `path` or on PATH."""
    program = require_program(path or "codex", context, _INSTALL)
    return Codex(program, _key(context.env), zone=context.env.get("TZ", ""))


@dataclass(frozen=True)
class Codex:
    """OpenAI's coding agent. It has no cap on turns, and reports no cost."""

    program: str
    env: Mapping[str, str] = field(repr=False)
    zone: str
    """Its `TZ`, in which it says when a limit ends."""

    def begin(self, request: AgentRequest) -> AgentCall:
        """Prepare one call. Each of its sandboxes can read the inputs folder as it is."""
        own = "read-only" if request.read_only else "workspace-write"
        # When its own cannot start, every edit and command fails, and it still exits with 0.
        sandbox = own if request.can_nest else "danger-full-access"
        settings = [*_SETTINGS, *(_distrust(request.working_dir) if request.read_only else ())]

        argv = [self.program, "exec", "--json", "--ephemeral", "--skip-git-repo-check"]
        argv += [f"--sandbox={sandbox}", *(f"--config={setting}" for setting in settings)]
        if request.model:
            argv.append(f"--model={request.model}")
        return _Call([*argv, "-"], self.env, request, self.zone)


def _key(env: Mapping[str, str]) -> dict[str, str]:
    """Pass OPENAI_API_KEY under the name that `codex exec` reads, if it has no other way in."""
    # That name outranks a sign-in, so a subscriber would be billed by the token without knowing.
    home = Path(env.get("CODEX_HOME") or Path(env.get("HOME", "/"), ".codex"))
    if env.get("CODEX_API_KEY") or env.get("CODEX_ACCESS_TOKEN") or (home / "auth.json").exists():
        return {}
    return {"CODEX_API_KEY": key} if (key := env.get("OPENAI_API_KEY")) else {}


def _distrust(working_dir: Path) -> list[str]:
    """Turn off the worktree's `.codex/`, AGENTS.md and skills: the agent may have written them."""
    # A worktree inherits the trust given to its repository, and then its MCP servers are started.
    folders = [working_dir.resolve(), *working_dir.resolve().parents]
    names = (json.dumps(str(folder), ensure_ascii=False) for folder in folders)
    projects = ",".join(f'{name}={{trust_level="untrusted"}}' for name in names)
    return [
        f"projects={{{projects}}}",
        "project_doc_max_bytes=0",
        "skills.include_instructions=false",
    ]


@dataclass
class _Call:
    argv: Sequence[str]
    env: Mapping[str, str] = field(repr=False)
    request: AgentRequest
    zone: str
    answered: bool = False
    answer: str = ""
    error: str | None = None
    """Why the turn failed, or else what it is retrying."""
    usage: Usage = field(default_factory=Usage)

    def read(self, line: str) -> str | None:
        match event := parse_event(line):
            case {"type": "turn.completed"}:
                self.answered, self.error, self.usage = True, None, _usage(event.get("usage"))
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self.answered, self.error = True, _unwrapped(message)
            case {"type": "error", "message": str(message)} if not self.answered:
                self.error = _unwrapped(message)
                return self.error
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.answer = text
            case {"type": "item.started", "item": item} if not self.answered:
                self.error = None
                return self._activity(item)
        return None

    def reply(self, ended: Exit) -> AgentReply:
        model = self.request.model
        if self.answered and self.error is None:
            return AgentReply(status="ok", text=self.answer, usage=self.usage, model=model)
        if not self.error:
            return AgentReply(status="failed", text=explain_exit(ended), model=model)
        if _BAD_KEY.search(self.error):
            return AgentReply(status="failed", text=f"{self.error}\n{_SIGN_IN}", model=model)
        if not _LIMIT.search(self.error):
            return AgentReply(status="failed", text=self.error, model=model)
        resets_at = resets.from_wall_clock(self.error, self.zone)
        return AgentReply(status="limited", text=self.error, model=model, resets_at=resets_at)

    def _activity(self, item: object) -> str | None:
        match item:
            case {"type": "command_execution", "command": str(command)}:
                return f"Running {_without_shell(command)}"
            case {"type": "file_change", "changes": [{"path": str()}, *_] as changes}:
                named = (str(each.get("path")) for each in changes if isinstance(each, dict))
                paths = (shown_path(path, self.request.working_dir) for path in named)
                return f"Editing {listed(paths, most=3)}"
            case {"type": "mcp_tool_call", "tool": str(name)}:
                return f"Using {name}"
        return None


def _usage(reported: object) -> Usage:
    # Its input tokens include the cached ones. Zeros mean that the provider sent no figures.
    match reported:
        case {"input_tokens": int(read), "output_tokens": int(written)} if read:
            return Usage(input_tokens=read, output_tokens=written)
    return Usage()


def _unwrapped(message: str) -> str:
    """Take the words out of a provider's error body, which Codex passes on whole."""
    match parse_event(message):
        case {"error": {"message": str(words)}}:
            return words
    return message


def _without_shell(command: str) -> str:
    with suppress(ValueError):
        match shlex.split(command):
            case [_, "-c" | "-lc", script]:
                return script
    return command
