"""One look at the work: every kind of finding, gathered."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from devbot.api import Context, Halt
from devbot.config.environment import Home
from devbot.core.events import Decided, StepFinished
from devbot.core.text import listed, one_line
from devbot.pipeline.results import Conclusion
from devbot.steps.guard.branch import Branch
from devbot.steps.guard.detection import Detector
from devbot.steps.guard.exposure import Exposure
from devbot.steps.guard.hygiene import conflict_markers, lines_changed, oversize
from devbot.steps.guard.protection import ProtectedChange
from devbot.steps.guard.purging import purged, recall_secrets
from devbot.steps.guard.report import Report, fit_to_show
from devbot.steps.guard.weakening import weakened_tests


class Options(Protocol):
    """What the step's settings say."""

    id: str
    on_fail: Literal["loopback", "halt", "warn"]
    protected_paths: tuple[str, ...]
    tests: tuple[str, ...]
    allow_secrets: tuple[str, ...]
    max_files: int | None
    max_lines: int | None


@dataclass(frozen=True)
class Inspection:
    """What was found, and what only a person can do about it."""

    report: Report
    subject: str
    decision: Decided | None
    question: str | None
    """For a protected change on which nobody has decided."""
    beyond_repair: str | None
    """For a secret in commits that devbot may not rewrite."""


def inspect(ctx: Context, options: Options) -> Inspection:
    """Look at the work, after rewriting the commits if that is all that a secret still needs."""
    branch, purge = purged(ctx, _detector(ctx, options))
    recall_secrets(ctx, branch)
    edits, blobs = branch.edits, branch.blobs
    # While the files hold a secret, the commits that led to them are not the agent's concern.
    exposed = branch.secrets_in_files or branch.secrets_in_commits
    redact = ctx.run.secrets.redact

    blobs.load(blob for edit in edits for blob in (edit.old, edit.new))
    lines = sum(lines_changed(edit, blobs) for edit in edits)
    protected = ProtectedChange.among(edits, options.protected_paths)
    decision = ctx.decision_on(protected.subject)
    findings = [
        *(each.finding for each in exposed),
        *conflict_markers(edits, blobs),
        *oversize(len(edits), "files", options.max_files, "maxFiles"),
        *oversize(lines, "lines", options.max_lines, "maxLines"),
        *protected.findings(decision),
        *weakened_tests(edits, blobs.text, options.tests),
    ]
    report = Report(
        findings=fit_to_show(findings, redact),
        counts=Counter(str(each.category) for each in findings),
        files=len(edits),
        lines=lines,
        commits=len(branch.unpushed.commits),
        unread=[one_line(redact(path)) for path in sorted(branch.search.unread)],
        approved_by=decision.by if decision and decision.approved else None,
        purge=purge,
    )
    question = protected.question(blobs, redact) if protected.edits and not decision else None
    return Inspection(report, protected.subject, decision, question, _beyond_repair(ctx, branch))


def inspect_history(ctx: Context, options: Options) -> None:
    """Hold the commits to a pass that was given for their tree, or halt."""
    results = [
        each for each in ctx.run.history.attempt.all(StepFinished) if each.step == options.id
    ]
    if not results or results[-1].result == "skipped":
        return
    if results[-1].judged != ctx.run.worktree.snapshot().tree:
        return  # The gate is stale, and will run again.
    branch, _ = purged(ctx, _detector(ctx, options))
    recall_secrets(ctx, branch)
    if (found := branch.secrets_in_commits) and options.on_fail != "warn":
        raise Conclusion(Halt(_beyond_repair(ctx, branch) or _holding(ctx, found)))


def _detector(ctx: Context, options: Options) -> Detector:
    cache = ctx.env.get("KF_RULE_CACHE_DIR") or Home.of(ctx.env, Path.cwd()).path / "secret-rules"
    return Detector(Path(cache), options.allow_secrets)


def _beyond_repair(ctx: Context, branch: Branch) -> str | None:
    if found := [each for each in branch.secrets_in_commits if not branch.may_rewrite(each.commit)]:
        return (
            f"{_holding(ctx, found)} devbot does not rewrite what has been on your local branch. "
            "Take it out of those commits and push them yourself, or if it is a dummy, add its "
            "fingerprint to `allowSecrets` and retry."
        )
    return None


def _holding(ctx: Context, found: Sequence[Exposure]) -> str:
    redact = ctx.run.secrets.redact
    places = (redact(f"{each.place} (fingerprint {each.secret.fingerprint})") for each in found)
    return f"A secret is in {listed(places)}, so nothing was pushed."
