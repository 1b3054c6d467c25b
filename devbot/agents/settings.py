"""Laying devbot's settings for a call over the user's own, in an agent program's format."""

import json
import re
from collections.abc import Mapping
from typing import Any

from devbot.core.errors import ConfigError

_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])")


def parse_jsonc(text: str, source: str) -> dict[str, Any]:
    """Read a JSON object that may have comments and trailing commas. No text is an empty one."""
    # The line breaks stay, so that an error names the right line.
    text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    try:
        settings = json.loads(_LAST_COMMA.sub(r"\1", text) if text.strip() else "{}")
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{source} is not valid JSON: {error}.", "Correct it.") from None
    if not isinstance(settings, dict):
        raise ConfigError(f"{source} is not a JSON object.", "Correct it.")
    return settings


def overlaid(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Merge objects at every depth. Of any other two values, the one in `over` wins."""
    merged = dict(under)
    for key, value in over.items():
        both = isinstance(value, Mapping) and isinstance(under.get(key), Mapping)
        merged[key] = overlaid(under[key], value) if both else value
    return merged
