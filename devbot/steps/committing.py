"""Getting the work past the repository's hooks, with the agent's help and never round them."""

import os
from collections.abc import Sequence
from typing import NoReturn, Protocol, runtime_checkable

from devbot.api import Context, Exit, Halt
from devbot.core import limits
from devbot.core.answers import json_objects
from devbot.core.events import PrePushPassed, StepFinished
from devbot.core.markup import defuse
from devbot.core.text import counted, listed, one_line
from devbot.core.work import Snapshot
from devbot.git.commits import Committer
from devbot.git.hooks import Hooks
from devbot.pipeline.definition import MERGE_BASE
from devbot.pipeline.results import Conclusion
from devbot.steps.asking import ask_for_edits
from devbot.steps.failures import how_it_failed

_RESTAGINGS = 3


@runtime_checkable
class JudgesCommits(Protocol):
    """A gate whose result rests on the commits too, which can change while the tree does not."""

    def before_push(self, ctx: Context) -> None:
        """Make the commits fit to push, or halt."""


def committer_for(ctx: Context) -> Committer:
    """Return what commits in this run's worktree."""
    timeout = ctx.step.timeout or limits.COMMAND_SECONDS
    hooks = Hooks(ctx.run.worktree, ctx.run.launcher, ctx.output_dir / "hooks.log", timeout)
    return Committer(ctx.run.worktree, hooks)


def commit_message(ctx: Context, title: str | None = None) -> str:
    """Fill in the `commitMessage` setting, with the ticket's title unless another is given."""
    key, title = one_line(ctx.task.key), one_line(title or ctx.task.title)
    return defuse(ctx.settings.commit_message.format(key=key, title=title))


def commit_work(ctx: Context, title: str | None = None) -> None:
    """Commit all that can be committed, or halt."""
    worktree, committer = ctx.run.worktree, committer_for(ctx)
    message, restagings, repairs = commit_message(ctx, title), 0, 0
    while True:
        work = worktree.snapshot()
        _refuse_credentials(ctx, work.tree)
        ended = committer.commit(work, ctx.run.secrets.redact(message))
        # A hook that passes can rewrite files too, without staging them.
        was_rewritten = worktree.snapshot().tree != work.tree
        if was_rewritten and restagings < _RESTAGINGS and not (ended.ok and _is_clean(ctx)):
            restagings += 1
        elif ended.ok:
            break
        elif repairs < ctx.run.options.hook_retries:
            restagings, repairs = 0, repairs + 1
            message = _repair(ctx, "commit", ended, message) or message
        else:
            _give_up("commit", ended, repairs, committer)

    committer.seal()
    if worktree.withheld:
        names = listed(f"{path} ({what})" for path, what in worktree.withheld.items())
        ctx.run.warn(f"Left out of the commit: {names}.")
    for doubt in committer.hooks.doubts():
        ctx.run.warn(doubt)
    if stranded := committer.stranded_submodules():
        ctx.run.warn(f"Changes inside the submodule {listed(stranded)} are not delivered.")


def fold_commits(ctx: Context, onto: str, merged: Sequence[str]) -> None:
    """Make the commits after `onto` into one, which still has `merged` among its parents.

    The files stay as they are, so a run that is killed here only has its branch put back.
    """
    worktree, repository = ctx.run.worktree, ctx.run.worktree.repository
    before = worktree.snapshot()
    try:
        worktree.settle(onto)
        commit_work(ctx)
        if merged:
            tip = worktree.settled
            repository.receive(worktree.pack([tip], known=worktree.origin.start_commit))
            message = worktree.git("show", "--no-patch", "--no-show-signature", "--format=%B", tip)
            if tip == onto:
                message = f"Merge new commits on {worktree.origin.branch}"
            worktree.settle(repository.rewrite(tip, [onto, *merged], os.fsencode(message)))
    except BaseException:
        worktree.restore(before)
        raise


def validate_pre_push(ctx: Context, remote_tip: str | None) -> None:
    """Have the gates that judge commits, and the pre-push hook, accept the last one, or halt."""
    for gate in ctx.run.pipeline.gates:
        if isinstance(gate, JudgesCommits):
            gate.before_push(ctx)

    run, committer = ctx.run, committer_for(ctx)
    if not run.upstream or not run.options.pushes or not committer.hooks.find("pre-push"):
        return

    ref, repairs = f"refs/heads/{run.worktree.origin.branch}", 0
    while (commit := run.worktree.settled) not in _validated(ctx):
        update = os.fsencode(f"{ref} {commit} {ref} {remote_tip or '0' * len(commit)}\n")
        with run.worktree.observing(run.warn, "The pre-push hook"):
            ended = committer.hooks.run("pre-push", "origin", run.upstream.remote.url, stdin=update)
        if ended.ok:
            run.record(PrePushPassed(commit=commit))
        elif repairs < run.options.hook_retries:
            repairs += 1
            _repair(ctx, "push", ended, message=None)
            commit_work(ctx, "Satisfy the pre-push hook")
        else:
            _give_up("push", ended, repairs, committer)


def has_changes(ctx: Context, work: Snapshot | None = None) -> bool:
    """Say whether the work, as it is now unless given, differs from where the run began."""
    if not ctx.enable_git:
        return bool(ctx.changes())
    worktree = ctx.run.worktree
    steps = ctx.run.history.all(StepFinished)
    # A merge that is resolved in the branch's favour changes no file, and must still be pushed.
    has_merged = any(each.step == MERGE_BASE and each.result == "continue" for each in steps)
    return has_merged or (work or worktree.snapshot()).tree != worktree.start_tree


def nothing_changed(ctx: Context) -> Halt:
    """End a run whose agent made no change, with its own explanation."""
    reason = f"The agent changed nothing.\n\n{ctx.implementation_summary}".strip()
    may_be_right = ctx.task.occurrence or ctx.run.history.follow_up
    return Halt(reason, kind="unchanged" if may_be_right else "incomplete")


def _validated(ctx: Context) -> set[str]:
    return {passed.commit for passed in ctx.run.history.attempt.all(PrePushPassed)}


def _is_clean(ctx: Context) -> bool:
    return not ctx.run.worktree.between("HEAD", ctx.run.worktree.snapshot().tree)


def _refuse_credentials(ctx: Context, tree: str) -> None:
    if place := ctx.run.worktree.leak("diff-tree", ctx.run.worktree.settled, tree):
        raise Conclusion(Halt(f"{place} holds a credential, so nothing was committed or pushed."))


def _repair(ctx: Context, action: str, ended: Exit, message: str | None) -> str | None:
    """Show the agent what a hook said, and return the commit message that it offers, if any."""
    output = how_it_failed(f"git {action}", ended, committer_for(ctx).hooks.timeout)
    answer = ask_for_edits(ctx, "hook-fix", action=action, output=output, message=message)
    offered = [each.get("commitMessage") for each in json_objects(answer)]
    return next((defuse(each) for each in offered if isinstance(each, str) and each.strip()), None)


def _give_up(action: str, ended: Exit, repairs: int, committer: Committer) -> NoReturn:
    tried = f" after {counted(repairs, 'repair')}" if repairs else ""
    failure = how_it_failed(f"git {action}", ended, committer.hooks.timeout)
    raise Conclusion(Halt(f"A git hook refused the {action}{tried}.\n\n{failure}"))
