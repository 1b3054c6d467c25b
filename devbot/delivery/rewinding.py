"""Undoing what a killed process left half done, and keeping what may be a person's."""

from devbot.core import events
from devbot.core.text import listed
from devbot.core.work import Snapshot
from devbot.git.reverting import put_back
from devbot.pipeline.run import Run


def recover(run: Run) -> None:
    """Do for a worktree what the last process would have done, had it not been killed."""
    worktree = run.worktree
    worktree.git_dir.clear_locks()
    put_back(worktree)
    worktree.git_dir.bring_back()
    worktree.git_dir.release_changed_scratch()
    if before := worktree.git_dir.observed:
        _keep_patch(run, before, worktree.snapshot())
        worktree.restore(before)
        worktree.git_dir.set_observed(None)


def keep_unaccounted(run: Run, found: Snapshot) -> None:
    """Keep the changes that a rewind is about to drop, unless the journal has them."""
    history = run.history
    calls = history.unfinished_step.all(events.AgentCallFinished)
    made = [each for each in (history.checkpoint, *(call.snapshot for call in calls)) if each]
    saved = [each.snapshot for each in history.all(events.WorkSaved)]
    if made and found.tree not in {each.tree for each in (*made, *saved)}:
        _keep_patch(run, made[-1], found)


def _keep_patch(run: Run, known: Snapshot, found: Snapshot) -> None:
    if found.tree == known.tree:
        return
    worktree, name = run.worktree, f"undone-{found.tree[:10]}.patch"
    patch = worktree.patch(known.tree, found.tree)
    (run.output_dir / name).write_bytes(run.secrets.redact_bytes(patch))
    paths = listed(change.path for change in worktree.between(known.tree, found.tree))
    run.warn(
        f"After devbot was killed, changes to {paths} were undone, since they may be the "
        f"unfinished step's. They are kept as {name} in the run's output directory."
    )
