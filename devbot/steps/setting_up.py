"""Running the `setup` command in a run's workdir."""

from devbot.config.model import argv_of
from devbot.config.settings import Setup
from devbot.core import events
from devbot.core.errors import DevbotError
from devbot.core.text import listed
from devbot.git.worktree import Worktree
from devbot.pipeline.run import Run
from devbot.process.launcher import Launch
from devbot.steps.failures import how_it_failed


def set_up(run: Run) -> None:
    """Run it, if there is one, and keep what it makes out of commits."""
    if not (given := run.settings.setup):
        return
    setup = given if isinstance(given, Setup) else Setup(command=given)
    run.record(events.SetupStarted())
    run.workdir.sweep()
    with run.workdir.observing(run.warn, "setup"):
        log = run.output_dir / "setup.log"
        ended = run.launcher.run(
            Launch(argv_of(setup.command), run.workdir.path, log, setup.timeout)
        )
    if not ended.ok:
        raise DevbotError(f"setup failed: {how_it_failed(setup.command, ended, setup.timeout)}")

    if isinstance(run.workdir, Worktree):
        _leave_out_what_setup_made(run)


def _leave_out_what_setup_made(run: Run) -> None:
    made, whole = run.worktree.ignore_leftovers()
    if made:
        later = f", as is all that is added to {listed(whole)}" if whole else ""
        run.warn(f"setup made {listed(made)}, which git does not ignore. They are left out{later}.")
        if run.worktree.is_ready:
            run.worktree.git_dir.guard()
