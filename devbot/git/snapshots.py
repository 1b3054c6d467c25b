"""Taking a worktree's snapshots, each with as little work as will make it true."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache

from devbot.core.events import Origin
from devbot.core.work import Snapshot
from devbot.git.command import Git
from devbot.git.private import PrivateGitDir
from devbot.git.staging import reveal, stage
from devbot.git.status import Status


@dataclass(frozen=True)
class Sighting:
    """A snapshot, and what was left out of it."""

    snapshot: Snapshot
    withheld: dict[str, str]
    ignored: list[str]
    scratch: list[str]

    def holds_for(self, settled: str, scratch: list[str]) -> bool:
        """Say whether the same files would be staged as they were then."""
        # Settling the commit that was staged last changes nothing else.
        return scratch == self.scratch and settled in (self.snapshot.settled, self.snapshot.head)


class Snapshots:
    """Remembers the last look at the files, since most looks find nothing new."""

    def __init__(self, git: Git, git_dir: PrivateGitDir, origin: Origin) -> None:
        self._git, self._git_dir, self._origin = git, git_dir, origin
        self.tree_of = cache(lambda commit: git("rev-parse", f"{commit}^{{tree}}"))
        """Gives the tree of a commit's id."""
        self.last: Sighting | None = None
        self._our_index: object = None
        self._is_touched, self._is_watched = True, False

    def touch(self) -> None:
        """Note that the files, the index or the branch may have changed."""
        self._is_touched = True

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Let a snapshot stand until `touch`, for code that changes nothing without calling it."""
        self._is_watched = True
        try:
            yield
        finally:
            self._is_watched = False

    def start_afresh(self) -> None:
        """Note that devbot's own git has just checked the files out."""
        self.last, self._our_index = None, self._index()

    def stands_at(self, commit: str) -> bool:
        """Say whether the branch is known, without a look, to be at a commit."""
        return self._stands and self.last is not None and self.last.snapshot.head == commit

    def take(self, settled: str) -> Snapshot:
        """Stage the work, and record it."""
        scratch = self._git_dir.scratch
        last = self.last if self.last and self.last.holds_for(settled, scratch) else None
        if last and self._stands:
            snapshot = last.snapshot.model_copy(update={"settled": settled})
            self.last = replace(last, snapshot=snapshot)
        else:
            self._is_touched = False  # First, since another thread may touch during the look.
            try:
                self.last = self._look(settled, scratch, last)
            except BaseException:
                self.touch()
                raise
        return self.last.snapshot

    @property
    def _stands(self) -> bool:
        return self._is_watched and not self._is_touched

    def _look(self, settled: str, scratch: list[str], last: Sighting | None) -> Sighting:
        self._git_dir.reclaim()
        if not (is_our_index := self._index() == self._our_index):
            reveal(self._git)
        status = self._status_on_branch(settled)
        head = status.head or settled

        # With nothing to stage, the tree is known if it is one that has been vetted.
        tree = None
        if not status.has_unstaged and status.untracked <= {*scratch}:
            vetted = last.snapshot.tree if last else None
            if is_our_index and vetted:
                tree = vetted
            elif not status.has_staged and (head == settled or self.tree_of(head) == vetted):
                tree = self.tree_of(head)

        withheld = {} if tree else stage(self._git, status, settled, scratch)
        snapshot = Snapshot(tree=tree or self._git("write-tree"), head=head, settled=settled)
        self._our_index = self._index()
        return Sighting(snapshot, withheld, status.ignored, scratch)

    def _status_on_branch(self, settled: str) -> Status:
        """Move the run's branch to wherever the agent left HEAD, if need be."""
        git, ref = self._git, f"refs/heads/{self._origin.branch}"
        status = Status.of(git)
        if status.head and status.branch == self._origin.branch:
            return status

        git("symbolic-ref", "HEAD", ref)
        for other in git("for-each-ref", "--format=%(refname)", "refs/heads").split():
            if ref.startswith(f"{other}/") or other.startswith(f"{ref}/"):
                git("update-ref", "-d", other)
        git("update-ref", ref, status.head or settled)
        return Status.of(git)

    def _index(self) -> object:
        """Return something that differs whenever the index has been written."""
        index = self._git_dir.path / "index"
        return (index.stat().st_ino, index.stat().st_ctime_ns) if index.exists() else object()
