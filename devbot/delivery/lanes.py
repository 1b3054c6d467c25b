"""The worktrees in which a step's lanes work apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from devbot.core.work import Snapshot
from devbot.delivery.confinement import Confinement
from devbot.delivery.preparation import make_worktree
from devbot.git.worktree import Worktree
from devbot.pipeline.run import Run


@contextmanager
def set_apart(confinement: Confinement, run: Run, work: Snapshot) -> Iterator[Run]:
    """Lend a lane a worktree that holds `work`, set up and confined as the run's own is."""
    assert run.lane
    main = run.worktree
    # Among the run's notes, whatever a crash leaves of it goes when the run's own worktree does.
    path = main.git_dir.notes / "lanes" / run.lane.file_name
    enclosure = confinement.lane_enclosure(run.journal.run_id, path)
    worktree = Worktree(path, main.repository, main.origin, main.git.env, main.secrets, enclosure)
    lane = replace(run, workdir=worktree, launcher=replace(run.launcher, enclosure=enclosure))
    try:
        make_worktree(lane, work)
        yield lane
    finally:
        worktree.git_dir.remove()
