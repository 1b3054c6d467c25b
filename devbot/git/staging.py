"""Making a worktree's index hold the work: all that is not ignored, scratch or withheld."""

from collections.abc import Collection

from devbot.git.command import Git, nul_separated
from devbot.git.status import Status
from devbot.git.withheld import why_withheld


def reveal(git: Git) -> None:
    """Clear the flags with which an edit would be checked, and then be missing from the commit."""
    tagged = git.fields("ls-files", "-z", "-v")
    hidden = [entry[2:] for entry in tagged if entry[0].islower() or entry[0] == "S"]
    _update(git, hidden, "--no-assume-unchanged")
    _update(git, hidden, "--no-skip-worktree")


def stage(git: Git, status: Status, settled: str, scratch: Collection[str]) -> dict[str, str]:
    """Stage the work, and return the files that were withheld, each with what it is."""
    if status.has_unstaged:
        git("add", "--update")

    untracked, staged = status.untracked - {*scratch}, []
    if status.has_staged or status.head != settled:
        added = ("--cached", "--name-only", "--diff-filter=A")
        staged = git.fields("diff-index", "-z", *added, settled)
    reasons = {path: why_withheld(git.cwd, path) for path in sorted({*untracked, *staged})}
    withheld = {path: reason for path, reason in reasons.items() if reason}

    _update(git, sorted(untracked - withheld.keys()), "--add", "--replace")
    unstage(git, [path for path in staged if path in withheld or path in scratch])
    return withheld


def unstage(git: Git, paths: list[str]) -> None:
    """Take files out of the index, and leave them on disk."""
    _update(git, paths, "--force-remove")


def _update(git: Git, paths: list[str], *flags: str) -> None:
    if paths:
        git("update-index", *flags, "-z", "--stdin", stdin=nul_separated(paths))
