"""The soak's faults. They are dealt from shuffled decks, so that a short soak meets each kind."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from importlib import import_module
from queue import SimpleQueue
from random import Random
from typing import Any

WORKER_KILL, TASK_KILL, HANG = "kills of the worker", "kills of a task", "agent hangs"
RATE_LIMIT, DROPPED = "429s", "connections dropped before the request was served"
BAD_GATEWAY, DROPPED_LATE = "502s after a write", "connections dropped after a write"
KINDS = (WORKER_KILL, TASK_KILL, HANG, RATE_LIMIT, BAD_GATEWAY, DROPPED, DROPPED_LATE)

_server = import_module("tests.fakes.server")


class Havoc:
    """Strikes as requests arrive, so that faults keep step with the work on any machine."""

    def __init__(self, seed: int) -> None:
        self.injected: Counter[str] = Counter(dict.fromkeys(KINDS, 0))
        self.kills: SimpleQueue[str] = SimpleQueue()
        """Those that are due."""
        self._lock = threading.Lock()
        self._requests = _deal(
            seed, 500, {RATE_LIMIT: 12, DROPPED: 8, TASK_KILL: 4, WORKER_KILL: 1}
        )
        self._writes = _deal(seed, 20, {BAD_GATEWAY: 2, DROPPED_LATE: 1})
        self.calls = _deal(seed, 16, {HANG: 1})
        """What befalls each agent call."""

    def beset(self, service: Any) -> None:
        """Bring faults on a fake service, its git traffic included."""
        service.before_effect, service.after_effect = self._before, self._after

    def _before(self, request: Any) -> Any:
        with self._lock:
            fault = next(self._requests)
            if fault in (TASK_KILL, WORKER_KILL):
                self.kills.put(fault)
            elif fault:
                self.injected[fault] += 1
        limited = _server.Reply(429, {"message": "Rate limit exceeded"}, {"Retry-After": "1"})
        return {RATE_LIMIT: limited, DROPPED: _server.DROP}.get(fault)

    def _after(self, request: Any) -> Any:
        is_query = any(
            word in request.path for word in ("graphql", "search", "bulk", "upload-pack")
        )
        if is_query or not request.is_write:
            return None
        with self._lock:
            if fault := next(self._writes):
                self.injected[fault] += 1
        bad_gateway = _server.Reply(502, b"<html><h1>502 Bad Gateway</h1></html>")
        return {BAD_GATEWAY: bad_gateway, DROPPED_LATE: _server.DROP}.get(fault)


def _deal(seed: int, size: int, faults: Mapping[str, int]) -> Iterator[str]:
    """Deal for ever from a deck that has these faults, and is otherwise blank."""
    random, deck = Random(f"{seed} {size}"), list(Counter(faults).elements())
    deck += [""] * (size - len(deck))
    while True:
        random.shuffle(deck)
        yield from deck
