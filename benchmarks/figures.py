"""Measurements, and how they are printed beside their targets."""

import os
import platform
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple


class Figure(NamedTuple):
    """One measurement, and the most that it may be, if there is a target."""

    name: str
    value: float
    target: float | None
    working: str


def until(condition: Callable[[], object], pause: float = 1) -> None:
    """Wait for something to come about."""
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("The worker did not get there.")
        time.sleep(pause)


def report(benchmarks: Sequence[Callable[[], Iterator[Figure]]], names: Sequence[str]) -> int:
    """Print the figures of those that are named, or of all. Return 1 if any misses its target."""
    by_name = {each.__name__: each for each in benchmarks}
    print(f"{os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}")
    has_missed = False
    for name in names or by_name:
        for figure in by_name[name]():
            verdict = "no target"
            if figure.target is not None:
                is_met = figure.value <= figure.target
                has_missed |= not is_met
                verdict = f"{'within' if is_met else 'MISSES'} {figure.target:g}"
            print(
                f"{figure.name:<40}{figure.value:>8.2f}  {verdict:<12} {figure.working}", flush=True
            )
    return int(has_missed)
