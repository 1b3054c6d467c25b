"""The credentials that devbot knows, and their removal from text."""

import json
from collections.abc import Iterable
from urllib.parse import quote

REDACTED = "[redacted]"

# A shorter value is a placeholder or a common word, and removing it would garble honest text.
_SHORTEST = 8


class Secrets:
    """The known credential values. Adapters add those that they mint or look up."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._spellings: list[str] = []
        self._in_text: list[str] = []
        for value in values:
            self.add(value)

    def add(self, value: str) -> None:
        """Remember a credential, as it is and as JSON and URLs spell it."""
        self._spellings = _with(value, self._spellings)
        self.hide(value)

    def hide(self, value: str) -> None:
        """Keep a value out of text alone. Unlike a credential, it stops no commit or push."""
        self._in_text = _with(value, self._in_text)

    def adopt(self, other: "Secrets") -> None:
        """Keep all that another set knows out of text too."""
        self._in_text = sorted({*self._in_text, *other._in_text}, key=len, reverse=True)

    @property
    def longest(self) -> int:
        """The most bytes that one credential can span."""
        return max(
            (len(spelling.encode(errors="replace")) for spelling in self._spellings), default=0
        )

    def redact(self, text: str) -> str:
        """Replace each known credential in `text`."""
        for spelling in self._in_text:
            text = text.replace(spelling, REDACTED)
        return text

    def redact_bytes(self, data: bytes) -> bytes:
        """Replace each known credential in `data`, and leave every other byte alone."""
        for spelling in self._spellings:
            data = data.replace(spelling.encode(errors="replace"), REDACTED.encode())
        return data


def _with(value: str, known: list[str]) -> list[str]:
    # Output is redacted line by line, so a key is known by its lines, less the PEM armour.
    lines = [line.strip() for line in value.splitlines() if not line.startswith("-----")]
    spellings = {
        spelling
        for line in lines
        if len(line) >= _SHORTEST
        for spelling in (line, json.dumps(line)[1:-1], quote(line.encode(errors="replace"), ""))
    }
    return sorted({*known, *spellings}, key=len, reverse=True)
