"""Finding the JSON in an agent's answer, which may come fenced or among prose."""

import json
import re
from collections import deque
from collections.abc import Iterator
from typing import Any

_OBJECT_START = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder(strict=False)
_MOST_STARTS = 2000
"""Each false start costs a pass over the answer, so only the last are tried."""


def json_objects(answer: str) -> list[dict[str, Any]]:
    """Return the outermost JSON objects in `answer`, in order."""
    return [found for found, _ in _scan(answer)]


def closing_questions(answer: str) -> list[str]:
    """Return the questions that an editing call ends with, if it asks for help."""
    for found, end in _scan(answer):
        if not answer[end:].strip("` \t\r\n"):
            return questions_in(found)
    return []


def questions_in(found: dict[str, Any]) -> list[str]:
    """Read the `questions` list of one object."""
    questions = found.get("questions")
    if not isinstance(questions, list):
        return []
    return [each.strip() for each in questions if isinstance(each, str) and each.strip()]


def _scan(answer: str) -> Iterator[tuple[dict[str, Any], int]]:
    position = 0
    for start in deque(_OBJECT_START.finditer(answer), _MOST_STARTS):
        if start.start() < position:
            continue
        try:
            found, position = _DECODER.raw_decode(answer, start.start())
        except (ValueError, RecursionError):
            continue
        yield found, position
