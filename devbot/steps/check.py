"""The `check` step."""

from dataclasses import dataclass
from itertools import islice
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue

from devbot.api import Context, Continue, Fail, Gate, StepResult, Warn
from devbot.config.model import Command
from devbot.core.agent import Exit
from devbot.core.events import StepFinished
from devbot.core.text import listed
from devbot.git.reverting import Difference
from devbot.steps import trials
from devbot.steps.failures import failing_tests, how_it_ended, how_it_failed, shown
from devbot.steps.junit import ExpectedReport, Report, ReportError, check_pattern

_MOST_JOURNALLED_NAMES = 1000


@dataclass(frozen=True)
class _Try:
    ended: Exit
    report: Report | None = None
    problem: str | None = None
    """Why there is no report, where one was expected."""

    @property
    def failures(self) -> dict[str, str]:
        return self.report.failures if self.report else {}

    @property
    def ok(self) -> bool:
        return self.ended.ok and not self.failures

    @property
    def data(self) -> dict[str, JsonValue]:
        if not (report := self.report):
            return {}
        return {"passed": report.passed, "failed": len(report.failures), "skipped": report.skipped}


class Check(Gate):
    """Run a command that must succeed, such as the tests."""

    name = "check"

    command: Command
    """A shell string or an argument list."""
    junit: Annotated[str, AfterValidator(check_pattern)] | None = None
    """The JUnit XML report that the command writes in the worktree. `*` and `**` match several."""
    retries: int = Field(default=0, ge=0, le=10, strict=True)
    """How often to run it again after a failure. A pass is then shown as flaky."""

    def run(self, ctx: Context) -> StepResult:
        """Fail with the failing tests, or else with the command's output."""
        tries: list[_Try] = []
        for _ in range(self.retries + 1):
            with trials.as_it_is(ctx):
                tries.append(self._try(ctx))
            if tries[-1].ok:
                break

        outputs = [each.ended.output for each in tries]
        if len(tries) > 1:
            outputs = [f"## Try {n}\n\n{output}" for n, output in enumerate(outputs, 1)]
        trials.keep_output(ctx, f"Output of {self.about()}", "\n\n".join(outputs))
        return self._passed(tries) if tries[-1].ok else self._failed(ctx, tries)

    def about(self) -> str:
        """Show the command."""
        return shown(self.command)

    def _try(self, ctx: Context) -> _Try:
        """Run the command, and read its report before what it did to the files is undone."""
        expected = ExpectedReport(ctx.working_dir, self.junit) if self.junit else None
        ended = trials.launch(ctx, self.command)
        try:
            return _Try(ended, expected.read(ctx.run.secrets.redact) if expected else None)
        except ReportError as error:
            return _Try(ended, problem=error.cause)

    def _passed(self, tries: list[_Try]) -> StepResult:
        last, data = tries[-1], tries[-1].data | {"tries": len(tries)}
        notes, doubts = [last.report.tally] if last.report else [], []
        if len(tries) > 1:
            names = listed(dict.fromkeys(name for each in tries for name in each.failures))
            notes.insert(0, f"flaky: passed on try {len(tries)}")
            doubts.append(f"{self.id} is flaky: it failed, and then passed on try {len(tries)}.")
            doubts += [f"What failed: {names}."] if names else []
        if last.problem:
            notes.append("no test report")
            doubts.append(f"{self.id} has no results per test: {last.problem}.")
        elif last.report and not last.report.passed:
            doubts.append(f"{self.id} succeeded, but no test passed: {last.report.tally}.")

        note = "; ".join(notes) or None
        return Warn(" ".join(doubts), data, note=note) if doubts else Continue(data, note=note)

    def _failed(self, ctx: Context, tries: list[_Try]) -> Fail:
        last, data = tries[-1], tries[-1].data | {"tries": len(tries)}
        if not last.report or not last.failures:
            why = how_it_failed(self.command, last.ended, self.timeout)
            why += f"\n\nThere are no results per test: {last.problem}." if last.problem else ""
            return Fail(why, data, note=f"failed {len(tries)} times" if len(tries) > 1 else None)

        base = self._base(ctx) if ctx.enable_git else {}
        names = base.get("failures")
        old = [name for name in last.failures if isinstance(names, list) and name in names]
        note = last.report.tally + (f"; {len(old)} failing on the base too" if old else "")
        headline = f"`{self.about()}` {how_it_ended(last.ended, self.timeout)}: {note}."
        if base and names is None:
            headline += " The base gave no report to compare with."
        why = f"{headline}\n\n{failing_tests(last.failures, old)}"
        return Fail(why, data | ({"base": base} if base else {}), note=note)

    def _base(self, ctx: Context) -> dict[str, JsonValue]:
        """Return the base's `commit` and `failures`, from the journal if it has been tried."""
        difference = Difference.of(ctx.run.worktree)
        for finished in ctx.run.history.all(StepFinished):
            match finished.data:
                case {"base": dict(known)} if finished.step == self.id:
                    if known.get("commit") == difference.base:
                        return known

        with trials.without(ctx, difference, difference.changes):
            tried = self._try(ctx)
        names: list[JsonValue] = [*islice(tried.failures, _MOST_JOURNALLED_NAMES)]
        return {"commit": difference.base, "failures": names if tried.report else None}
