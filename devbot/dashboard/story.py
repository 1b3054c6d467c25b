"""All that is told of one run."""

from datetime import UTC, datetime

from devbot.core import events
from devbot.core.errors import NotFoundError
from devbot.core.evidence import GateRecord, evidence_of
from devbot.core.history import History
from devbot.core.value import Value
from devbot.dashboard.actions import Prospects, prospects_of
from devbot.dashboard.exhibits import Exhibit, exhibits_of
from devbot.dashboard.site import Row, Site
from devbot.dashboard.timeline import Attempt, Call, attempts_of, calls_of
from devbot.store.summary import summarise

_OTHER_RUNS = 10


class Story(Value):
    """A run."""

    run: Row
    reason: str | None
    """In full, as Markdown. For a run that ended as `planned`, it is the plan."""
    summary: str
    """What the agent said of its work, as Markdown."""
    ticket_url: str | None
    origin: events.Origin | None
    commit: str | None
    pipeline_layer: str
    sandbox: str | None
    prospects: Prospects
    attempts: list[Attempt]
    evidence: list[GateRecord]
    warnings: list[str]
    artifacts: list[Exhibit]
    other_runs: list[Row]
    """The latest of the same task."""

    @property
    def calls(self) -> list[Call]:
        """Every agent call."""
        return calls_of(self.attempts)

    def call(self, number: int) -> Call:
        """Return one agent call."""
        if not 0 < number <= len(self.calls):
            raise NotFoundError(f"Run {self.run.run_id} has no agent call {number}.")
        return self.calls[number - 1]


def story_of(site: Site, run: History) -> Story:
    """Tell a run from its journal."""
    site.catch_up()
    started, sandbox = run.started, run.last(events.SandboxChosen)
    siblings = site.summaries.of_task(started.task_id, _OTHER_RUNS + 1)
    row, *others = site.rows([summarise(run), *(s for s in siblings if s.run_id != started.run_id)])
    return Story(
        run=row,
        reason=_reason_of(run),
        summary=run.summary,
        ticket_url=run.fetched.url,
        origin=started.origin,
        commit=run.outcome(site.home.output_dir(started.run_id)).commit,
        pipeline_layer=run.attempt_started.layer,
        sandbox=sandbox.sandbox if sandbox else None,
        prospects=prospects_of(site, run, row),
        attempts=attempts_of(run, datetime.now(UTC) if row.state == "running" else None),
        evidence=evidence_of(run),
        warnings=run.warnings,
        artifacts=exhibits_of(run),
        other_runs=others[:_OTHER_RUNS],
    )


def _reason_of(run: History) -> str | None:
    if not run.finished:
        return None
    plan = run.last(events.Planned)
    return plan.text if plan and run.finished.status == "planned" else run.finished.reason
