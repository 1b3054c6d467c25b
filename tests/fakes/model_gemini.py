"""The scripted model for Gemini CLI, which speaks Google's API."""

import json
from dataclasses import replace

from devbot.testing.agents import Read, Run, Write
from tests.fakes.model import FakeModel
from tests.fakes.model_apis import CACHED_TOKENS, FRESH_TOKENS, OUTPUT_TOKENS, Edit
from tests.fakes.server import Reply, route

THOUGHT_TOKENS = 5
"""Of `OUTPUT_TOKENS`. Google counts them apart."""


class _GenerateContent:
    def prompt(self, body):
        return "\n".join(self._parts(body, "text"))

    def tool_results(self, body):
        results = (part["response"] for part in self._parts(body, "functionResponse"))
        return ["\n".join(map(str, result.values())) for result in results]

    def text(self, text):
        return {"text": text}

    def tool_call(self, move, call_id):
        match move:
            case Write(path, text):
                name, given = "write_file", {"file_path": path, "content": text}
            case Edit(path, old, new):
                name, given = "replace", {"file_path": path, "instruction": "Edit it."}
                given |= {"old_string": old, "new_string": new}
            case Read(path):
                name, given = "read_file", {"file_path": path}
            case Run(command):
                name, given = "run_shell_command", {"command": command}
            case (name, given):
                pass
        return {"functionCall": {"id": call_id, "name": name, "args": given}}

    def stream(self, model, part):
        usage = {
            "promptTokenCount": FRESH_TOKENS + CACHED_TOKENS,
            "cachedContentTokenCount": CACHED_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS - THOUGHT_TOKENS,
            "thoughtsTokenCount": THOUGHT_TOKENS,
            "totalTokenCount": FRESH_TOKENS + CACHED_TOKENS + OUTPUT_TOKENS,
        }
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return [
            {"type": "", "candidates": [candidate], "usageMetadata": usage, "modelVersion": model}
        ]

    def refusal(self, status, message=None):
        kind, usual = {
            400: ("INVALID_ARGUMENT", "The request is not valid."),
            401: ("UNAUTHENTICATED", "Request had invalid authentication credentials."),
            429: ("RESOURCE_EXHAUSTED", "You exceeded your current quota."),
        }[status]
        return Reply(
            status, {"error": {"code": status, "status": kind, "message": message or usual}}
        )

    def _parts(self, body, kind):
        said = (content for content in body["contents"] if content["role"] == "user")
        return [part[kind] for content in said for part in content["parts"] if kind in part]


class GeminiModel(FakeModel):
    """A move may also be any tool's name and arguments, as a tuple."""

    @route("POST", "/v1beta/models/{model}:streamGenerateContent")
    def generate(self, request, model):
        named = replace(request, body=json.dumps({**request.json, "model": model}).encode())
        reply = self._play(_GenerateContent(), named, request.headers["x-goog-api-key"])
        if reply.status != 200:
            return reply
        # Google's events have no names.
        return replace(reply, body=reply.body.replace(b"event: \n", b"", 1))
