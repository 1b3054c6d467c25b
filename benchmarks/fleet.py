"""The worker's overhead, its scaling and its idle cost: `python -m benchmarks.fleet [NAME...]`.

Each runs the real `devbot worker` on SQLite, with real git, local remotes and a scripted agent.
"""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from benchmarks.figures import Figure, report, until
from benchmarks.scene import Meter, scene

_MIB = 1024 * 1024


def overhead() -> Iterator[Figure]:
    """Deliver 200 tickets in 20 repositories with 20 slots, against the agent's time alone."""
    with scene(repositories=20, slots=20, agent_seconds=10) as set_up:
        began = time.monotonic()
        with ThreadPoolExecutor(20) as slots:
            list(slots.map(lambda _: set_up.call_agent(), range(200)))
        alone = time.monotonic() - began
        run = set_up.deliver(200)
    working = f"{run.seconds:.1f} s against {alone:.1f} s; {run.cpu / 200:.2f} s of CPU a ticket"
    yield Figure("Time, against the agent alone", run.seconds / alone, 1.25, working)


def scaling() -> Iterator[Figure]:
    """Deliver 2,000 tickets with an instant agent, against 200."""
    runs = []
    for count in (200, 2000):
        with scene(repositories=20, slots=4) as set_up:
            runs.append(set_up.deliver(count))
    few, many = runs[0].seconds / 200, runs[1].seconds / 2000
    yield Figure("Time a ticket, 2,000 against 200", many / few, 1.2, f"{many:.3f} s, {few:.3f} s")
    few, many = (run.worker_bytes / _MIB for run in runs)
    working = f"peaks of {many:.0f} MiB and {few:.0f} MiB"
    yield Figure("The worker's memory, 2,000 against 200", many / few, 1.2, working)


def idle() -> Iterator[Figure]:
    """Watch 50 repositories, with tickets that wait for answers, through a fake Jira."""
    with (
        import_module("tests.fakes.jira").FakeJiraCloud() as jira,
        scene(repositories=50) as set_up,
    ):
        issues = [jira.add_issue(f"R{number}-1", labels=("devbot",)) for number in range(50)]
        set_up.env |= jira.env
        set_up.ask_questions()
        set_up.write_workspace(tracker="jira", task_query="labels = devbot", poll_interval=20)
        with set_up.worker() as worker:
            until(lambda: set_up.count("waiting") == 50)
            for issue in issues[:25]:
                issue.labels = ()  # These must be looked up by key.
            until(lambda: not worker.children())

            seen, polls, meter = len(jira.exchanges), set_up.log.count(" poll.done "), Meter(worker)
            meter.watch(lambda: meter.seconds > 100, whole_tree=True)
            paths = [each.request.path for each in jira.exchanges[seen:]]
            polls = set_up.log.count(" poll.done ") - polls

    yield Figure("Idle CPU, in % of a core", 100 * meter.cpu / meter.seconds, 3, "over 100 s")
    yield Figure("Idle memory, in MiB", meter.tree_bytes / _MIB, 150, "all its processes")
    searches = sum(not path.endswith("/myself") for path in paths)
    working = f"{len(paths)} requests in {polls} polls, with the sign-ins"
    yield Figure("Searches a poll", searches / polls, 2, working)


if __name__ == "__main__":
    sys.exit(report([overhead, scaling, idle], sys.argv[1:]))
