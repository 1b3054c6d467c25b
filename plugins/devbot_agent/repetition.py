"""Noticing that the model is going round in circles."""

import re
from collections import Counter, deque
from hashlib import sha256

from devbot_agent.tools.overflow import NAME

WARN_AT, STOP_AT = 3, 6

_REMEMBERED = 40
# These differ from one run of a command to the next, and mean no progress.
_NOISE = re.compile(rf"\d+(\.\d+)? ?m?s\b|\d\d:\d\d:\d\d|0x[0-9a-f]+|{NAME.pattern}")


class Repetition:
    """Counts the calls that have brought nothing new, alone or in a cycle."""

    def __init__(self) -> None:
        self._recent: deque[bytes] = deque(maxlen=_REMEMBERED)
        self._repeats: Counter[bytes] = Counter()

    def times(self, call: str, result: str) -> int:
        """Say how often this call has had this result, with nothing new in between."""
        mark = sha256(f"{call}\0{_NOISE.sub('', result)}".encode(errors="replace")).digest()
        if mark in self._recent:
            self._repeats[mark] += 1
        else:
            self._recent.append(mark)
            self._repeats.clear()
        return self._repeats[mark] + 1
