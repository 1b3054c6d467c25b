"""The `prove` step."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, JsonValue

from devbot.api import Context, Continue, Fail, Gate, Skip, StepResult, Warn
from devbot.config.model import Command, Patterns
from devbot.core.agent import Exit
from devbot.core.globs import matcher
from devbot.core.text import listed
from devbot.core.work import Change
from devbot.git.reverting import Difference
from devbot.steps import selection, trials
from devbot.steps.failures import adds_nothing, how_it_ended, how_it_failed, shown
from devbot.steps.layout import NOT_SOURCE, TESTS

Proof = Literal["proven", "not-proven", "no-tests", "failing", "inconclusive"]

_NOT_RUN = (126, 127)
_INLINE_TEST = re.compile(r"^\+\s*(#\[(\w+::)*test\b|>>> |//[/!] ```)", re.MULTILINE)
_MOST_NAMED = 100


class Prove(Gate):
    """Show that the changed tests fail without the rest of the change, and pass with it."""

    name = "prove"

    command: Annotated[Command, AfterValidator(selection.check_placeholder)]
    """A shell string or an argument list. `{tests}` becomes the changed test files."""
    tests: Patterns = Field(default=TESTS, min_length=1)
    """Patterns, as in `.gitignore`, for tests and their data. The default suits most languages."""

    def run(self, ctx: Context) -> StepResult:
        """Pass only if the tests tell the change from the base."""
        if not ctx.enable_git:
            return Skip("prove skipped: git workflow disabled")
        difference = Difference.of(ctx.run.worktree)

        is_test, is_not_source = matcher(self.tests), matcher(NOT_SOURCE)
        rest = [each for each in difference.changes if not is_test(each.path)]
        if all(is_not_source(each.path) for each in rest):
            return Skip("prove skipped: the change has no source")

        files = [
            each.path
            for each in difference.changes
            if is_test(each.path) and each.status != "deleted"
        ]
        if selection.takes_tests(self.command):
            files = selection.runnable(self.command, files, [*filter(is_test, difference.files)])
        if not files:
            return _no_tests(ctx)

        experiment = _Experiment(ctx, self, difference, files)
        result = experiment.conclude(rest)
        trials.keep_output(ctx, f"Output of {self.about()}", "\n\n".join(experiment.outputs))
        return result

    def about(self) -> str:
        """Show the command."""
        return shown(self.command)


@dataclass(frozen=True)
class _Experiment:
    ctx: Context
    step: Prove
    difference: Difference
    files: list[str]
    outputs: list[str] = field(default_factory=list)

    def conclude(self, rest: Collection[Change]) -> StepResult:
        """Run the tests without `rest`, if they fail then the base alone, and last everything."""
        command, timeout = selection.filled(self.step.command, self.files), self.step.timeout
        before = self._run("Without the change", command, rest)
        doubt = None if before.ok else self._doubt(before)
        # Last, so that later steps find the change's build and packages, and not the base's.
        after = self._run("With the change", command, ())

        if not after.ok:
            why = f"The tests fail with the change: {how_it_failed(command, after, timeout)}"
            return Fail(why, self._data("failing"), note="failing: the tests fail with the change")
        if before.ok:
            return Fail(
                f"The tests pass without the change too, so they do not show that it works: "
                f"{listed(self.files)}. Add a test that fails on the old code.",
                self._data("not-proven"),
                note="not-proven: the tests pass without the change too",
            )
        if doubt:
            return Warn(
                f"{self.step.id} is inconclusive: {doubt}. "
                f"There `{shown(command)}` {how_it_ended(before, timeout)}.",
                self._data("inconclusive"),
                note=f"inconclusive: {doubt}",
            )
        return Continue(self._data("proven"), note=f"proven: {self._subject} without the change")

    def _doubt(self, before: Exit) -> str | None:
        """Say why a failure without the change is not the new tests' doing, if it is not."""
        renamed = {each.path: each.old_path for each in self.ctx.changes() if each.old_path}
        old = [renamed.get(path, path) for path in self.files]
        # Given no file, most runners would run the whole suite. Given one that is not there yet,
        # they say so, unless they cannot get even that far.
        old = [path for path in old if path in self.difference.base_files] or self.files
        command = selection.filled(self.step.command, old)
        control = self._run("The base, without the new tests", command, self.difference.changes)

        if not adds_nothing(before, control, selection.arguments([*self.files, *old])):
            return None
        if before.code in _NOT_RUN:
            return "the base cannot run the command"
        return "the base fails the same way without the new tests"

    def _run(self, title: str, command: str | tuple[str, ...], out: Collection[Change]) -> Exit:
        ctx = self.ctx
        # A snapshot that one run recorded would judge the next, and no commit holds it.
        ctx.run.worktree.sweep()
        with trials.without(ctx, self.difference, out) if out else trials.as_it_is(ctx):
            ended = trials.launch(ctx, command)
        how = how_it_ended(ended, self.step.timeout)
        self.outputs.append(f"## {title}: {shown(command)} {how}\n\n{ended.output}")
        return ended

    @property
    def _subject(self) -> str:
        # One exit code does not say which of several files failed.
        count = len(self.files)
        return "1 test file fails" if count == 1 else f"the run of {count} test files fails"

    def _data(self, proof: Proof) -> JsonValue:
        return {"result": proof, "tests": [listed([path]) for path in self.files[:_MOST_NAMED]]}


def _no_tests(ctx: Context) -> Fail:
    why = "The change has source, and adds or changes no test file that the command can run."
    if _INLINE_TEST.search(ctx.get_diff()):
        why += " Tests inside a source file are taken out with it, so they cannot count."
    return Fail(
        f"{why} Add a test, in a test file, that fails on the old code.",
        {"result": "no-tests", "tests": []},
        note="no-tests: source changed, and no test file did",
    )
