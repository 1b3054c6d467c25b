"""A run's work as a diff, from the store alone."""

import gzip
import re
from dataclasses import dataclass, field
from typing import Literal

from devbot.core import events, limits
from devbot.core.history import History
from devbot.core.work import Snapshot
from devbot.store.store import Store

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_FILE = re.compile(r'diff --git "?a/(.*?)"? "?b/\1"?')
# These would hide or reorder code before a reviewer's eyes.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069]")
_MOST_LINES = 5000
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class Line:
    """One line, with its numbers before and after."""

    kind: Literal["hunk", "added", "removed", "kept"]
    text: str
    old: int | None = None
    new: int | None = None


@dataclass
class File:
    """What happens to one file."""

    path: str
    notes: list[str] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    lines: list[Line] = field(default_factory=list)
    is_cut: bool = False


@dataclass(frozen=True)
class Diff:
    """The work against its base."""

    text: str = ""
    absence: str | None = None
    """Why there is none."""

    @property
    def is_cut(self) -> bool:
        """Whether only its start was stored."""
        return len(self.text.encode()) > limits.STORED_DIFF_BYTES

    def files(self) -> list[File]:
        """Split it up. Past a limit, lines are counted and not kept."""
        files, room = [], _MOST_LINES
        for section in re.split(r"^(?=diff --git )", self.text, flags=re.MULTILINE)[1:]:
            file = _file(section.removesuffix("\n").split("\n"))
            file.lines, file.is_cut = file.lines[:room], len(file.lines) > room
            room -= len(file.lines)
            files.append(file)
        return files


def diff_of(store: Store, run: History) -> Diff:
    """Return the diff of the work as it last stood."""
    if run.started.origin is None:
        return Diff(absence="This run worked in a folder, with no git, so it has no diff.")
    trees = [snapshot.tree for snapshot in map(_work_in, run.events) if snapshot]
    saves = [each for each in run.all(events.WorkSaved) if each.snapshot.tree in trees[-1:]]
    if digest := next((each.diff for each in saves if each.diff), None):
        if text := gzip.decompress(store.get(digest)).decode():
            return Diff(text)
    elif saves:
        return Diff(absence="This run was made by a devbot that stored no diffs.")
    elif trees and trees[-1] != trees[0]:
        return Diff(absence="The work holds a credential, so it is kept only in its worktree.")
    return Diff(absence="Nothing has been changed.")


def _work_in(event: events.Event) -> Snapshot | None:
    """A lane's files are not the run's until they are chosen or merged."""
    match event:
        case (
            events.WorkAdopted()
            | events.StepFinished()
            | events.RunFinished()
            | events.LaneMerged()
            | events.WorkSaved(branch=None)
            | events.AgentCallFinished(branch=None)
        ):
            return event.snapshot
    return None


def _file(lines: list[str]) -> File:
    named = _FILE.fullmatch(lines[0])
    file = File(_visible(named[1] if named else lines[0].removeprefix("diff --git ")))
    old = new = 0
    for line in lines[1:]:
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            file.lines.append(Line("hunk", _visible(line)))
        elif not file.lines:
            _read_header(file, _visible(line))
        elif line.startswith("+"):
            file.lines.append(Line("added", _visible(line[1:]), new=new))
            new, file.added = new + 1, file.added + 1
        elif line.startswith("-"):
            file.lines.append(Line("removed", _visible(line[1:]), old=old))
            old, file.removed = old + 1, file.removed + 1
        elif line.startswith(" "):
            file.lines.append(Line("kept", _visible(line[1:]), old, new))
            old, new = old + 1, new + 1
    return file


def _read_header(file: File, line: str) -> None:
    match line.split(" ", 2):
        case ["new", "file", mode]:
            file.notes.append("new link" if mode.endswith("120000") else "new")
        case ["deleted", *_]:
            file.notes.append("deleted")
        case ["Binary", *_]:
            file.notes.append("binary")
        case ["new", "mode", mode]:
            file.notes.append(f"mode {mode[-3:]}")
        case ["rename", "from", path]:
            file.notes.append(f"renamed from {path}")
        case ["rename", "to", path]:
            file.path = path


def _visible(line: str) -> str:
    rest = len(line) - _LONGEST_LINE
    text = line[:_LONGEST_LINE].removesuffix("\r")
    shown = _UNSEEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)
    return shown + (f" [{rest:,} more characters]" if rest > 0 else "")
