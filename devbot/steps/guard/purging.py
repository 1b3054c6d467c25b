"""Taking secrets out of the unpushed history, once the files are clean."""

from collections.abc import Iterable

from devbot.api import Context
from devbot.core.events import StepFinished, SummarySet
from devbot.core.markup import inline
from devbot.core.text import listed
from devbot.git.unpushed import holds
from devbot.steps.committing import fold_commits
from devbot.steps.guard.branch import Branch
from devbot.steps.guard.detection import Detector, Secret


def purged(ctx: Context, detector: Detector) -> tuple[Branch, str | None]:
    """Rewrite the branch if only devbot's own earlier commits hold a secret.

    Return it, and the warning that was given if it was rewritten.
    """
    branch = Branch(ctx, detector)
    if not branch.secrets_in_commits or branch.secrets_in_files:
        return branch, None

    # A process that was killed as it pushed has left no word of that in the journal.
    upstream = ctx.run.upstream if ctx.run.options.pushes else None
    remote_tip = upstream.tip(ctx.run.worktree.origin.branch) if upstream else None
    pushed = [remote_tip] if remote_tip else []
    branch = Branch(ctx, detector, pushed) if pushed else branch
    found = branch.secrets_in_commits
    if not found or not all(branch.may_rewrite(each.commit) for each in found):
        return branch, None

    commits = branch.unpushed.commits
    first = [commit.id for commit in commits].index(str(found[0].commit))
    merged = [parent for commit in commits[first:] for parent in commit.parents[1:]]
    # Before the commit is made, since its message comes from the ticket's title.
    _bar(ctx, branch, (each.secret for each in found))
    fold_commits(ctx, onto=commits[first].parents[0], merged=merged)

    places = listed(dict.fromkeys(each.path or "a commit message" for each in found))
    warning = (
        f"A secret in {places} was taken out of the commits before they were pushed. "
        "If it is real, revoke it: the agent has seen it, and this run's records may hold it."
    )
    # The run's, so that it outlasts this result of the gate.
    ctx.run.warn(warning, lasting=True)
    return Branch(ctx, detector, pushed), warning


def recall_secrets(ctx: Context, branch: Branch) -> None:
    """Keep the secrets that the work has or had, or the agent spoke of, out of all that is posted.

    They are found afresh by each process, so that no list of them is stored.
    """
    heads = {each.snapshot.head for each in ctx.run.history.all(StepFinished)}
    kept = {branch.unpushed.floor, *(commit.id for commit in branch.unpushed.commits)}
    lines = [branch.line_from(head) for head in heads - kept if head]
    dropped = {commit for line in lines for commit in line.commits if commit.id not in kept}
    once_had = [each.secret for each in branch.search.in_commits(list(dropped))]
    said = branch.search.detector.find(ctx.implementation_summary.encode(errors="replace"))

    standing = [each.secret for each in (*branch.secrets_in_commits, *branch.secrets_in_files)]
    for secret in (*standing, *once_had, *said):
        ctx.run.secrets.hide(secret.value)
        ctx.run.secrets.hide(inline(secret.value))
    # One that is still in a commit is the gate's to judge. As a credential it would stop the push.
    values = {secret.value for secret in standing}
    _bar(ctx, branch, (each for each in once_had if each.value not in values))

    # The ticket may be told by a later process, in which no step runs.
    summary = ctx.run.secrets.redact(ctx.implementation_summary)
    if summary != ctx.implementation_summary:
        ctx.run.record(SummarySet(text=summary))
        ctx.run.write("implementation-summary.md", summary + "\n")


def _bar(ctx: Context, branch: Branch, secrets: Iterable[Secret]) -> None:
    """Treat secrets as devbot's own credentials, which no commit or upload may hold."""
    for value in {secret.value for secret in secrets}:
        if not holds(branch.unpushed.git, [branch.work.tree], value):
            ctx.run.secrets.add(value)
