"""Printing past runs, for `devbot runs`."""

from datetime import datetime
from pathlib import Path

from rich.text import Text

from devbot.cli.narration import narrate
from devbot.cli.outcomes import STATUS_STYLES, show_outcome, spending
from devbot.cli.past import PastRuns
from devbot.cli.terminal import Terminal, styled
from devbot.core.events import AgentCallFinished, AgentCallStarted
from devbot.core.history import History
from devbot.core.outcome import Outcome
from devbot.core.text import duration, one_line, plain
from devbot.core.value import Value
from devbot.delivery.cancelling import cancel
from devbot.delivery.holding import is_running
from devbot.store.store import Store

_PIPELINES = {
    "repository-file": "from the repository's pipeline_file in the workspace",
    "settings": "from .devbot/settings.json",
    "defaults-file": "from the workspace's default pipeline_file",
    "built-in": "built in",
}


class RunRecord(Outcome):
    """A line of `runs list --json` and `runs show --json`."""

    state: str
    """The status, or `running`, or `killed` for a run whose process died."""
    title: str
    repository: str
    repo: str | None
    """Its name in the workspace."""
    started: datetime
    pipeline_layer: str


class Audit(Value):
    """What `runs audit --json` prints."""

    run_id: str
    intact: bool
    faults: tuple[str, ...]


class Records:
    """Shows runs to a person, or as JSON."""

    def __init__(self, env_file: Path | None, *, as_json: bool = False) -> None:
        self._past, self._as_json = PastRuns(env_file), as_json
        self._home, self._terminal = self._past.home, Terminal()

    def list(self, limit: int) -> None:
        """Print the latest runs."""
        records = []
        if self._home.has_store:
            with Store(self._home.database) as store:
                runs = map(store.history, store.run_ids(limit=limit))
                records = [self._record(store, each) for each in runs]
        if self._as_json:
            for record in records:
                self._terminal.json(record)
        elif not records:
            self._terminal.note("There are no runs yet. Start one with: devbot TASK")
        else:
            for line in _lines(records, self._terminal.out.width):
                self._terminal.out.print(line)

    def show(self, name: str) -> None:
        """Print a run's story."""
        with self._past.store(name) as store:
            history = store.history(store.find(name))
            record = self._record(store, history)
        if self._as_json:
            self._terminal.json(record)
            return

        self._terminal.say((record.task, "bold"), f" {record.title}")
        self._terminal.fields(
            [
                ("Repository", record.repository),
                ("Started", f"{record.started.astimezone():%Y-%m-%d %H:%M:%S}"),
                ("Worked", duration(history.seconds_worked(history.events[-1].at))),
                ("Pipeline", _PIPELINES.get(record.pipeline_layer, record.pipeline_layer)),
            ]
        )
        self._terminal.say()
        for count, event in enumerate(history.events, 1):
            if line := narrate(event, History(history.events[:count])):
                self._terminal.say(*line)
        # A run whose process was killed is resumed as an interrupted one is.
        shown = (
            record.model_copy(update={"status": "interrupted"})
            if record.state == "killed"
            else record
        )
        show_outcome(shown, self._home, self._terminal, record.state)

    def logs(self, name: str) -> None:
        """Print each log in the order that they were last written, or the journal."""
        history = self._past.history(name)
        if self._as_json:
            for event in history.events:
                self._terminal.json(event)
            return

        logs = list(self._home.output_dir(history.started.run_id).glob("*.log"))
        self._show_stored_transcripts(history, except_for={log.name for log in logs})
        for log in sorted(logs, key=lambda log: log.stat().st_mtime_ns):
            self._terminal.say((f"==> {log.name} <==", "bold"))
            with log.open(encoding="utf-8", errors="replace") as lines:
                self._terminal.out.file.writelines(
                    plain(line).rstrip("\n") + "\n" for line in lines
                )

    def cancel(self, name: str) -> None:
        """Cancel a run, or a worker's ticket that has none yet."""
        from devbot.fleet.direct import named, record, withdraw

        with self._past.store(name) as store:
            entry = named(store, name)
            if entry and withdraw(store, entry):
                outcome = Outcome(task=entry.key, status="cancelled")
            else:
                history = cancel(self._home, store, (entry and entry.run_id) or store.find(name))
                record(store, history)
                outcome = history.outcome(self._home.output_dir(history.started.run_id))
        if self._as_json:
            self._terminal.json(outcome)
        else:
            show_outcome(outcome, self._home, self._terminal)

    def audit(self, name: str, published: str | None = None) -> int:
        """Check a journal's chain of hashes, and return the exit code."""
        with self._past.store(name) as store:
            run_id = store.find(name)
            faults = store.audit(run_id, published)
        if self._as_json:
            self._terminal.json(Audit(run_id=run_id, intact=not faults, faults=tuple(faults)))
        else:
            verdict = ("is damaged", "red") if faults else ("is intact", "green")
            self._terminal.say(f"The journal of run {run_id} ", verdict, ".")
            for fault in faults:
                self._terminal.say(f"  {fault}")
        return 1 if faults else 0

    def _show_stored_transcripts(self, run: History, except_for: set[str]) -> None:
        """Print the transcripts of the calls that were made on other hosts."""
        name = ""
        with self._past.store(run.started.run_id) as store:
            for event in run.events:
                if isinstance(event, AgentCallStarted):
                    name = event.transcript
                elif (
                    isinstance(event, AgentCallFinished)
                    and event.transcript
                    and name not in except_for
                ):
                    self._terminal.say((f"==> {name} <==", "bold"))
                    self._terminal.say(
                        store.get(event.transcript).decode(errors="replace").rstrip()
                    )

    def _record(self, store: Store, history: History) -> RunRecord:
        started = history.started
        outcome = history.outcome(self._home.output_dir(started.run_id))
        state: str | None = outcome.status
        if state is None:
            runs = store.histories(started.task_id, with_follow_ups=True)
            latest = max(runs, key=lambda run: run.events[-1].at)
            is_held = latest.started == started and is_running(self._home, store, started.task_id)
            state = "running" if is_held else "killed"
        return RunRecord(
            **dict(outcome),
            state=state,
            title=history.fetched.title,
            repository=started.repository,
            repo=started.assignment.repo if started.assignment else None,
            started=started.at,
            pipeline_layer=history.attempt_started.layer,
        )


def _lines(records: list[RunRecord], width: int) -> list[Text]:
    """Lay out a line for each run. A rich table would squeeze the ids along with the titles."""
    headings = ("Run", "Task", "Repo", "Status", "Started", "Agent", "Title")
    rows = [[styled((heading, "dim")) for heading in headings], *map(_cells, records)]
    if not any(each.repo for each in records):
        for row in rows:
            del row[headings.index("Repo")]
    for column in list(zip(*rows, strict=True))[:-1]:
        widest = max(cell.cell_len for cell in column)
        for cell in column:
            cell.align("left", widest)

    lines = [Text("  ").join(row) for row in rows]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return lines


def _cells(run: RunRecord) -> list[Text]:
    cost = run.usage.model_copy(update={"input_tokens": None, "output_tokens": None})
    return [
        styled(run.run_id or ""),
        styled(one_line(run.task, 24)),
        styled(one_line(run.repo or "", 20)),
        styled((run.state, STATUS_STYLES.get(run.state, "red"))),
        styled(f"{run.started.astimezone():%b %d %H:%M}"),
        styled(spending(cost)),
        styled(one_line(run.title)),
    ]
