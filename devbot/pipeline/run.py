"""All that one run works with."""

import gzip
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from zlib import crc32

from devbot.config.configuration import Configuration
from devbot.config.settings import Settings
from devbot.core import limits
from devbot.core.artifact import Uploader
from devbot.core.events import Event, Warned, WorkSaved
from devbot.core.forge import Forge
from devbot.core.history import History
from devbot.core.options import RunOptions
from devbot.core.secrets import Secrets
from devbot.core.text import slug
from devbot.core.tracker import Task
from devbot.core.work import Snapshot, Workdir
from devbot.git.ignored import written_since
from devbot.git.upstream import Upstream
from devbot.git.worktree import Worktree
from devbot.pipeline.definition import Pipeline
from devbot.pipeline.policy import Policy
from devbot.pipeline.roster import Roster
from devbot.pipeline.step import Step
from devbot.pipeline.ticket import Ticket
from devbot.process.launcher import Launcher
from devbot.store.journal import Journal


@dataclass(frozen=True)
class Lane:
    """One of the lines of work that a step has going at once."""

    name: str
    width: int = 1
    """How many run at once."""
    is_apart: bool = False
    """Whether it has a worktree of its own."""

    @property
    def file_name(self) -> str:
        """Its name, fit for a path and still unlike any other's."""
        return f"{slug(self.name)}-{crc32(self.name.encode()):08x}"


@dataclass(frozen=True)
class Run:
    """A run's adapters, wired together by `delivery`. Its state is in the journal and the files."""

    journal: Journal
    options: RunOptions
    configuration: Configuration
    pipeline: Pipeline
    policy: Policy
    ticket: Ticket
    task_content: str
    output_dir: Path
    workdir: Workdir
    launcher: Launcher
    roster: Roster
    env: Mapping[str, str] = field(repr=False)
    set_apart: Callable[["Run", Snapshot], AbstractContextManager["Run"]]
    """Lends a lane a worktree that holds a snapshot."""
    lane: Lane | None = None
    upstream: Upstream | None = None
    forge: Forge | None = None
    forge_name: str | None = None
    uploader: Uploader | None = None
    on_activity: Callable[[str], None] = lambda activity: None
    reconsider: Callable[[], None] = lambda: None
    """Interrupts the run, if a person has taken the ticket back."""

    @property
    def history(self) -> History:
        """All that has happened so far."""
        return self.journal.history

    @property
    def settings(self) -> Settings:
        """The frozen settings."""
        return self.configuration.settings

    @property
    def task(self) -> Task:
        """The ticket, as the agent gets it."""
        return self.ticket.task

    @property
    def secrets(self) -> Secrets:
        """The credentials to keep out of all that is stored or posted."""
        return self.launcher.secrets

    @property
    def worktree(self) -> Worktree:
        """The workdir, for code that runs only with git."""
        assert isinstance(self.workdir, Worktree)
        return self.workdir

    @property
    def inputs_dir(self) -> Path:
        """Files for the agent to read, outside the worktree."""
        return self.output_dir / "inputs"

    def state_dir(self, agent: str) -> Path:
        """Make and return the folder in which an agent keeps what it will."""
        name = (slug(agent) or "agent") + (f"-{self.lane.file_name}" if self.lane else "")
        folder = self.output_dir / "agent-state" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def unmet_by(self, step: Step) -> str | None:
        """Say why a step's `when` does not hold for the work as it is now, if it does not."""
        return step.when.unmet(self.task, self.history, self.workdir.changes) if step.when else None

    def record(self, *events: Event) -> None:
        """Append events to the journal."""
        self.journal.record(*events)

    def warn(self, text: str, step: str | None = None, *, lasting: bool = False) -> None:
        """Tell the reviewer something, once. If it is `lasting`, a retry does not take it back."""
        with self.journal.lock:  # Lanes often have the same thing to say.
            if self.secrets.redact(text) not in self.history.warnings:
                self.record(Warned(text=text, step=step, lasting=lasting))

    def write(self, name: str, text: str) -> Path:
        """Write a file in the output directory, less any credential."""
        path = self.output_dir / name
        path.write_text(self.secrets.redact(text), encoding="utf-8", errors="replace")
        return path

    def ignored_since(self, prompt: Path) -> tuple[str, ...]:
        """Name the ignored paths that a gate could read and that are newer than a call's prompt."""
        if not (self.pipeline.gates and isinstance(self.workdir, Worktree) and prompt.exists()):
            return ()
        # A file's time, since the clock that stamps files runs behind the process's.
        moment = prompt.stat().st_mtime_ns
        return tuple(written_since(self.workdir.path, self.workdir.ignored, moment))

    def save_work(self) -> Snapshot:
        """Take a snapshot, and store what it needs to outlive the worktree."""
        snapshot, history = self.workdir.snapshot(), self.history
        if isinstance(self.workdir, Worktree):
            self.workdir.git_dir.stamp_scratch()
        is_known = snapshot == history.checkpoint or any(
            saved.snapshot == snapshot for saved in history.all(WorkSaved)
        )
        if not is_known and (pack := self.workdir.export(snapshot)):
            digest, diff = self.journal.store.put(pack), self._store_diff(snapshot.tree)
            lane = self.lane.name if self.lane and self.lane.is_apart else None
            self.record(WorkSaved(snapshot=snapshot, pack=digest, diff=diff, branch=lane))
        return snapshot

    def _store_diff(self, tree: str) -> str:
        """A pack cannot be read without its repository, which the dashboard's host may lack."""
        for saved in self.history.all(WorkSaved):
            if saved.snapshot.tree == tree and saved.diff:
                return saved.diff
        # The bytes beyond the limit show that it was cut, and hold a credential that straddles it.
        diff = self.worktree.diff_start(tree, limits.STORED_DIFF_BYTES + self.secrets.longest + 1)
        text = self.secrets.redact(diff.decode(errors="replace"))
        return self.journal.store.put(gzip.compress(text.encode(), compresslevel=1, mtime=0))
