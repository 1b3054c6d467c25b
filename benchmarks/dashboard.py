"""The dashboard at 100,000 runs against 1,000: `python -m benchmarks.dashboard [MANY]`.

Two real `devbot dashboard` processes serve SQLite stores. Each page is asked of one and then the
other, over and over, so that whatever else the machine is doing weighs on both alike.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from benchmarks.past import fill
from devbot.store.store import Store
from devbot.store.summaries import Summaries

_FEW, _MANY = 1000, 100_000
_ROUNDS = 41
_TARGET = 3
_PAGES = {
    "The list": "/runs",
    "The list, halfway back": "/runs?before={middle}",
    "The list, filtered": "/runs?state=delivered&repo=billing",
    "A search for common words": "/runs?q=fix+in",
    "A search for one ticket": "/runs?q={key}",
    "A search that finds nothing": "/runs?q=billing+storefront",
    "A run": "/runs/{run}",
    "Insights, 30 days": "/insights",
    "Insights, 52 weeks": "/insights?period=52w",
    "Insights, one repository": "/insights?period=13w&repo=billing",
}


@contextmanager
def _dashboard(count: int) -> Iterator[tuple[HTTPConnection, dict[str, object]]]:
    with tempfile.TemporaryDirectory(prefix="devbot-bench-") as folder:
        with Store(Path(folder, "devbot.db")) as store:
            fill(store, count)
            began, summaries = time.monotonic(), Summaries(store.database)
            while not summaries.catch_up(200):
                pass
            print(f"{count:,} runs were indexed in {time.monotonic() - began:.1f} s.", flush=True)
            run = store.run_ids()[count // 2]
            names = {"run": run, "key": summaries.among([run])[run].task, "middle": count // 2}

        argv = [sys.executable, "-P", "-m", "devbot", "dashboard", "--port=0"]
        env = {"PATH": os.environ["PATH"], "HOME": folder, "DEVBOT_HOME": folder}
        with subprocess.Popen(argv, cwd=folder, env=env, stderr=subprocess.PIPE, text=True) as page:
            try:
                assert page.stderr
                port = re.search(r"127\.0\.0\.1:(\d+)", said := page.stderr.readline())
                assert port, said
                yield HTTPConnection("127.0.0.1", int(port[1])), names
            finally:
                page.terminate()


def _seconds(connection: HTTPConnection, path: str) -> float:
    began = time.perf_counter()
    connection.request("GET", path)
    reply = connection.getresponse()
    reply.read()
    assert reply.status == 200, (path, reply.status)
    return time.perf_counter() - began


def main(many: int = _MANY) -> int:
    """Print each page's ratio, and fail if one is over the target."""
    ratios = []
    with ExitStack() as stack:
        sides = [stack.enter_context(_dashboard(count)) for count in (_FEW, many)]
        for name, path in _PAGES.items():
            pairs = [
                [_seconds(connection, path.format(**names)) for connection, names in sides]
                for _ in range(_ROUNDS)
            ]
            ratios.append(median(slow / quick for quick, slow in pairs))
            small, large = (median(side) * 1000 for side in zip(*pairs, strict=True))
            print(f"{name:<30}{ratios[-1]:5.2f}  ({large:.1f} ms against {small:.1f} ms)")
    print(f"The target is {_TARGET} or less.")
    return int(max(ratios) > _TARGET)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
