"""How long a panel takes beside one of its reviewers: `python -m benchmarks.panel`."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, report
from devbot.core.events import StepFinished, StepStarted
from devbot.testing import Project, verdict


def panel() -> Iterator[Figure]:
    """Run five scripted reviewers that take 3 s each, in turn with one that runs by itself."""
    pairs = [_pair() for _ in range(3)]
    five, one = (statistics.median(times) for times in zip(*pairs, strict=True))
    yield Figure(
        "A panel of five, against one reviewer", five / one, 1.3, f"{five:.2f} s, {one:.2f} s"
    )


def _pair() -> tuple[float, float]:
    with tempfile.TemporaryDirectory(prefix="devbot-bench-") as folder:
        project = Project(Path(folder))
        project.pipeline({"use": "panel", "reviewers": 5})
        project.agent.on("review", verdict(), run="sleep 3")
        if (result := project.deliver()).code:
            sys.exit(result.stderr)
        history = project.history()
        [began] = [each.at for each in history.all(StepStarted) if each.step == "panel"]
        [ended] = [each.at for each in history.all(StepFinished) if each.step == "panel"]

        env = project.env | {"DEVBOT_PURPOSE": "review", "DEVBOT_TASK_KEY": "alone"}
        start = time.monotonic()
        subprocess.run(["sh", "-c", project.agent.command], env=env, input=b"", capture_output=True)
        return (ended - began).total_seconds(), time.monotonic() - start


if __name__ == "__main__":
    sys.exit(report([panel], sys.argv[1:]))
