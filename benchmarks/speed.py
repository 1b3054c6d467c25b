"""What the command line costs: `python -m benchmarks.speed [NAME...]`.

Each runs the real `devbot`, with real git, a local remote and a scripted agent, in turns with its
baseline. "The floor" is a Python process that only imports five libraries.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import count
from pathlib import Path

from benchmarks.figures import Figure, report
from benchmarks.stopwatch import Cost, in_turns, measure
from devbot.testing import Project

_FLOOR = "import typer, pydantic, git, pluggy, sqlalchemy"
_ONE_COMMAND = '''
import typer

def greet(name: str) -> None:
    """Say hello."""

typer.run(greet)
'''
_AGENT = """\
#!/bin/sh
if [ "$DEVBOT_PURPOSE" = clarity ]; then echo '{"implementable": true}'; exit; fi
eval "$MEANWHILE"
echo done >> "$DEVBOT_TASK_KEY.txt"
echo Done.
"""
_GIBIBYTE = f"yes {'x' * 1023} | head -c {1024**3}"


class Bench:
    """A checkout, and an agent that adds one file to it."""

    def __init__(self, folder: Path, files: int) -> None:
        self.project = project = Project(folder)
        self._keys = (f"BENCH-{number}" for number in count(1))
        names = (f"src/package_{number // 100}/module_{number}.py" for number in range(files))
        project.write({name: f'NAME = "{name}"\n' for name in names})
        project.write({"agent": _AGENT})
        project.git("config", "gc.auto", "0")
        project.git("add", "--all")
        project.git("commit", "--quiet", "--message=Set the scene")
        project.git("gc", "--quiet")
        project.git("push", "--quiet", "origin", "HEAD")
        project.env["DEVBOT_AGENT_COMMAND"] = str(project.checkout / "agent")
        self.deliver()  # The first run makes the store, and Python's bytecode.

    def run(self, *argv: str, **env: str) -> Cost:
        """Measure a command in the checkout."""
        return measure(argv, self.project.checkout, self.project.env | env)

    def floor(self) -> Cost:
        """Measure the floor."""
        return self.run("python", "-c", _FLOOR)

    def deliver(self, tickets: int = 1, *flags: str, **env: str) -> Cost:
        """Measure the delivery of new Markdown tickets. The agent first runs `$MEANWHILE`."""
        files = [str(self.project.add_ticket(next(self._keys))) for _ in range(tickets)]
        return self.run("devbot", *files, *flags, **env)

    def git_processes(self) -> int:
        """Count every git of one delivery, those that git starts included."""
        traces = Path(tempfile.mkdtemp(dir=self.project.folder))
        self.deliver(GIT_TRACE2=str(traces))
        return len(list(traces.iterdir()))


@contextmanager
def _bench(files: int = 50) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="devbot-bench-") as folder:
        yield Bench(Path(folder), files)


def usage() -> Iterator[Figure]:
    """Print `--help`, against a typer program with one command."""
    with _bench() as bench:
        ours, plain = in_turns(
            15,
            lambda: bench.run("devbot", "--help"),
            lambda: bench.run("python", "-c", _ONE_COMMAND, "--help"),
        )
    yield Figure("--help, against typer", ours.seconds / plain.seconds, 1.5, f"{ours}, {plain}")


def ticket() -> Iterator[Figure]:
    """Deliver one ticket to a local branch, with an instant agent."""
    with _bench() as bench:
        ours, floor = in_turns(15, bench.deliver, bench.floor)
        gits = bench.git_processes()
    yield Figure("One ticket, in floors", ours.seconds / floor.seconds, 1.5, f"{ours}, {floor}")
    yield Figure("One ticket, in MiB", ours.mib, 100, f"the floor has {floor.mib:.0f}")
    yield Figure("One ticket, in git processes", gits, 30, "")


def confined() -> Iterator[Figure]:
    """Deliver one ticket inside bubblewrap, if it is on PATH. This has no target."""
    if not (bwrap := shutil.which("bwrap")):
        print("bwrap is not on PATH, so a confined ticket is not measured.")
        return
    with _bench() as bench:
        path = f"{bench.project.env['PATH']}:{Path(bwrap).parent}"
        bench.project.env |= {"DEVBOT_SANDBOX": "bwrap", "PATH": path}
        ours, floor = in_turns(9, bench.deliver, bench.floor)
    working = f"{ours}, {floor}; {ours.mib:.0f} MiB"
    yield Figure("One confined ticket, in floors", ours.seconds / floor.seconds, None, working)


def batch() -> Iterator[Figure]:
    """Deliver 21 tickets, against one."""
    with _bench() as bench:
        many, one, floor = in_turns(5, lambda: bench.deliver(21), bench.deliver, bench.floor)
    each = (many.cpu - one.cpu) / 20
    working = f"{each:.3f} s, {floor.cpu:.3f} s"
    yield Figure("A further ticket, in floors of CPU", each / floor.cpu, 0.3, working)


def parallel() -> Iterator[Figure]:
    """Deliver 20 tickets, 10 at once, with an agent that takes 2 s."""
    with _bench() as bench:
        (ours,) = in_turns(3, lambda: bench.deliver(20, "-j", "10", MEANWHILE="sleep 2"))
    yield Figure("20 tickets, against the agent's 4 s", ours.seconds / 4, 2, str(ours))


def large() -> Iterator[Figure]:
    """Deliver one ticket among 50,000 files, against git's own worktree and a small repository."""
    worktree = "git worktree add --quiet --detach ../alone && git worktree remove ../alone"
    with _bench(files=50_000) as big, _bench() as small:
        ours, alone, one = in_turns(
            3, big.deliver, lambda: big.run("sh", "-c", worktree), small.deliver
        )
    ratio, working = (ours.seconds - one.seconds) / alone.seconds, f"{ours} less {one}, {alone}"
    yield Figure("50,000 files, against git worktree", ratio, 1.5, working)


def loud() -> Iterator[Figure]:
    """Deliver one ticket with an agent that prints 1 GiB, against a quiet one."""
    with _bench() as bench:
        ours, quiet = in_turns(1, lambda: bench.deliver(MEANWHILE=_GIBIBYTE), bench.deliver)
    working = f"{ours.mib:.0f} MiB, {quiet.mib:.0f} MiB; it took {ours}"
    yield Figure("1 GiB of output, in more MiB", ours.mib - quiet.mib, 20, working)


def requests() -> Iterator[Figure]:
    """Take a ticket in a fake Jira to a pull request on a fake GitHub."""
    with (
        _bench() as bench,
        import_module("tests.fakes.jira").FakeJiraCloud() as jira,
        import_module("tests.fakes.github").FakeGitHub(bench.project.remote) as github,
    ):
        bench.project.git("remote", "set-url", "origin", github.clone_url)
        bench.run("devbot", jira.add_issue().key, "--create-pr", **jira.env, **github.env)
        if len(github.pulls) != 1:
            sys.exit("No pull request was opened.")
        by_git = len(github.requests(path="*.git/*"))
        to_jira, to_github = len(jira.exchanges), len(github.exchanges) - by_git
    working = f"{to_jira} to Jira, {to_github} to GitHub's API, {by_git} by git"
    yield Figure("Jira to GitHub, in requests", to_jira + to_github + by_git, 20, working)


if __name__ == "__main__":
    benchmarks = [usage, ticket, confined, batch, parallel, large, loud, requests]
    sys.exit(report(benchmarks, sys.argv[1:]))
