"""Conflict markers, and the size of a change."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from devbot.api import Finding
from devbot.git.blobs import Blobs
from devbot.git.unpushed import Edit

# `=======` alone is also an underline, and no conflict leaves it without one of these.
_MARKER = re.compile(rb"^(?:<{7,}|>{7,}|\|{7,}) [^\s<>|][^\r\n]*|^<{7}(?=\r?$)", re.MULTILINE)
_BANNER_ENDS = (b"<<<", b">>>", b"|||")


def conflict_markers(edits: Sequence[Edit], blobs: Blobs) -> Iterator[Finding]:
    """Find the first marker that each file gains."""
    for edit in edits:
        content = blobs.text(edit.new)
        had: Counter[bytes] = Counter()
        for blob in (edit.old, *edit.merged):
            had |= Counter(_MARKER.findall(blobs.text(blob)))
        for marker in _MARKER.finditer(content):
            had[marker[0]] -= 1
            if had[marker[0]] < 0 and not (b" " in marker[0] and marker[0].endswith(_BANNER_ENDS)):
                yield Finding(
                    priority="high",
                    category="conflict-marker",
                    file=edit.path,
                    line=str(content.count(b"\n", 0, marker.start()) + 1),
                    issue="A conflict marker is left in the file.",
                    suggestion="Resolve the conflict, and remove its markers.",
                )
                break


def lines_changed(edit: Edit, blobs: Blobs) -> int:
    """Count the lines added and removed, also in text that an attribute calls binary."""
    if edit.lines is not None:
        return edit.lines
    new, *olds = (Counter(blobs.text(b).splitlines()) for b in (edit.new, edit.old, *edit.merged))
    in_any, in_all = olds[0], olds[0]
    for old in olds[1:]:
        in_any, in_all = in_any | old, in_all & old
    return (new - in_any).total() + (in_all - new).total()


def oversize(count: int, unit: str, limit: int | None, option: str) -> Iterator[Finding]:
    """Find a count that is over its limit."""
    if limit is not None and count > limit:
        yield Finding(
            priority="high",
            category="size",
            issue=f"The work changes {count:,} {unit}, and `{option}` is {limit:,}.",
            suggestion="Leave out what the ticket does not need, such as generated files.",
        )
