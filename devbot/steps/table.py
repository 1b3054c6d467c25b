"""The evidence table, and the same result as a commit status."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

from devbot.api import CommitStatus, Context, DevbotError, OutageError
from devbot.core.errors import LeaseLostError
from devbot.core.events import PullRequestPublished, StatusSet
from devbot.core.evidence import GateRecord, GateResult, evidence_of
from devbot.core.forge import EVIDENCE_STATUS
from devbot.core.markup import inline
from devbot.core.text import counted, duration
from devbot.services.retry import patiently

_MOST_CRITERIA = 30
_WORDS: dict[GateResult, str] = {
    "passed": "✅ passed",
    "warned": "⚠️ warned",
    "failed": "❌ failed, and is set only to warn",
    "waiting": "⏳ waiting",
    "skipped": "➖ skipped",  # noqa: RUF001
    "not run": "➖ not run",  # noqa: RUF001
}


def evidence_table(ctx: Context) -> str:
    """Write each gate's row, the acceptance criteria, and what the run took."""
    gates = evidence_of(ctx.run.history)
    heading = ["| Gate | Result | Commit | Repairs | Judged by |", "|---|---|---|---|---|"]
    parts = ["\n".join([*heading, *map(_row, gates)]), *map(_criteria, gates), _totals(ctx)]
    return "\n\n".join(filter(None, parts))


def result_in_words(gate: GateRecord) -> str:
    """Write a published gate's result as one cell of a table."""
    return _WORDS[gate.result] + (f": {inline(gate.note, 150)}" if gate.note else "")


def publish_status(ctx: Context) -> None:
    """Put the gates' result on the pushed commit, where the token may."""
    run = ctx.run
    if not run.forge or not run.pipeline.gates:
        return
    commit, published = run.worktree.settled, run.history.last(PullRequestPublished)
    status = CommitStatus(
        context=EVIDENCE_STATUS,
        # Nothing is pushed past a blocking gate, and one that only warns must not block a merge.
        state="success",
        description=_tally(evidence_of(run.history)),
        url=published.url if published else None,
    )
    try:
        patiently(partial(run.forge.set_status, commit, status))
    except (OutageError, LeaseLostError):
        raise
    except DevbotError as error:
        run.warn(f"The commit status {EVIDENCE_STATUS} could not be set: {error.cause}")
    else:
        run.record(StatusSet(commit=commit, state=status.state, description=status.description))


def _row(gate: GateRecord) -> str:
    judge = f"a {gate.judge}" if gate.judge else ""
    cells = [inline(gate.step), result_in_words(gate), (gate.commit or "")[:10]]
    return f"| {' | '.join([*cells, str(gate.repairs) if gate.judge else '', judge])} |"


def _criteria(gate: GateRecord) -> str:
    lines = [
        f"- {'✅ met' if each.met else '❌ not met'}: {inline(each.criterion, 300)}"
        + (f" ({inline(each.evidence, 200)})" if each.evidence else "")
        for each in sorted(gate.criteria, key=lambda each: each.met)[:_MOST_CRITERIA]
    ]
    if more := len(gate.criteria) - len(lines):
        lines.append(f"- and {more} more")
    heading = f"Acceptance criteria, as the model of {inline(gate.step)} judged them:"
    return "\n".join([heading, "", *lines]) if lines else ""


def _totals(ctx: Context) -> str:
    history, journal = ctx.run.history, ctx.run.journal
    usage, (entry, digest) = history.usage, journal.store.end_of(journal.run_id)
    figures = [
        f"**Time** {duration(history.seconds_worked(datetime.now(UTC)))}",
        f"**Tokens** {'not reported' if usage.tokens is None else f'{usage.tokens:,}'}",
        f"**Cost** {'not reported' if usage.cost_usd is None else f'${usage.cost_usd:.2f}'}",
    ]
    chain = (
        f"<sub>Run {journal.run_id}, whose journal's entry {entry} has the hash `{digest}`</sub>"
    )
    return f"{' · '.join(figures)}\n\n{chain}"


def _tally(gates: Sequence[GateRecord]) -> str:
    counts = Counter(gate.result for gate in gates)
    words = {"failed": "failed but set only to warn"}
    parts = [f"{counts[each]} {words.get(each, each)}" for each in _WORDS if counts[each]]
    return f"{counted(len(gates), 'gate')}: {', '.join(parts)}"
