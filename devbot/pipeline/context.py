"""What a step sees of its run."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path

from devbot.config.model import argv_of
from devbot.config.settings import Settings
from devbot.core import limits, verdict
from devbot.core.agent import Exit
from devbot.core.events import Decided, StepFinished
from devbot.core.outcome import StepRecord
from devbot.core.tracker import Task, Tracker
from devbot.core.verdict import Finding, Priority, Verdict
from devbot.core.work import Change
from devbot.pipeline.agenda import open_loopback
from devbot.pipeline.artifacts import Artifacts
from devbot.pipeline.budget import check_time, seconds_left
from devbot.pipeline.calls import AgentCalls
from devbot.pipeline.run import Run
from devbot.pipeline.step import Gate, Step
from devbot.process.launcher import Launch


class Context:
    """The run, for one execution of a step. `run`, `step` and `calls` are for built-in steps."""

    def __init__(self, run: Run, step: Step, main: "Context | None" = None) -> None:
        self.run = run
        self.step = step
        self.calls = AgentCalls(run, step, _calls_of(main))

        self.task: Task = run.task
        """The ticket: `key`, `title`, `description`, `labels`, `comments` and more."""
        self.task_content: str = run.task_content
        """The ticket as the agent got it, in Markdown."""
        self.task_file: Path = run.output_dir / "task.md"
        """The file that holds `task_content`."""
        self.tracker: Tracker = run.ticket.tracker
        """The ticket's tracker. A step that writes to it should heed `tracker_writes`."""
        self.settings: Settings = run.settings
        """The frozen settings."""
        self.env: Mapping[str, str] = run.env
        """devbot's environment with its env files, credentials included."""
        self.working_dir: Path = run.workdir.path
        """The worktree."""
        self.output_dir: Path = run.output_dir
        """The run's files."""
        self.artifacts: Artifacts = Artifacts(run, step.id)
        """Keeps and reads evidence."""

        origin = run.history.started.origin
        self.pr_target_branch: str | None = origin.base if origin else None
        """The base, or None with `--no-git`."""
        self.enable_git: bool = run.options.enable_git
        """False with `--no-git`."""
        self.create_pr: bool = run.options.create_pr
        """`--create-pr`."""
        self.tracker_writes: bool = run.options.tracker_writes
        """False with `--no-tracker-writes`."""
        self.auto_review: bool = run.options.auto_review
        """`--auto-review`."""
        self.auto_review_iterations: int = run.options.auto_review_iterations
        """`--auto-review-iterations`."""
        self.max_turns: int | None = run.options.max_turns
        """`--max-turns`."""

        self.loopback = open_loopback(run.history.attempt)
        self.loopback_reason: str | None = self.loopback.reason if self.loopback else None
        """Why steps are running again."""
        self.loopback_feedback: Verdict | None = self.loopback.feedback if self.loopback else None
        """The findings that sent them back."""

    @property
    def committed(self) -> bool:
        """Whether `commit` has run since `implement` last did."""
        milestones = [self.run.pipeline.id_of(name) for name in ("implement", "commit")]
        passed = [
            each.step
            for each in self.run.history.attempt.all(StepFinished)
            if each.step in milestones and each.result == "continue"
        ]
        return passed[-1:] == milestones[-1:]

    @property
    def implementation_summary(self) -> str:
        """What the agent said of its work."""
        return self.run.history.summary

    @property
    def results(self) -> list[StepRecord]:
        """A record, with `step` and `result`, for each execution so far."""
        return self.run.history.results

    @property
    def warnings(self) -> list[str]:
        """The warnings so far."""
        return self.run.history.warnings

    def warn(self, text: str) -> None:
        """Tell the reviewer something, whatever the step returns."""
        self.run.warn(text, self.step.id)

    def decision_on(self, subject: str) -> Decided | None:
        """Return a person's last word on `Wait(approval=subject)`: `approved`, `by`, `comment`.

        An approval outlasts a retry. A rejection does not, so that the person is asked again.
        """
        history = self.run.history
        last = next((e for e in reversed(history.all(Decided)) if e.subject == subject), None)
        return last if last and (last.approved or last in history.attempt.events) else None

    def run_agent(self, prompt: str, read_only: bool = False) -> str:
        """Call the agent and return its answer. After a crash, a finished call is replayed."""
        return self.calls.call("custom", prompt, read_only=read_only)

    def run_command(
        self, command: str | Sequence[str | PathLike[str]], env: Mapping[str, str] | None = None
    ) -> Exit:
        """Run a shell string or an argument list in the worktree, with no credentials.

        `env` adds variables. In a gate, the files that it makes stay out of commits, and its edits
        are undone.
        """
        argv = argv_of(command)
        log = self.output_dir / f"{self.step.id}.log"
        timeout = min(self.step.timeout or limits.COMMAND_SECONDS, seconds_left(self.run))
        launch = Launch(argv, self.working_dir, log, timeout, env=env or {})
        observing = self.run.workdir.observing(self.warn, f"'{self.step.id}'")
        with observing if isinstance(self.step, Gate) else nullcontext():
            ended = self.run.launcher.run(launch)
        if ended.timed_out:
            check_time(self.run)
        return ended

    def get_diff(self) -> str:
        """Return the work's diff against the merge base, committed or not."""
        return self.run.workdir.diff()

    def diff_for_prompt(self) -> str:
        """Return the diff marked as material, or for one over 200 KiB, where to read all of it."""
        diff, file = self.get_diff(), None
        if len(diff.encode()) > limits.INLINE_DIFF_BYTES:
            file = self.run.write(f"inputs/{self.step.id}.diff", diff)
        return self.run.pipeline.prompts.document("diff", diff=diff, file=file).strip()

    def changes(self) -> list[Change]:
        """Return each changed file's `path` and `status`: added, modified, deleted or renamed."""
        return self.run.workdir.changes()

    def parse_review_feedback(self, text: str) -> Verdict:
        """Read the verdict in an agent's answer. Raises `NoVerdictError`."""
        return Verdict.parse(text)

    def filter_by_priority(self, items: Iterable[Finding], minimum: Priority) -> list[Finding]:
        """Keep the findings at or above `minimum`."""
        return verdict.filter_by_priority(items, minimum)


def _calls_of(context: Context | None) -> AgentCalls | None:
    return context.calls if context else None
