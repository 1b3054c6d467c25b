"""Progress on stderr: a line for each step, and on a terminal a live one for each task."""

import time
from collections.abc import Callable
from typing import Self

from rich.console import Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from devbot.cli.narration import narrate, step_label
from devbot.cli.outcomes import STATUS_STYLES
from devbot.cli.terminal import Part, Terminal, styled
from devbot.core import events
from devbot.core.history import History
from devbot.core.outcome import Outcome
from devbot.core.text import duration, one_line
from devbot.delivery.decision import Decision


class TaskProgress:
    """One task's watcher."""

    def __init__(self, label: str, say: Callable[[str, list[Part]], None], detail: str) -> None:
        self.label = label
        self.step: str | None = None
        self.doing = ""
        self.since = time.monotonic()
        self._say, self._detail = say, detail
        self._events: list[events.Event] = []

    def decided(self, task_key: str, decision: Decision) -> None:
        """Say why an earlier run is or is not gone on with."""
        self.label = task_key
        if decision.action != "leave":
            self._begin("preparing")
        if not decision.is_first:
            self._say(self.label, [(decision.reason, "dim")])

    def event(self, event: events.Event) -> None:
        """Print the event's line, and note what the task is at."""
        self._events.append(event)
        if line := narrate(event, History(self._events)):
            self._say(self.label, line)
        match event:
            case events.SetupStarted() if self.step == "preparing":
                self._begin("setup")
            case events.StepStarted():
                self._begin(step_label(event.step))
            case events.AgentCallStarted():
                lane = f" ({event.branch})" if event.branch else ""
                self.doing = f"{event.agent}: {event.purpose}{lane}"
                if self._detail != "live":
                    self._say(self.label, [(f"  asking {self.doing}", "dim")])
            case events.AgentCallFinished():
                self.doing = ""
            case events.RunFinished():
                self._begin("reporting")

    def activity(self, text: str) -> None:
        """Note what the agent is doing."""
        self.doing = text
        if self._detail == "verbose":
            self._say(self.label, [(f"    {text}", "dim")])

    def ended(self, outcome: Outcome) -> None:
        """Take the task off the live lines."""
        self.step = None
        status = outcome.status or "not run"
        self._say(self.label, [(status, STATUS_STYLES.get(status, "red"))])

    def _begin(self, step: str) -> None:
        self.step, self.doing, self.since = step, "", time.monotonic()


class Progress:
    """All the tasks of one command."""

    def __init__(self, terminal: Terminal, *, is_batch: bool, verbose: bool, quiet: bool) -> None:
        self._terminal, self._is_batch, self._quiet = terminal, is_batch, quiet
        self._tasks: list[TaskProgress] = []
        self._spinner = Spinner("dots", style="cyan")
        self._live = None
        if terminal.err.is_interactive and not quiet:
            # A batch forks, which a drawing thread would make unsafe, so it calls `refresh`.
            self._live = Live(
                console=terminal.err,
                get_renderable=self._lines,
                auto_refresh=not is_batch,
                refresh_per_second=8,
                transient=True,
                redirect_stdout=not is_batch,
                redirect_stderr=not is_batch,
            )
        self._detail = "verbose" if verbose else "live" if self._live else "plain"

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def watch(self, reference: str) -> TaskProgress:
        """Return a watcher for one more task."""
        self._tasks.append(TaskProgress(reference, self._say, self._detail))
        return self._tasks[-1]

    def refresh(self) -> None:
        """Draw the live lines."""
        if self._live:
            self._live.refresh()

    def _say(self, label: str, parts: list[Part]) -> None:
        if not self._quiet:
            self._terminal.note(self._prefix(label), *parts)

    def _prefix(self, label: str) -> Part:
        return (f"{one_line(label, 40)}  ", "bold") if self._is_batch else ""

    def _lines(self) -> Group:
        now, lines = time.monotonic(), []
        frame = self._spinner.render(now)
        for task in self._tasks:
            if task.step:
                took = (f"{duration(now - task.since):>8}", "dim")
                rest = styled(f" {task.step:<14}", took, (f"  {task.doing}", "dim"))
                assert isinstance(frame, Text)
                line = styled(self._prefix(task.label)) + frame + rest
                line.truncate(self._terminal.err.width - 1, overflow="ellipsis")
                lines.append(line)
        return Group(*lines)
