"""Keeping text from being obeyed: GitLab runs a line such as `/merge` with the token's rights."""

import re

from devbot.api import closing_nothing, fenced_lines

_GAP = "\u200b"  # a zero-width space
# Any word, in code too: commands are added often, and releases differ on what counts as code.
_COMMAND = r"(?=/[\w-]+(?:[\s\0]|$))"
_LIVE = re.compile(rf"^([^\S\n]*){_COMMAND}", re.MULTILINE)
_INERT = re.compile(rf"^([^\S\n]*){_GAP}{_COMMAND}", re.MULTILINE)


def inert(markdown: str) -> str:
    """Make a note's text run no quick action."""
    # GitLab drops carriage returns before it looks, so one could hide a command.
    return _LIVE.sub(rf"\1{_GAP}", markdown.replace("\r", ""))


def inert_description(markdown: str) -> str:
    """Do the same for a merge request, whose code blocks could close issues too."""
    lines = inert(markdown).split("\n")
    code = fenced_lines(lines)
    return "\n".join(closing_nothing(line) if n in code else line for n, line in enumerate(lines))


def as_written(markdown: str) -> str:
    """Undo `inert`, so that a note that needs no edit is seen to need none."""
    return _INERT.sub(r"\1", markdown)
