"""Making room in the model's window. The goal and the record of the work are not left to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability, CompactionRequest, CompactionResult
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    CompactionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model

from devbot.api import one_line
from devbot_agent.bench import Bench
from devbot_agent.job import Notice
from devbot_agent.meter import Meter
from devbot_agent.prompts import render
from devbot_agent.tools.talking import checklist

THRESHOLD = 0.75
"""The share of the window at which the conversation is compacted."""

# Shares of the window, at three characters to a token.
_CHARACTERS = 3
_TRANSCRIPT, _GOAL, _TAIL, _SUMMARY = 0.6, 0.2, 0.12, 0.12
_PART_CHARACTERS = 2000
_COMMANDS, _FILES = 10, 100


@dataclass
class Compaction(AbstractCapability[None]):
    """Replaces all but the last turns with a summary, the requests and what has been done."""

    bench: Bench
    meter: Meter
    window: int
    task: str | None = None
    """A sub-agent's goal. The main agent's is in its session."""

    async def compact_history(
        self, ctx: RunContext[None], request: CompactionRequest
    ) -> CompactionResult | None:
        """Return the shorter history, unless there is nothing to take out."""
        if not (cut := self._cut(request.messages)):
            return None
        self.bench.around.tell(Notice(text="Compacting the conversation"))
        old, kept = request.messages[:cut], request.messages[cut:]
        summary = await self._summary(old, request.conversation_request.model, request.focus)

        state = self.bench.session.state
        standing = [line for message in kept for line in _lines(message, limit=None)]
        goals = dict.fromkeys([self.task] if self.task else [state.goal, state.request])
        goals = {goal: None for goal in goals if goal and f"USER: {goal}" not in standing}
        share = self._room(_GOAL) // max(len(goals), 1)

        self.bench.guided.clear()
        part = CompactionPart(content=self._record(summary))
        opening = ModelRequest([part, *(UserPromptPart(self._held(it, share)) for it in goals)])
        return CompactionResult(messages=[opening, *kept], part=part, handler="devbot")

    def _cut(self, messages: Sequence[ModelMessage]) -> int:
        """Find where the kept turns begin: at a response, so that no result loses its call."""
        starts = [n for n, each in enumerate(messages) if isinstance(each, ModelResponse)]
        has_results = any(isinstance(part, ToolReturnPart) for part in messages[-1].parts)
        if len(starts) < 1 + has_results:
            return 0

        cut, room = starts[-1] if has_results else len(messages) - 1, self._room(_TAIL)
        for number in range(len(messages) - 1, starts[0], -1):
            room -= sum(map(len, _lines(messages[number], limit=None))) + 100
            if room < 0:
                break
            cut = min(cut, number) if number in starts else cut
        return cut

    async def _summary(self, old: Sequence[ModelMessage], model: Model, focus: str | None) -> str:
        transcript = "\n".join(line for each in old for line in _lines(each, _PART_CHARACTERS))
        room = self._room(_SUMMARY)
        prompt = render(
            "summarise",
            transcript=_clipped(transcript, self._room(_TRANSCRIPT)),
            words=min(room // 8, 1500),
            focus=focus,
        )
        async with model_request_stream(model, [ModelRequest.user_text_prompt(prompt)]) as stream:
            async for _ in stream:
                pass
        self.meter.count(response := stream.get(), model)
        return _clipped(response.text or "", room)

    def _record(self, summary: str) -> str:
        session = self.bench.session
        done = [deed for deed in session.deeds() if deed.decision != "denied"]
        edits = [deed.subject for deed in done if deed.tool in ("write", "edit", "patch")]
        return render(
            "compacted",
            summary=summary,
            files=list(dict.fromkeys(edits))[-_FILES:],
            commands=[one_line(deed.subject) for deed in done if deed.tool == "shell"][-_COMMANDS:],
            todos="" if self.task else checklist(session.state.todos),
        )

    def _held(self, goal: str, room: int) -> str:
        """Return a request word for word, or for a huge one, its ends and where the rest is."""
        if len(goal) <= room:
            return goal
        file = self.bench.session.output()
        file.write_bytes(goal.encode())
        return f'{_clipped(goal, room)}\n[For all of it: read_output(name="{file.name}")]'

    def _room(self, share: float) -> int:
        return int(self.window * _CHARACTERS * share)


def _lines(message: ModelMessage, limit: int | None) -> Iterator[str]:
    for part in message.parts:
        match part:
            case CompactionPart():
                yield f"EARLIER SUMMARY: {part.content}"
            case UserPromptPart():
                yield f"USER: {_clipped(str(part.content), limit and 4 * limit)}"
            case TextPart():
                yield f"AGENT: {_clipped(part.content, limit)}"
            case ToolCallPart():
                yield f"CALL {part.tool_name}: {_clipped(part.args_as_json_str(), limit)}"
            case ToolReturnPart():
                yield f"RESULT: {_clipped(str(part.content), limit)}"


def _clipped(text: str, limit: int | None) -> str:
    if limit is None or len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[…]\n{text[-(limit // 2) :]}"
