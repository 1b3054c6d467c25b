"""The `verify` step."""

import os
import re

from pydantic import PrivateAttr

from devbot.api import Context, Continue, Fail, Gate, Halt, NoVerdictError, Priority, Skip
from devbot.config.files import read_text
from devbot.pipeline.results import StepResult
from devbot.pipeline.step import Site
from devbot.steps.judging import Judge

_LOOKS_LIKE_A_PATH = re.compile(r"[^\s]*/[^\s]*|\.{0,2}/[^\n]*|[^\n]*\.(md|txt|j2|prompt)")


class Verify(Gate):
    """An agent with a fresh context judges the diff against the ticket."""

    name = "verify"

    min_severity: Priority = "high"
    """Findings at or above it fail the gate."""
    agent: str | None = None
    """As `--agent`. By default, the run's."""
    model: str | None = None
    """By default, that agent's."""
    prompt: str | None = None
    """A file of instructions, or the instructions themselves."""

    _judge: Judge = PrivateAttr()

    def prepare(self, site: Site) -> None:
        """Read the prompt, and ask for the agent."""
        instructions = self.prompt
        if self.prompt:
            path = site.configuration.locate(self.prompt)
            # Unlike Path.is_file, this takes a text that is too long to be a file's name.
            if os.path.isfile(path):  # noqa: PTH113
                instructions = read_text(path)
            elif _LOOKS_LIKE_A_PATH.fullmatch(self.prompt):
                tried = site.configuration.unmirrored(str(path))
                site.doubts.append(
                    f"The prompt of '{self.id}' looks like a path, but there is no file {tried}. "
                    "It is used as the instructions themselves."
                )

        site.agents.append((self.agent, self.model))
        is_first = not any(isinstance(step, Verify) for step in site.earlier)
        key, stem = ("verification", "verify") if is_first else (self.id, self.id)
        self._judge = Judge("verify", key, stem, instructions, self.agent, self.model)

    def run(self, ctx: Context) -> StepResult:
        """Fail on findings of `minSeverity` or higher."""
        if not ctx.enable_git:
            return Skip("verify skipped: git workflow disabled")
        try:
            verdict = self._judge.verdict(ctx)
        except NoVerdictError as error:
            return Halt(f"Verification failed twice: {error.cause}")

        data, met = verdict.model_dump(mode="json"), sum(each.met for each in verdict.criteria)
        note = f"{met} of {len(verdict.criteria)} criteria met" if verdict.criteria else None
        if blocking := ctx.filter_by_priority([*verdict.unmet, *verdict.items], self.min_severity):
            failure = verdict.model_copy(update={"approved": False, "items": tuple(blocking)})
            return Fail(failure, data, note=note)
        return Continue(data, note=note)
