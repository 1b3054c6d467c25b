"""What watching pull requests costs, and how soon a webhook is acted on.

`python -m benchmarks.following` runs the real worker against fake GitHubs, with a scripted agent.
"""

import hmac
import json
import re
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.figures import Figure, report, until
from benchmarks.scene import Scene, scene

_SECRET = "a-dummy-webhook-secret"
_REPOSITORIES, _PULL_REQUESTS, _POLLS, _WEBHOOKS = 10, 200, 10, 20


def following() -> Iterator[Figure]:
    """Open 200 pull requests in 10 repositories, watch them, and then review some."""
    with ExitStack() as stack:
        set_up = stack.enter_context(scene(_REPOSITORIES))
        fake = import_module("tests.fakes.github").FakeGitHub
        forges = {
            name: stack.enter_context(fake(set_up.folder / f"{name}.git", f"acme/{name}"))
            for name in set_up.names
        }
        set_up.repos = [
            {"name": name, "remote": forge.clone_url, "env": forge.env}
            for name, forge in forges.items()
        ]
        set_up.env |= {"DEVBOT_WEBHOOK_SECRET": _SECRET}
        set_up.write_workspace(tracker="markdown", task_query="status=todo", poll_interval=2)
        set_up.add_tickets(_PULL_REQUESTS)
        with set_up.worker("--listen", "0"):
            until(lambda: set_up.count("delivered") == _PULL_REQUESTS)
            yield _quiet(set_up, list(forges.values()))
            set_up.write_workspace(tracker="markdown", task_query="status=todo", poll_interval=3600)
            time.sleep(5)
            yield _woken(set_up, list(forges.values()))


def _quiet(set_up: Scene, forges: list[Any]) -> Figure:
    def counts() -> tuple[int, int]:
        return set_up.log.count("poll.done of=repo:"), sum(len(it.api_requests) for it in forges)

    for _ in range(2):  # The first stretch lets each new pull request be read once.
        looks, requests = counts()
        until(lambda: counts()[0] >= looks + _POLLS * _REPOSITORIES, 0.1)  # noqa: B023
    polls, requests = (counts()[0] - looks) / _REPOSITORIES, counts()[1] - requests
    return Figure("Requests a poll", requests / polls, 30, f"{requests} in {polls:g} polls")


def _woken(set_up: Scene, forges: list[Any]) -> Figure:
    url, seconds = re.findall(r"webhook\.listening url=(\S+)", set_up.log)[0], []
    for number in range(_WEBHOOKS):
        forge = forges[number % len(forges)]
        pull = forge.pulls[number // len(forges)]
        forge.comment(pull, "@devbot do more")
        payload = {"repository": {"full_name": forge.repository}, "pull_request": {"id": 1}}
        body, stamp = json.dumps(payload).encode(), set_up.folder / "follow-up"
        headers = {"X-Hub-Signature-256": hmac.digest(_SECRET.encode(), body, "sha256").hex()}
        stamp.unlink(missing_ok=True)

        sent = time.time()
        build_opener(ProxyHandler({})).open(Request(url, body, headers), timeout=60).close()
        until(stamp.exists, 0.05)
        seconds.append(stamp.stat().st_mtime - sent)
        until(lambda: set_up.count("delivered") == _PULL_REQUESTS + number + 1)  # noqa: B023
    working = f"the median of {len(seconds)}, from {min(seconds):.2f} s to {max(seconds):.2f} s"
    return Figure("Seconds from a webhook to the agent", statistics.median(seconds), 2, working)


if __name__ == "__main__":
    sys.exit(report([following], sys.argv[1:]))
