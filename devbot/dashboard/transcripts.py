"""What an agent printed: from this host's file while it has one, or else from the store."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from devbot.agents.events import parse_event
from devbot.core import limits
from devbot.core.text import one_line, plain
from devbot.dashboard.site import Site
from devbot.dashboard.timeline import Call

_DETAIL_CHARACTERS = 4000
_SUBJECTS = ("command", "file_path", "filePath", "path", "pattern", "url", "query", "description")
_BOOKKEEPING = (
    *("system", "init", "message", "result", "usage", "deed", "rate_limit_event", "item.updated"),
    *("thread.started", "turn.started", "turn.completed", "step_start", "step_finish"),
)


@dataclass(frozen=True)
class Line:
    """One thing that an agent said or did."""

    kind: Literal["printed", "said", "saying", "did", "result", "error"]
    text: str
    label: str = ""


@dataclass(frozen=True)
class Transcript:
    """The end of a call's output."""

    text: str
    is_cut: bool = False
    is_elsewhere: bool = False
    """Its host has yet to store it, which it does when the call ends."""

    @property
    def lines(self) -> list[Line]:
        """Read the events of the agents that devbot ships. Any other line stays as printed."""
        lines: list[Line] = []
        printed: list[str] = []
        for raw in [*self.text.split("\n"), None]:
            known = None if raw is None else _read(parse_event(raw) if raw[:1] == "{" else {})
            if raw is not None and known is None:
                printed.append(raw)
                continue
            if text := plain("\n".join(printed)).strip("\n"):
                lines.append(Line("printed", text))
            lines += known or []
            printed = []
        return [*_joined(lines)]


def transcript_of(
    site: Site, run_id: str, call: Call, size: int = limits.STORED_TRANSCRIPT_BYTES + limits.KIB
) -> Transcript:
    """Return the last `size` bytes of a call's transcript."""
    file = site.home.output_dir(run_id) / Path(call.file).name
    if call.transcript:
        end = site.store.get(call.transcript)[-size - 1 :]
    elif file.is_file():
        with file.open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - size - 1, 0))
            end = log.read(size + 1)
    else:
        return Transcript("", is_elsewhere=True)
    is_cut = len(end) > size
    whole_lines = (end.partition(b"\n")[2] or end) if is_cut else end
    return Transcript(whole_lines.decode(errors="replace"), is_cut)


def _joined(lines: list[Line]) -> Iterator[Line]:
    """Put together the pieces of what was streamed."""
    for is_piece, group in groupby(lines, lambda line: line.kind == "saying"):
        alike = list(group)
        yield from [Line("said", "".join(each.text for each in alike))] if is_piece else alike


def _read(event: dict[str, Any]) -> list[Line] | None:
    """Return an event's lines, or None if no agent that devbot ships prints such a thing."""
    match event:
        case {"type": "assistant" | "user", "message": {"content": [*blocks]}}:
            return [line for block in blocks for line in _block(block)]
        case {"type": "item.started" | "item.completed" as stage, "item": item}:
            return list(_item(item, is_done=stage == "item.completed"))
        case {"type": "text", "part": {"text": str(text)}}:
            return [Line("said", plain(text))]
        case {"type": "text", "text": str(text)} | {"role": "assistant", "content": str(text)}:
            return [Line("saying", plain(text))]
        case {"type": "tool_use", "part": {"tool": str(name), "state": {"input": dict(given)}}} | {
            "type": "tool_use",
            "tool_name": str(name),
            "parameters": dict(given),
        }:
            return [_did(name, given)]
        case {"activity": str(activity)}:
            return [Line("did", _short(activity))]
        case {"type": "tool_result", "text": str(text)} | {"tool_id": _, "output": str(text)}:
            return [Line("result", _short(text))]
        case {"type": "notice" | "note", "text": str(text)}:
            return [Line("printed", _short(text))]
        case {"reply": {"status": "ok", "text": str(text)}}:
            return [Line("said", plain(text))]
        case (
            {"type": "warning", "text": str(words)}
            | {"type": "result", "status": "failed" | "limited", "text": str(words)}
            | {"type": "result", "is_error": True, "result": str(words)}
            | {"type": "error", "message": str(words)}
            | {"type": "turn.failed" | "result", "error": {"message": str(words)}}
        ):
            return [Line("error", _short(words))]
        case {"type": "system", "subtype": "api_retry", "error": str(kind)}:
            return [Line("error", f"Retrying a request ({one_line(kind)})")]
        case {"type": str(kind)} if kind in _BOOKKEEPING:
            return []
    return None


def _did(tool: str, given: dict[str, Any]) -> Line:
    subject = next((given[key] for key in _SUBJECTS if key in given), None)
    return Line("did", _short(str(subject or json.dumps(given))), one_line(tool))


def _block(block: object) -> Iterator[Line]:
    match block:
        case {"type": "text", "text": str(text)}:
            yield Line("said", plain(text))
        case {"type": "tool_use", "name": str(name), "input": dict(given)}:
            yield _did(name, given)
        case {"type": "tool_result", "content": str(text)}:
            yield Line("result", _short(text))
        case {"type": "tool_result", "content": [*parts]}:
            texts = [str(part.get("text", "")) for part in parts if isinstance(part, dict)]
            yield Line("result", _short("\n".join(texts)))


def _item(item: object, *, is_done: bool) -> Iterator[Line]:
    match item:
        case {"type": "agent_message", "text": str(text)} if is_done:
            yield Line("said", plain(text))
        case {"type": "command_execution", "aggregated_output": str(output)} if is_done:
            yield Line("result", _short(output))
        case {"type": "command_execution", "command": str(command)}:
            yield Line("did", _short(command), "Run")
        case {"type": "file_change", "changes": [*changes]} if is_done:
            paths = [str(each.get("path", "")) for each in changes if isinstance(each, dict)]
            yield Line("did", _short(", ".join(paths)), "Edit")
        case {"type": "mcp_tool_call", "tool": str(name)} if not is_done:
            yield Line("did", "", one_line(name))
        case {"type": "error", "message": str(words)}:
            yield Line("error", _short(words))


def _short(text: str) -> str:
    rest = len(text) - _DETAIL_CHARACTERS
    return plain(text[:_DETAIL_CHARACTERS]) + (f"\n[{rest:,} more characters]" if rest > 0 else "")
