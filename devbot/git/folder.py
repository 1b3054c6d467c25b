"""The current folder as a run's workdir, for `--no-git`.

The files are the user's own, so nothing is ever put back, and changes are known only by file
sizes and times.
"""

import json
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from devbot.core.work import Change, Snapshot

_Stamps = dict[str, list[int]]


class Folder:
    """Tells which files have changed since the run began."""

    def __init__(self, path: Path, notes: Path, ignored: Collection[Path]) -> None:
        self.path = path
        self._notes = notes
        self._ignored = ignored
        if not notes.exists():
            self._save(self._stamps())

    def snapshot(self) -> Snapshot:
        """Fingerprint the changed files."""
        now = self._stamps()
        changed = [(each.path, now.get(each.path)) for each in _compare(self._baseline(), now)]
        return Snapshot(tree=sha256(json.dumps(changed).encode()).hexdigest())

    def touch(self) -> None:
        """Note nothing: each snapshot looks at every file."""

    def export(self, snapshot: Snapshot) -> None:
        """Store nothing: the work is in the user's folder."""

    def restore(self, snapshot: Snapshot) -> None:
        """Leave the files alone, since a person may have edited them too."""

    @contextmanager
    def observing(self, warn: Callable[[str], None], who: str) -> Iterator[None]:
        """Count what the code inside does to untouched files as having always been there."""
        before = self._stamps()
        try:
            yield
        finally:
            baseline, after = self._baseline(), self._stamps()
            for change in _compare(before, after):
                if baseline.get(change.path) == before.get(change.path):
                    baseline.pop(change.path, None)
                    baseline |= {change.path: after[change.path]} if change.path in after else {}
            self._save(baseline)

    def sweep(self) -> None:
        """Delete nothing."""

    def changes(self) -> list[Change]:
        """List the files that have changed."""
        return _compare(self._baseline(), self._stamps())

    def diff(self) -> str:
        """Return no diff: there is nothing to compare the content with."""
        return ""

    def _stamps(self) -> _Stamps:
        stamps = {}
        for folder, folders, files in os.walk(self.path):
            here = Path(folder)
            for names in (folders, files):
                names[:] = [n for n in names if n != ".git" and here / n not in self._ignored]
            for name in files:
                with suppress(FileNotFoundError):
                    about = (here / name).lstat()
                    path = str((here / name).relative_to(self.path))
                    stamps[path] = [about.st_size, about.st_mtime_ns]
        return stamps

    def _baseline(self) -> _Stamps:
        return dict(json.loads(self._notes.read_text()))

    def _save(self, baseline: _Stamps) -> None:
        draft = self._notes.with_suffix(".new")
        draft.write_text(json.dumps(baseline))
        draft.replace(self._notes)


def _compare(old: _Stamps, new: _Stamps) -> list[Change]:
    return [
        Change(
            path=path,
            status="added" if path not in old else "modified" if path in new else "deleted",
        )
        for path in sorted(old.keys() | new.keys())
        if old.get(path) != new.get(path)
    ]
