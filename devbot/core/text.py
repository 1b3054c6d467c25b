"""Small operations on text that came from outside."""

import re
from collections.abc import Iterable

_ESCAPES = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # colours and cursor movement
    r"|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles and links
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f]"
)


def plain(text: str) -> str:
    """Drop terminal escapes and control characters, and replace what UTF-8 cannot hold."""
    return _ESCAPES.sub("", text).encode(errors="replace").decode()


def one_line(text: str, limit: int = 200) -> str:
    """Fold `text` into a line of at most `limit` characters."""
    line = " ".join(plain(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def tail(text: str, limit: int) -> str:
    """Keep the end of `text`, and say so if anything is left out."""
    return text if len(text) <= limit else "[earlier output left out]\n" + text[-limit:]


def listed(names: Iterable[str], most: int = 10) -> str:
    """Join names for a message, and count those past the first `most`."""
    every = [one_line(name) for name in names]
    rest = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def counted(count: int, noun: str) -> str:
    """Write a number with its noun: 1 call, 2 calls."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    """Write a length of time briefly."""
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"


def slug(text: str) -> str:
    """Make a name that is safe in a path and in a git ref. Letters of any script stay."""
    return re.sub(r"[\W_]+", "-", text).strip("-")[:48].strip("-")
