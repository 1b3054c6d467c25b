"""`python -m devbot_acp.client REQUEST COMMAND...`: one prompt's dialogue with an ACP agent.

The prompt is on standard input. Each line printed is an `activity`, a `deed` or the `reply`.
"""

import asyncio
import json
import os
import re
import sys
from collections.abc import Sequence
from typing import Any

import acp
from acp import schema

from devbot.api import AgentReply, AgentRequest, Deed, limits, one_line, shown_path

_AUTH_REQUIRED = -32000
_SIGN_IN = "Sign in with the agent's own program, or name its key in DEVBOT_AGENT_PASS_ENV."
# ACP has no code for a limit, so one is known by its HTTP status or its words.
_LIMIT = re.compile(r"\b429\b|(usage|rate).?limit|quota|credit balance|too many requests", re.I)
_LOOKING = ("read", "search", "think")
_VERBS = {"edit": "Editing", "read": "Reading", "delete": "Deleting", "move": "Moving"}


class Client:
    """Hears the agent's updates and answers its questions. It offers no files or terminals."""

    def __init__(self, request: AgentRequest) -> None:
        self._request = request
        self._kinds: dict[str, str] = {}
        self._told: str | None = None
        self.answer = ""

    async def session_update(self, update: object, **_: object) -> None:
        """Keep what was said since the last tool call, and tell of each call."""
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=piece)):
                self.answer = (self.answer + piece)[-limits.OUTPUT_TAIL_BYTES :]
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self.answer = "" if isinstance(update, schema.ToolCallStart) else self.answer
                if (activity := self._activity(update)) not in (None, self._told):
                    self._told = activity
                    _tell(activity=activity)

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: object
    ) -> schema.RequestPermissionResponse:
        """Allow anything in an editing call, and only looking in a read-only one."""
        self.answer = ""
        kind = self._kind(tool_call)
        is_allowed = not self._request.read_only or kind in _LOOKING
        if kind not in _LOOKING:
            subject = one_line(self._activity(tool_call) or tool_call.title or "", 1000)
            deed = Deed(tool=kind, subject=subject, decision="allowed")
            refusal = {"decision": "denied", "reason": "The call is read-only."}
            _tell(deed=deed.model_dump() | ({} if is_allowed else refusal))

        # The agent might save an "always" in the user's settings.
        wanted = "allow_once" if is_allowed else "reject_once"
        chosen = next((option.option_id for option in options if option.kind == wanted), None)
        return schema.RequestPermissionResponse(
            outcome=schema.DeniedOutcome(outcome="cancelled")
            if chosen is None
            else schema.AllowedOutcome(outcome="selected", option_id=chosen)
        )

    def _kind(self, call: schema.ToolCallStart | schema.ToolCallUpdate) -> str:
        # A question about a path outside the worktree can come as `other`, for a known call.
        if call.kind and call.kind != "other":
            self._kinds[call.tool_call_id] = call.kind
        return self._kinds.get(call.tool_call_id, "other")

    def _activity(self, call: Any) -> str | None:
        match self._kind(call), call.raw_input, call.locations:
            case "execute", {"command": str(command)}, _:
                return f"Running {command}"
            case kind, _, [place, *_] if kind in _VERBS:
                return f"{_VERBS[kind]} {shown_path(place.path, self._request.working_dir)}"
        return call.title if call.status == "in_progress" else None


async def converse(request: AgentRequest, command: Sequence[str], prompt: str) -> None:
    """Start the agent, and tell its reply. If it dies first, exit as it did."""
    client: Any = Client(request)
    started = acp.spawn_agent_process(
        client, *command, env=os.environ, transport_kwargs={"limit": limits.OUTPUT_LINE_BYTES}
    )
    async with started as (agent, process):
        try:
            reply = await _ask(agent, client, request, prompt)
        except acp.RequestError as error:
            reply = _failure(error)
        except ConnectionError:
            reply = None
        if reply:
            _tell(reply=reply.model_dump(mode="json"))
    if not reply:
        sys.exit(process.returncode)


async def _ask(agent: Any, client: Client, request: AgentRequest, prompt: str) -> AgentReply:
    greeting = await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
    if greeting.protocol_version != acp.PROTOCOL_VERSION:
        versions = f"{greeting.protocol_version}, and devbot {acp.PROTOCOL_VERSION}"
        return AgentReply(status="failed", text=f"It speaks ACP version {versions}.")

    offers = greeting.agent_capabilities and greeting.agent_capabilities.session_capabilities
    inputs = [str(request.inputs_dir)] if offers and offers.additional_directories else None
    session = await agent.new_session(cwd=str(request.working_dir), additional_directories=inputs)

    option = next((it for it in session.config_options or () if it.category == "model"), None)
    if request.model and not option:
        cause = "It offers no choice of model.\nName the model in DEVBOT_ACP_COMMAND instead."
        return AgentReply(status="failed", text=cause)
    if request.model and option:
        await agent.set_config_option(option.id, session.session_id, request.model)

    text = schema.TextContentBlock(type="text", text=prompt)
    ended = await agent.prompt(session_id=session.session_id, prompt=[text])
    model = request.model or (option and str(option.current_value))
    if ended.stop_reason == "end_turn":
        return AgentReply(status="ok", text=client.answer, model=model)
    cause = f"It stopped with the reason '{ended.stop_reason}'.\n{client.answer}"
    return AgentReply(status="failed", text=cause, model=model)


def _failure(error: acp.RequestError) -> AgentReply:
    cause = one_line(f"{error} {json.dumps(error.data) if error.data else ''}", 2000)
    if error.code == _AUTH_REQUIRED:
        return AgentReply(status="failed", text=f"{cause}\n{_SIGN_IN}")
    is_limited = _LIMIT.search(f"{error.code} {cause}")
    return AgentReply(status="limited" if is_limited else "failed", text=cause)


def _tell(**event: object) -> None:
    print(json.dumps(event), flush=True)


if __name__ == "__main__":
    given, text = AgentRequest.model_validate_json(sys.argv[1]), sys.stdin.buffer.read().decode()
    asyncio.run(converse(given, sys.argv[2:], text))
