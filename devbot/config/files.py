"""Reading configuration files as people save them."""

import json
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

from devbot.core import limits
from devbot.core.errors import ConfigError

# What word processors and web pages put in place of spaces and quotes.
_LOOKALIKE = re.compile("[\xa0\u2000-\u200b\u2018\u2019\u201c-\u201e\u202f\u3000\ufeff]")
_UNUSABLE = re.compile("[\0\ud800-\udfff]")


def read_text(path: Path) -> str:
    """Read UTF-8, with or without a BOM, with any line ending."""
    try:
        # A pipe or a device has no size to ask for.
        with path.open("rb") as file:
            data = file.read(limits.CONFIG_FILE_BYTES + 1)
        if len(data) > limits.CONFIG_FILE_BYTES:
            raise ConfigError(f"{path} is over the limit of 1 MiB.", "Make it smaller.")
        text = re.sub("\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    # UTF-16 with no BOM decodes, to text that is half NULs.
    if "\0" in text:
        raise ConfigError(f"{path} is not UTF-8 text.", "Save it as UTF-8.")
    return text


def read_json(path: Path) -> Any:
    """Read a JSON file within the limits. A key that appears twice is an error."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise ConfigError(f"{path}: the key '{key}' appears twice.", "Keep one of them.")
        return dict(pairs)

    text = read_text(path)
    try:
        value = json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise ConfigError(
            f"{path}:{error.lineno}:{error.colno}: not valid JSON: {error.msg}.",
            lookalike_on(text, error.lineno)
            or "Correct it. JSON takes straight double quotes, and no comments or trailing commas.",
        ) from None
    except ValueError:
        raise too_long(path) from None
    except RecursionError:
        raise too_deep(path) from None
    check_content(value, path)
    return value


def check_content(value: Any, path: Path, depth: int = 0) -> None:
    """Refuse what is nested over the limit, and text that no path or command can hold."""
    if isinstance(value, str) and (found := _UNUSABLE.search(value)):
        raise ConfigError(
            f"{path} has \\u{ord(found[0]):04x}, which is a NUL or half of a character.",
            "Take it out.",
        )
    if isinstance(value, dict | list):
        if depth == limits.CONFIG_DEPTH:
            raise too_deep(path)
        for child in [*value, *value.values()] if isinstance(value, dict) else value:
            check_content(child, path, depth + 1)


def lookalike_on(text: str, line: int) -> str | None:
    """Say how to mend a line that does not parse, if it only looks right."""
    if found := _LOOKALIKE.search("".join(text.split("\n")[line - 1 : line])):
        return f"Line {line} has a {unicodedata.name(found[0])}. Type it again in plain text."
    return None


def too_long(path: Path) -> ConfigError:
    """Return the error for a number of more digits than Python reads."""
    return ConfigError(f"{path} has a number that is too long.", "Correct it.")


def too_deep(path: Path) -> ConfigError:
    """Return the error for a file that is nested over the limit."""
    return ConfigError(f"{path} is nested over {limits.CONFIG_DEPTH} deep.", "Flatten it.")
