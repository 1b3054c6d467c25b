import signal

import pytest

from tests.fleet.scene import until
from tests.forking import wait_for


class Stall:
    """Shell code at which an agent's call hangs, and what to do to devbot once it is there."""

    def __init__(self, project):
        self._project, self._reached = project, project.folder / "reached"
        self.code = f"echo $$ >> {self._reached}; sleep 600"
        # For what stands in for devbot's own git, which no later process ends.
        self.while_devbot_lives = (
            f"echo $$ >> {self._reached}; while kill -0 $PPID; do sleep 0.1; done"
        )

    def strike(self, when=lambda: True, number=signal.SIGKILL, command=("TASK-1", "--create-pr")):
        started = self._project.start(*command)
        wait_for(self._reached)
        until(when)
        started.kill(number)
        return started.wait()

    @property
    def pids(self):
        return [int(each) for each in self._reached.read_text().split()]


@pytest.fixture
def stall(project):
    return Stall(project)
