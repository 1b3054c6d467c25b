"""A scripted model for the built-in agent, in each provider's wire format. It is no real model.

with ScriptedProviders() as model:
    model.when("Add a greeting", Write("hello.txt", "hello\\n"), Call("list"), Say("Added it."))
"""

import json
from dataclasses import dataclass, field
from secrets import token_hex

from devbot.testing.agents import Read, Refuse, Run, Say, Write
from tests.fakes import model_apis
from tests.fakes.model import API_KEY
from tests.fakes.model_apis import Edit, as_sse
from tests.fakes.server import FakeServer, Reply, route

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 20


@dataclass(frozen=True)
class Call:
    """The model calls any tool. Arguments that are a string are sent as they are."""

    name: str
    arguments: dict | str = field(default_factory=dict)

    @classmethod
    def of(cls, move):
        match move:
            case Write(path, text):
                return cls("write", {"path": path, "content": text})
            case Edit(path, old, new):
                return cls("edit", {"path": path, "old": old, "new": new})
            case Read(path):
                return cls("read", {"path": path})
            case Run(command):
                return cls("shell", {"command": command})
        return move

    @property
    def json(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass(frozen=True)
class Turn:
    """One request for the model's next move."""

    model: str
    said: list[tuple[str, str]]
    """The conversation, as `system`, `user`, `assistant` or `tool`, and a text."""
    tools: list[str]
    tokens: int

    def by(self, role):
        return [text for who, text in self.said if who == role]


class ScriptedProviders(FakeServer):
    """A move may also be a list of calls for one turn, or a function of the `Turn`."""

    def __init__(self):
        super().__init__()
        self.turns = []
        self.window = None
        """When set, tokens are counted from a request's size, and one over this is refused."""
        self._scripts = []

    @property
    def env(self):
        """Points every provider here."""
        keys = ("ANTHROPIC", "OPENAI", "GEMINI", "MISTRAL", "CO", "OLLAMA")
        bare = ("ANTHROPIC", "GOOGLE_GEMINI", "MISTRAL", "CO")
        return {
            **{f"{name}_API_KEY": API_KEY for name in keys},
            **{f"{name}_BASE_URL": self.url for name in bare},
            **{f"{name}_BASE_URL": f"{self.url}/v1" for name in ("OPENAI", "OLLAMA")},
        }

    def when(self, phrase, *moves):
        """Answer the latest request that holds `phrase`. A last move that is a function repeats."""
        self._scripts.insert(0, (phrase, moves))

    @property
    def heard(self):
        return "\n".join(text for turn in self.turns for _, text in turn.said)

    @property
    def results(self):
        """What the tools had returned by the last turn."""
        return self.turns[-1].by("tool")

    @route("POST", "/v1/messages")
    def messages(self, request):
        return self._play(Messages(), request, request.headers["x-api-key"])

    @route("POST", "/v1/responses")
    def responses(self, request):
        return self._play(Responses(), request)

    @route("POST", "/v1/chat/completions")
    def chat(self, request):
        return self._play(Chat(), request)

    @route("POST", "/v2/chat")
    def cohere(self, request):
        return self._play(Cohere(), request)

    @route("POST", "/v1beta/models/{model}:streamGenerateContent")
    def gemini(self, request, model):
        return self._play(Gemini(), request, request.headers["x-goog-api-key"], model)

    def _play(self, api, request, key=None, model=None):
        if (key or request.headers.get("Authorization", "").removeprefix("Bearer ")) != API_KEY:
            return api.refusal(401)
        body = request.json
        assert model or body["stream"], "Every request is streamed."
        tokens = len(request.body) // 4 if self.window else INPUT_TOKENS
        if self.window and tokens > self.window:
            return api.refusal(400, f"prompt is too long: {tokens} tokens > {self.window} maximum")

        turn = Turn(model or body["model"], list(api.said(body)), api.tools(body), tokens)
        self.turns.append(turn)
        match move := self._next_move(turn):
            case None:
                return api.refusal(400, f"The script has no move for: {turn.said[-1][1][-200:]}")
            case Refuse(status):
                refusal = api.refusal(status)
                return Reply(status, refusal.body, {"Retry-After": "3600"} if status == 429 else {})
            case Say(text):
                pieces, calls = [text[: len(text) // 2], text[len(text) // 2 :]], {}
            case _:
                moves = move if isinstance(move, list) else [move]
                pieces, calls = [], {f"call{token_hex(3)[:5]}": Call.of(each) for each in moves}
        return Reply(200, api.answer(turn, pieces, calls), {"Content-Type": "text/event-stream"})

    def _next_move(self, turn):
        """The conversation says how far a script has come, so a call can be made again."""
        played = 0
        for role, text in reversed(turn.said):
            played += role == "assistant"
            for phrase, moves in self._scripts if role == "user" else ():
                if phrase in text:
                    move = moves[played] if played < len(moves) else moves[-1]
                    return move(turn) if callable(move) else move if played < len(moves) else None
        return None


class Messages(model_apis.Messages):
    """Anthropic's."""

    def tools(self, body):
        return [tool["name"] for tool in body.get("tools", [])]

    def said(self, body):
        yield "system", _flat(body.get("system"))
        awaited = set()
        for message in body["messages"]:
            blocks = message["content"]
            answered = {each["tool_use_id"] for each in blocks if "tool_use_id" in each}
            assert answered == awaited, "Each call has its result in the next message."
            awaited = {each["id"] for each in blocks if each["type"] == "tool_use"}
            if message["role"] != "user":
                yield message["role"], _flat(blocks)
                continue
            for block in blocks:
                is_result = block["type"] == "tool_result"
                yield ("tool", _flat(block["content"])) if is_result else ("user", block["text"])

    def answer(self, turn, pieces, calls):
        blocks = [
            (
                {"type": "tool_use", "id": call_id, "name": call.name, "input": {}},
                [{"type": "input_json_delta", "partial_json": call.json}],
            )
            for call_id, call in calls.items()
        ] or [({"type": "text", "text": ""}, [{"type": "text_delta", "text": it} for it in pieces])]
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": turn.model}
        message |= {"content": [], "usage": {"input_tokens": turn.tokens, "output_tokens": 1}}
        events = [{"type": "message_start", "message": message}]
        for index, (block, deltas) in enumerate(blocks):
            events += [{"type": "content_block_start", "index": index, "content_block": block}]
            events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
            events += [{"type": "content_block_stop", "index": index}]
        stop = {"stop_reason": "tool_use" if calls else "end_turn"}
        events += [
            {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}}
        ]
        return as_sse([*events, {"type": "message_stop"}])


class Responses(model_apis.Responses):
    """OpenAI's own."""

    tools = Messages.tools

    def said(self, body):
        yield "system", body.get("instructions") or ""
        previous = None
        for item in body["input"]:
            kind = item.get("type")
            if kind == "function_call_output":
                yield "tool", _flat(item["output"])
            elif kind != "function_call" or previous != "function_call":
                yield item.get("role", "assistant"), _flat(item.get("content"))
            previous = kind

    def answer(self, turn, pieces, calls):
        response = {"id": "resp_1", "object": "response", "created_at": 1, "model": turn.model}
        events = [{"type": "response.created", "response": response | {"output": []}}]
        items = [
            {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id}
            | {"name": call.name, "arguments": call.json}
            for call_id, call in calls.items()
        ] or [self.text("".join(pieces))]
        for index, item in enumerate(items):
            at = {"output_index": index, "item_id": item["id"], "content_index": 0}
            empty = item | ({"arguments": ""} if calls else {"content": []})
            kind = "function_call_arguments" if calls else "output_text"
            events += [{"type": "response.output_item.added", **at, "item": empty}]
            events += [
                {"type": f"response.{kind}.delta", **at, "delta": delta}
                for delta in pieces or [item["arguments"]]
            ]
            events += [{"type": "response.output_item.done", **at, "item": item}]
        usage = {"input_tokens": turn.tokens, "output_tokens": OUTPUT_TOKENS}
        done = response | {"status": "completed", "output": items, "usage": usage}
        return as_sse([*events, {"type": "response.completed", "response": done}])


class Chat(model_apis.Responses):
    """Chat Completions, which Mistral and Ollama speak too."""

    def tools(self, body):
        return [tool["function"]["name"] for tool in body.get("tools") or []]

    def said(self, body):
        return [(each["role"], _flat(each.get("content"))) for each in body["messages"]]

    def answer(self, turn, pieces, calls):
        deltas = [{"content": piece} for piece in pieces]
        deltas += [
            {"tool_calls": [{"index": n, **each}]} for n, each in enumerate(_functions(calls))
        ]
        choices = [{"delta": {"role": "assistant", **it}, "finish_reason": None} for it in deltas]
        choices += [{"delta": {}, "finish_reason": "tool_calls" if calls else "stop"}]
        head = {
            "id": "chat_1",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": turn.model,
        }
        chunks = [head | {"choices": [{"index": 0, **choice}]} for choice in choices]
        chunks[-1]["usage"] = {
            "prompt_tokens": turn.tokens,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": turn.tokens + OUTPUT_TOKENS,
        }
        return _data(chunks) + b"data: [DONE]\n\n"


class Cohere(Chat):
    """Cohere's second version."""

    def answer(self, turn, pieces, calls):
        def event(kind, index=0, **message):
            return {"type": kind, "index": index, "delta": {"message": message}}

        events = [event("message-start", role="assistant") | {"id": "chat_1"}]
        if pieces:
            events += [event("content-start", content={"type": "text", "text": ""})]
            events += [event("content-delta", content={"text": piece}) for piece in pieces]
            events += [event("content-end")]
        for index, call in enumerate(_functions(calls)):
            named = call | {"function": call["function"] | {"arguments": ""}}
            given = {"function": {"arguments": call["function"]["arguments"]}}
            events += [event("tool-call-start", index, tool_calls=named)]
            events += [event("tool-call-delta", index, tool_calls=given)]
            events += [event("tool-call-end", index)]
        tokens = {"input_tokens": turn.tokens, "output_tokens": OUTPUT_TOKENS}
        end = {"finish_reason": "TOOL_CALL" if calls else "COMPLETE"}
        end |= {"usage": {"billed_units": tokens, "tokens": tokens}}
        return as_sse([*events, {"type": "message-end", "delta": end}])


class Gemini(model_apis.Responses):
    """Google's."""

    def tools(self, body):
        groups = body.get("tools", [])
        return [each["name"] for group in groups for each in group["functionDeclarations"]]

    def said(self, body):
        yield "system", _flat(body.get("systemInstruction", {}).get("parts"))
        for content in body["contents"]:
            if content["role"] == "model":
                yield "assistant", _flat(content["parts"])
                continue
            for part in content["parts"]:
                result = part.get("functionResponse")
                yield (
                    ("tool", str(*result["response"].values()))
                    if result
                    else ("user", part["text"])
                )

    def answer(self, turn, pieces, calls):
        parts = [{"text": piece} for piece in pieces]
        parts += [
            {"functionCall": {"name": it.name, "args": it.arguments}} for it in calls.values()
        ]
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        usage = {"promptTokenCount": turn.tokens, "candidatesTokenCount": OUTPUT_TOKENS}
        return _data(
            [{"candidates": [candidate], "usageMetadata": usage, "modelVersion": turn.model}]
        )


def _functions(calls):
    return [
        {"id": call_id, "type": "function", "function": {"name": it.name, "arguments": it.json}}
        for call_id, it in calls.items()
    ]


def _data(chunks):
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks).encode()


def _flat(content):
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or () if "text" in part)
