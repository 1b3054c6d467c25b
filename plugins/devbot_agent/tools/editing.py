"""Tools that change files. Each works out its changes, has them permitted, and makes just those."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches, unified_diff
from pathlib import Path

from devbot_agent.bench import Bench
from devbot_agent.permissions import Proposal
from devbot_agent.tools.diffs import parse_patch
from devbot_agent.workspace import ToolError, content_of

_BOM = "\ufeff"


@dataclass(frozen=True)
class Change:
    """One file's content, before and after. None is no file."""

    file: Path
    before: str | None
    after: str | None
    moved_from: Path | None = None


@dataclass(frozen=True)
class Editing:
    """`write`, `edit` and `patch`."""

    bench: Bench

    async def write(self, path: str, content: str) -> str:
        """Create a file, or replace the whole of one. To change part of a file, use edit.

        Args:
            path: The file. Its folders are made as needed.
            content: All of its text.
        """
        file = self._target("write", path)
        before = _current(file)
        return await self._make("write", [Change(file, before, _saved_as(before, content))])

    async def edit(self, path: str, old: str, new: str, replace_all: bool = False) -> str:
        """Replace text in a file that you have read.

        Args:
            path: The file.
            old: The exact text, with its indentation, and enough of it to occur only once.
            new: What takes its place.
            replace_all: Replace it wherever it occurs.
        """
        file = self._target("edit", path)
        before = content_of(file)
        old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
        # Only the replaced lines take the file's endings, so a file of mixed ones keeps the rest.
        crlf = old.replace("\n", "\r\n")
        if crlf in before and (old not in before or _is_crlf(before)):
            old, new = crlf, new.replace("\n", "\r\n")

        if not old or not (count := before.count(old)):
            raise ToolError(f"That text is not in {path}.{_nearest_line(old, before)}")
        if count > 1 and not replace_all:
            raise ToolError(
                f"That text occurs {count} times in {path}. Give more of it, or set replace_all."
            )
        return await self._make("edit", [Change(file, before, before.replace(old, new))])

    async def patch(self, diff: str) -> str:
        """Apply a unified diff to one or more files. If any hunk does not fit, nothing changes.

        Args:
            diff: With --- a/PATH, +++ b/PATH and @@ lines. /dev/null creates or deletes a file.
                Hunks are found by their context, so their numbers need not be exact.
        """
        changes: list[Change] = []
        for part in parse_patch(diff):
            source = self._target("patch", part.old) if part.old else None
            target = self._target("patch", part.new) if part.new else None
            if target and target != source and target.exists():
                raise ToolError(f"{part.new} exists already.")
            if {source, target} & {change.file for change in changes}:
                raise ToolError(f"The diff has {part.new or part.old} twice. Join its hunks.")

            before = content_of(source) if source else None
            mark = _BOM if before and before.startswith(_BOM) else ""
            after = mark + part.applied_to((before or "").removeprefix(mark))
            if source and source != target:
                changes.append(Change(source, before, None))
            if target:
                is_moved = source != target
                changes.append(Change(target, None if is_moved else before, after, source))
        return await self._make("patch", changes)

    def _target(self, tool: str, path: str) -> Path:
        try:
            file = self.bench.workspace.for_writing(path)
        except ToolError as error:
            raise self.bench.refusal(Proposal(tool, path), str(error)) from None
        # A failed edit tells what is in the file.
        if rule := self.bench.hiding("read", file):
            raise self.bench.refusal(Proposal(tool, path), f"the rule {rule} forbids it")
        return file

    async def _make(self, tool: str, changes: Sequence[Change]) -> str:
        workspace = self.bench.workspace
        if not (changes := [each for each in changes if each.before != each.after]):
            return "That changes nothing."
        names = tuple(workspace.name_of(change.file) for change in changes)
        contents = [(each.after or "").encode(errors="surrogateescape") for each in changes]
        diff = "".join(map(_diff_of, changes, names))
        await self.bench.permit(Proposal(tool, ", ".join(names), diff, names))

        # A person may have taken their time, and what they approved is that diff at that place.
        for change, name in zip(changes, names, strict=True):
            if workspace.resolve(name) != change.file or _current(change.file) != change.before:
                raise ToolError(f"{name} changed in the meantime, so nothing was written.")

        for change, content in zip(changes, contents, strict=True):
            if change.after is not None:
                change.file.parent.mkdir(parents=True, exist_ok=True)
                change.file.write_bytes(content)
                shutil.copymode(change.moved_from or change.file, change.file)
        for change in changes:
            if change.after is None:
                change.file.unlink()

        done = [f"{_verb(change)} {name}." for change, name in zip(changes, names, strict=True)]
        return "\n".join(done) + "".join(self.bench.guides_for(each.file) for each in changes)


def _current(file: Path) -> str | None:
    return content_of(file) if file.exists() else None


def _is_crlf(text: str) -> bool:
    return 2 * text.count("\r\n") > text.count("\n")


def _saved_as(before: str | None, content: str) -> str:
    """Give new content the BOM and the line endings of the old, which the model never saw."""
    if before and _is_crlf(before):
        content = content.replace("\r\n", "\n").replace("\n", "\r\n")
    return _BOM + content.removeprefix(_BOM) if before and before.startswith(_BOM) else content


def _nearest_line(old: str, text: str) -> str:
    first = next((line for line in old.splitlines() if line.strip()), "")[:200]
    lines = [line[:200] for line in text.splitlines()[:10_000]]
    if not (close := get_close_matches(first, lines, n=1)):
        return " Read the file again."
    return f" The line most like its first is {lines.index(close[0]) + 1}: {close[0]!r}"


def _diff_of(change: Change, name: str) -> str:
    before, after = (
        text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
        for text in (change.before, change.after)
    )
    lines = list(unified_diff(before, after, lineterm=""))[2:]
    return "\n".join([f"{_verb(change, done=False)} {name}", *lines, ""])


def _verb(change: Change, done: bool = True) -> str:
    verb = "Create" if change.before is None else "Delete" if change.after is None else "Change"
    return verb + "d" * done
