"""The `guard` step: its options, and what follows from its findings."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Literal

from pydantic import Field, field_validator

from devbot.api import Context, Continue, Fail, Gate, Halt, Skip, StepResult, Wait, Warn
from devbot.config.model import Patterns
from devbot.core.text import listed
from devbot.steps.guard.protection import PROTECTED
from devbot.steps.layout import TESTS

if TYPE_CHECKING:
    from devbot.steps.guard.inspection import Inspection

_MOST_WARNINGS = 10


class Guard(Gate):
    """Look for secrets, weakened tests, protected paths, conflict markers and oversized changes."""

    name = "guard"

    protected_paths: Patterns = PROTECTED
    """A change to these waits for a person's approval. By default `.devbot/` and CI workflows."""
    weakened_tests: Literal["warn", "fail"] = "warn"
    """What a deleted or skipped test, or a removed assertion, does to the gate."""
    tests: Patterns = TESTS
    """Where tests are. Rust files are always read."""
    allow_secrets: tuple[str, ...] = ()
    """The fingerprints of deliberate dummies, as findings give them."""
    max_files: int | None = Field(default=None, ge=1, strict=True)
    """The most files that may change."""
    max_lines: int | None = Field(default=None, ge=1, strict=True)
    """The most lines that may be added and removed."""

    @field_validator("allow_secrets")
    @classmethod
    def _fingerprints(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch("[0-9a-f]{16}", each) for each in given):
            raise ValueError(
                "not a list of fingerprints.\n"
                "Give the 16 hexadecimal digits from each finding, never the value itself."
            )
        return given

    def run(self, ctx: Context) -> StepResult:
        """Fail on what the agent can mend, and only then ask a person."""
        if not ctx.enable_git:
            return Skip("guard skipped: git workflow disabled")
        from devbot.steps.guard.inspection import inspect

        found = inspect(ctx, self)
        ctx.artifacts.add_file(
            key=self.artifact_key,
            path=ctx.run.write(f"{self.id}-report.md", found.report.markdown),
            title="What guard found",
        )
        return self._result(ctx, found)

    def before_push(self, ctx: Context) -> None:
        """Look at the commits again: one can add a secret and the next leave the tree as it was."""
        from devbot.steps.guard.inspection import inspect_history

        inspect_history(ctx, self)

    def about(self) -> str:
        """Say what is looked for."""
        return "Secrets, weakened tests, protected paths, conflict markers and size"

    def _result(self, ctx: Context, found: Inspection) -> StepResult:
        report, only_warns = found.report, self.on_fail == "warn"
        is_rejected = found.decision is not None and not found.decision.approved
        failing = ["secret", "conflict-marker", "size"]
        failing += ["weakened-test"] * (self.weakened_tests == "fail")
        failing += ["protected-path"] * is_rejected
        verdict = report.verdict(*failing)

        if is_rejected and only_warns:
            return Halt(f"'{self.id}' failed.\n\n{verdict.markdown}", report.data)
        if found.beyond_repair and not only_warns:
            return Halt(found.beyond_repair, report.data)
        # A failure that only warns lets the run go on, so it cannot put the question off.
        if found.question and (only_warns or not verdict.items):
            return Wait(found.question, approval=found.subject)

        weakened = report.of("weakened-test") if self.weakened_tests == "warn" else []
        doubts = [f"{self.id}: {each.file}: {each.issue}" for each in weakened[:_MOST_WARNINGS]]
        if weakened and (more := report.counts["weakened-test"] - len(doubts)):
            doubts.append(f"{self.id}: {more:,} more tests are weakened. See its report.")
        if report.unread:
            doubts.append(f"{self.id}: too large to be read: {listed(report.unread)}.")
        if report.purge:
            doubts.append(report.purge)
        for doubt in doubts if verdict.items else doubts[:-1]:
            ctx.warn(doubt)

        if verdict.items:
            return Fail(verdict, report.data, note=report.note)
        if doubts:
            return Warn(doubts[-1], report.data, note=report.note)
        return Continue(report.data, note=report.note)
