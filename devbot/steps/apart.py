"""Editing calls in worktrees of their own, whose results outlive a crash or a question."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from hashlib import sha256

from devbot.api import AgentError, Context
from devbot.core.answers import closing_questions
from devbot.core.events import LaneFinished, WorkSaved
from devbot.core.work import Snapshot
from devbot.pipeline.lanes import fan_out

Job = Callable[[Context], tuple[str, tuple[str, ...]]]
"""Edits a lane's files. It returns the agent's answer, and the checks that failed on them."""


def work_apart(
    ctx: Context, jobs: Mapping[str, Job], basis: object
) -> dict[str, LaneFinished | AgentError]:
    """Do each job that has not been done on the same `basis`. Its tree can then be taken."""
    keys = {name: sha256(json.dumps([name, basis]).encode()).hexdigest() for name in jobs}
    # A lane that ended with questions is done again, since there may be answers by now.
    done = {e.key: e for e in ctx.run.history.all(LaneFinished) if not closing_questions(e.summary)}
    due = {
        name: partial(_do, job, keys[name]) for name, job in jobs.items() if keys[name] not in done
    }
    new = fan_out(ctx, due, apart=True) if due else {}

    results = {name: new.get(name) or done[keys[name]] for name in jobs}
    left = [each.snapshot for each in results.values() if isinstance(each, LaneFinished)]
    for saved in ctx.run.history.all(WorkSaved):
        if saved.snapshot in left:
            ctx.run.worktree.unpack(ctx.run.journal.store.get(saved.pack))
    return results


def take_files(ctx: Context, tree: str) -> Snapshot:
    """Make the step's files those of a tree, on the commits that it has."""
    worktree = ctx.run.worktree
    worktree.sweep()
    with all_or_nothing(ctx) as before:
        worktree.restore(before.model_copy(update={"tree": tree}))
    return ctx.run.save_work()


@contextmanager
def all_or_nothing(ctx: Context) -> Iterator[Snapshot]:
    """Yield the step's files as they are, and go back to them if the code inside is cut short.

    A retry adopts whatever files it finds, and would take half of a merge for work.
    """
    worktree = ctx.run.worktree
    before = worktree.snapshot()
    worktree.git_dir.set_observed(before)  # After a kill, the next process goes back.
    try:
        yield before
    except BaseException:
        worktree.git_dir.clear_locks()
        worktree.touch()
        worktree.restore(before)
        worktree.git_dir.set_observed(None)
        raise
    worktree.git_dir.set_observed(None)


def _do(job: Job, key: str, ctx: Context) -> LaneFinished:
    run = ctx.run
    assert run.lane
    start = run.worktree.snapshot()
    summary, failed_checks = job(ctx)
    left = run.save_work()
    is_stored = any(saved.snapshot == left for saved in run.history.all(WorkSaved))
    if left.tree != start.tree and left.tree != run.worktree.start_tree and not is_stored:
        raise AgentError(f"The work of {run.lane.name} holds a credential, so it was dropped.")
    finished = LaneFinished(
        step=ctx.step.id,
        branch=run.lane.name,
        key=key,
        start=start.tree,
        snapshot=left,
        summary=summary,
        failed_checks=failed_checks,
    )
    run.record(finished)
    return finished
