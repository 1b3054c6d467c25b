"""What one command costs, with all the processes that it waits for."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Cost(NamedTuple):
    """Seconds on the clock and of CPU, and the peak memory of the largest process."""

    seconds: float
    cpu: float
    mib: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s (CPU {self.cpu:.3f})"


def measure(argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Cost:
    """Run a command, which must succeed."""
    # A child's peak memory starts at its parent's, so the parent is this file, in a small process.
    ended = subprocess.run(
        [sys.executable, "-I", "-S", __file__, *argv], cwd=cwd, env=env, capture_output=True
    )
    if ended.returncode:
        sys.exit(f"{' '.join(argv)} failed:\n{ended.stderr[-3000:].decode(errors='replace')}")
    return Cost(*json.loads(ended.stdout))


def in_turns(rounds: int, *works: Callable[[], Cost]) -> list[Cost]:
    """Do each work once a round, so that all meet the same load, and return each one's medians."""
    by_round = [[work() for work in works] for _ in range(rounds)]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*by_round, strict=True)]


def _main(argv: list[str]) -> int:
    began = time.monotonic()
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1)]
    _, status, used = os.wait4(os.posix_spawnp(argv[0], argv, os.environ, file_actions=quiet), 0)
    mib = used.ru_maxrss / (1024 * 1024 if sys.platform == "darwin" else 1024)
    print(json.dumps(Cost(time.monotonic() - began, used.ru_utime + used.ru_stime, mib)))
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
