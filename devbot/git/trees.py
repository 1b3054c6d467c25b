"""Merging work that is in no commit."""

from devbot.core.errors import GitError
from devbot.git.command import Git, complaint


def merge_trees(git: Git, base: str, ours: str, theirs: str) -> list[str]:
    """Merge into the files, which must be staged as `ours`, and return the paths that conflict."""
    ended = git.attempt("merge-recursive", base, "--", ours, theirs)
    unmerged = git.unmerged()
    if ended.returncode and not unmerged:
        raise GitError(f"git could not merge the subtasks' work: {complaint(ended)}")
    git("add", "--update")
    return unmerged
