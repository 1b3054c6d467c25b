"""Getting a run's files to where its next step expects them."""

from devbot.core import events
from devbot.core.work import Snapshot
from devbot.delivery.rewinding import keep_unaccounted, recover
from devbot.git.checkout import Checkout
from devbot.git.hooks import Hooks
from devbot.git.worktree import Worktree
from devbot.pipeline.run import Run
from devbot.steps.setting_up import set_up


def prepare(run: Run) -> None:
    """Make and set up the workdir if need be, and then adopt what it holds, or rewind it."""
    history = run.history
    is_new_attempt = history.attempt.last(events.WorkAdopted) is None
    left = _left_by_last_process(run)
    if history.last(events.RunResumed) or len(history.all(events.AttemptStarted)) > 1:
        run.launcher.end_orphans()
        _obtain_origin(run)

    is_gone = isinstance(run.workdir, Worktree) and not run.workdir.is_ready
    if is_gone:
        make_worktree(run, left or history.checkpoint)
    elif isinstance(run.workdir, Worktree):
        recover(run)
        # What an editing call left goes to the call that takes its place.
        if not is_new_attempt and left is None and not any(map(_edits_here, history.open_calls)):
            keep_unaccounted(run, run.workdir.snapshot())
    if is_new_attempt and not is_gone:
        set_up(run)

    found = run.save_work()
    _close_open_calls(run, None if is_gone else found)
    has_persons_edits = left is not None and found != left
    if is_new_attempt or has_persons_edits:
        run.record(events.WorkAdopted(snapshot=found))
    elif history.checkpoint:
        # The unfinished step starts again, and its finished agent calls put their work back.
        run.record(events.WorkRewound(found=found))
        run.workdir.restore(history.checkpoint)


def _obtain_origin(run: Run) -> None:
    """Fetch the commits that the run began with, which another host's clone may lack."""
    if run.upstream and (origin := run.history.started.origin):
        run.upstream.obtain(origin.base_commit, origin.base)
        run.upstream.obtain(origin.start_commit, origin.branch)


def _left_by_last_process(run: Run) -> Snapshot | None:
    """Return the work as a process that ended in good order left it."""
    untouched = run.history.since(events.WorkAdopted, events.WorkRewound)
    snapshots = [each.snapshot for each in untouched.all(events.RunFinished) if each.snapshot]
    return snapshots[0] if snapshots else None


def _edits_here(call: events.AgentCallStarted) -> bool:
    return not call.read_only and not call.branch


def _close_open_calls(run: Run, found: Snapshot | None) -> None:
    """Journal what a call that was cut short had done, for the call that takes its place."""
    for call in run.history.open_calls:
        left = found if _edits_here(call) else None
        prompt = (run.output_dir / call.transcript).with_suffix(".prompt.md")
        run.record(
            events.AgentCallFinished(
                **call.model_dump(include={"step", "purpose", "agent", "model", "branch"}),
                status="interrupted",
                snapshot=left,
                ignored=run.ignored_since(prompt) if left else (),
            )
        )


def make_worktree(run: Run, work: Snapshot | None) -> None:
    """Make a worktree anew with the work in it, and set it up."""
    worktree = run.worktree
    worktree.git_dir.remove()
    Checkout(
        worktree.repository,
        run.upstream,
        worktree.origin,
        worktree.path,
        worktree.git_dir.path,
        run.secrets,
    ).make(worktree.git, run.warn)
    worktree.snapshots.start_afresh()
    for saved in run.history.all(events.WorkSaved):
        worktree.unpack(run.journal.store.get(saved.pack))
    if work:
        worktree.restore(work)

    set_up(run)
    Hooks(worktree, run.launcher, run.output_dir / "hooks.log").install(run.warn)
    worktree.git_dir.guard()
