"""The scripted model for OpenCode, which speaks Anthropic's API with tools of its own."""

import json
from dataclasses import replace

from devbot.testing.agents import Read, Run, Write
from tests.fakes.model import FakeModel
from tests.fakes.model_apis import Edit, Messages


class _OpenCodeMessages(Messages):
    def tool_call(self, move, call_id):
        match move:
            case Write(path, text):
                name, given = "write", {"filePath": path, "content": text}
            case Edit(path, old, new):
                name, given = "edit", {"filePath": path, "oldString": old, "newString": new}
            case Read(path):
                name, given = "read", {"filePath": path}
            case Run(command):
                name, given = "bash", {"command": command}
            case (name, given):
                pass
        return (
            {"type": "tool_use", "id": call_id, "name": name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(given)},
        )

    def refusal(self, status, message=None):
        # Without this, its five retries take over a minute.
        return replace(super().refusal(status, message), headers={"retry-after-ms": "10"})


class OpenCodeModel(FakeModel):
    """A move may also be any tool's name and arguments, as a tuple."""

    def messages(self, request):
        return self._play(_OpenCodeMessages(), request, request.headers["x-api-key"])
