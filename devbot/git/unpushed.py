"""The commits that a push would add to a branch, and what they change apart from their merges."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from devbot.git.command import SUBMODULE_MODE, Git

# The commits that stand for a baseline are on no branch, and the same each time.
_NOBODY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "devbot"), ("EMAIL", "devbot@localhost"), ("DATE", "@0 +0000"))
}


@dataclass(frozen=True)
class Edit:
    """One file before and after. A blob is None where there is no file."""

    path: str
    old_path: str
    old: str | None
    new: str | None
    mode: str
    lines: int | None = None
    """Added and removed, unless git does not count them."""
    merged: tuple[str | None, ...] = ()
    """The file on the other sides of a merge that conflicted."""

    @property
    def is_submodule(self) -> bool:
        """Whether `new` is a commit of another repository."""
        return self.mode == SUBMODULE_MODE

    @property
    def status(self) -> str:
        """Added, deleted, renamed or modified."""
        if not (self.old and self.new):
            return "added" if self.new else "deleted"
        return "modified" if self.path == self.old_path else "renamed"


@dataclass(frozen=True)
class Commit:
    """One commit, with its first parent first."""

    id: str
    parents: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class Unpushed:
    """The first-parent line from `head` down to what the remote has."""

    git: Git
    head: str
    published: Sequence[str]

    @cached_property
    def commits(self) -> list[Commit]:
        """Oldest first."""
        shown = ("-z", "--format=%H %P%n%B", "--no-show-signature", "--no-notes", "--reverse")
        span = ("--first-parent", "--ignore-missing", self.head, "--not", *self.published, "--")
        entries = [entry.partition("\n") for entry in self.git.fields("log", *shown, *span)]
        return [Commit(ids.split()[0], tuple(ids.split()[1:]), text) for ids, _, text in entries]

    @property
    def floor(self) -> str:
        """The commit on which they stand."""
        return next((parent for each in self.commits[:1] for parent in each.parents), self.head)

    @property
    def merged(self) -> list[str]:
        """The commits that they merge in."""
        return [parent for commit in self.commits for parent in commit.parents[1:]]

    def edits(self, tree: str) -> list[Edit]:
        """List how `tree` differs from the floor with everything merged in, and nothing more."""
        baseline = self.floor
        sides: dict[str, list[str]] = {}
        for other in self.merged:
            merged, conflicts = self._merge(baseline, other)
            for path in {*conflicts, *sides}:
                sides.setdefault(path, [baseline]).append(other)
            parents = ("-p", baseline, "-p", other)
            commit = ("commit-tree", "--no-gpg-sign", *parents, "-m", "Baseline", merged)
            baseline = self.git.with_env(_NOBODY)(*commit)

        edits = []
        for edit in self.between(baseline, tree):
            if edit.path in sides:
                ours, *theirs = (self._blob(commit, edit.path) for commit in sides[edit.path])
                edit = replace(edit, old=ours, merged=tuple(theirs), lines=None)
                if edit.new in (ours, *theirs):
                    continue
            edits.append(edit)
        return edits

    def edits_of(self, commit: Commit) -> list[Edit]:
        """List the files of one commit that differ from every parent's."""
        first, *others = (
            {edit.path: edit for edit in self.between(parent, commit.id, in_full=False)}
            for parent in commit.parents or (self.git("mktree"),)
        )
        return [
            replace(edit, merged=tuple(other[path].old for other in others))
            for path, edit in first.items()
            if all(path in other for other in others)
        ]

    def between(self, old: str, new: str, *, in_full: bool = True) -> list[Edit]:
        """List what differs between two trees: in full, with renames and counts of lines."""
        how = ("--find-renames", "--numstat") if in_full else ("--no-renames",)
        shown = ("-r", "-z", "--raw", "--ignore-submodules=none", *how)
        fields = iter(self.git.fields("diff-tree", *shown, old, new))
        edits: dict[str, Edit] = {}
        for field in fields:
            if field.startswith(":"):
                _, mode, *blobs, status = field.split()
                before, after = (blob if blob.strip("0") else None for blob in blobs)
                old_path = next(fields)
                path = next(fields) if status[0] == "R" else old_path
                edits[path] = Edit(path, old_path, before, after, mode)
            else:
                added, removed, path = field.split("\t", 2)
                if not path:
                    _, path = next(fields), next(fields)
                if added != "-":
                    edits[path] = replace(edits[path], lines=int(added) + int(removed))
        return list(edits.values())

    def _merge(self, ours: str, theirs: str) -> tuple[str, list[str]]:
        """Return the tree of the automatic merge, and the paths that it could not settle."""
        how = ("--write-tree", "-z", "--name-only", "--no-messages")
        ended = self.git.attempt("merge-tree", *how, ours, theirs)
        if ended.returncode in (0, 1) and ended.stdout:
            tree, *conflicts = filter(None, os.fsdecode(ended.stdout).split("\0"))
            return tree, conflicts
        # git before 2.38 cannot merge without a checkout, so all that they changed is in doubt.
        base = self.git.maybe("merge-base", ours, theirs) or ours
        return f"{ours}^{{tree}}", [each.path for each in self.between(base, theirs, in_full=False)]

    def _blob(self, commit: str, path: str) -> str | None:
        return self.git.maybe("rev-parse", "--verify", "--quiet", f"{commit}:{path}")


def holds(git: Git, trees: Sequence[str], text: str) -> bool:
    """Say whether one file in any of `trees` has every line of `text`."""
    lines = "\n".join(filter(None, map(str.strip, text.splitlines())))
    search = ("--quiet", "--text", "--no-textconv", "--fixed-strings", "--all-match", "-f", "-")
    ended = git.attempt("grep", *search, *trees, "--", stdin=lines.encode(errors="replace"))
    return ended.returncode == 0
