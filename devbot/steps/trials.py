"""Running a gate's command on the work, or on the work with part of it taken out."""

from collections.abc import Collection
from contextlib import AbstractContextManager

from devbot.api import Context
from devbot.config.model import argv_of
from devbot.core import limits
from devbot.core.agent import Exit
from devbot.core.work import Change
from devbot.git.reverting import Difference
from devbot.pipeline.budget import check_time, seconds_left
from devbot.process.launcher import Launch


def as_it_is(ctx: Context) -> AbstractContextManager[None]:
    """Undo what the code inside does to the work."""
    return ctx.run.workdir.observing(ctx.warn, f"'{ctx.step.id}'")


def without(
    ctx: Context, difference: Difference, changes: Collection[Change]
) -> AbstractContextManager[None]:
    """Do the same, and take `changes` out meanwhile."""
    return difference.without(changes, ctx.warn, f"'{ctx.step.id}'")


def launch(ctx: Context, command: str | tuple[str, ...]) -> Exit:
    """Run a command inside one of those.

    `Context.run_command` observes by itself, so after a crash it would have the worktree put back
    to a state with the change taken out.
    """
    log = ctx.output_dir / f"{ctx.step.id}.log"
    timeout = min(ctx.step.timeout or limits.COMMAND_SECONDS, seconds_left(ctx.run))
    ended = ctx.run.launcher.run(Launch(argv_of(command), ctx.working_dir, log, timeout))
    if ended.timed_out:
        check_time(ctx.run)
    return ended


def keep_output(ctx: Context, title: str, text: str) -> None:
    """Keep what the commands printed, as the artifact that has the step's id."""
    name = ctx.step.id
    ctx.artifacts.add_file(
        key=ctx.step.artifact_key,
        path=ctx.run.write(f"{name}-output.txt", text + "\n"),
        title=title,
    )
