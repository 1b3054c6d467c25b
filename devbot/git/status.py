"""All that one walk of a worktree's files tells."""

from dataclasses import dataclass
from typing import Self

from devbot.git.command import Git

_QUERY = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty"),
)


@dataclass(frozen=True)
class Status:
    """How HEAD, the index and the files stand to each other."""

    head: str | None
    """None on a branch that has no commit."""
    branch: str
    has_staged: bool
    """Whether the index has entries that HEAD has not, or lacks some."""
    has_unstaged: bool
    """Whether a file differs from its entry in the index."""
    untracked: frozenset[str]
    ignored: list[str]

    @classmethod
    def of(cls, git: Git) -> Self:
        """Ask git."""
        entries = git.fields(*_QUERY)

        def after(prefix: str) -> list[str]:
            return [each.removeprefix(prefix) for each in entries if each.startswith(prefix)]

        # Two letters: the index against HEAD, and the file against the index. A dot is no change.
        changes, has_conflicts = [each[:2] for each in after("1 ")], bool(after("u "))
        (head,), (branch,) = after("# branch.oid "), after("# branch.head ")
        return cls(
            head=None if head == "(initial)" else head,
            branch=branch,
            has_staged=has_conflicts or any(each[0] != "." or each == ".A" for each in changes),
            has_unstaged=has_conflicts or any(each[1] != "." for each in changes),
            untracked=frozenset(path.removesuffix("/") for path in after("? ")),
            ignored=after("! "),
        )
