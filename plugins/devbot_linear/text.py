"""Where Linear's Markdown means more than other Markdown does: uploads, mentions and sections."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from urllib.parse import unquote

from devbot.api import Attachment, fenced_lines

_GAP = "\u200b"
_PROFILE = re.compile(r"(?<=/pro)(?=files/)", re.IGNORECASE)
_WORKSPACE_URL = re.compile(r"linear\.app/\S+", re.IGNORECASE)
_SECTION = re.compile(r"^[\s>]*?(?=\+\+\+|>>>)")
_IMAGE = re.compile(r"(?<=!)(?=\[)")


def literal(markdown: str) -> str:
    """Keep Linear from acting on text.

    A profile's URL would mention that person, an image would be fetched, and a section that is
    left open would swallow the marker.
    """
    lines = markdown.split("\n")
    code = fenced_lines(lines)
    return "\n".join(line if at in code else _prose(line) for at, line in enumerate(lines))


def uploads_in(markdown: str, store: str) -> Iterator[Attachment]:
    """Find the files under the URL `store` that a text embeds or links to."""
    label = r"(?:\[(?P<name>(?:\\.|[^\[\]\\\n]){0,255})\]\(<?)?"
    for found in re.finditer(rf"{label}{re.escape(store)}(?P<path>[\w%/.~-]*[\w])", markdown):
        name = re.sub(r"\\(.)", r"\1", found["name"] or "")
        yield Attachment(
            # Without its query, which may be a signature that differs each time.
            id=found["path"],
            name=name if name and store not in name else unquote(PurePosixPath(found["path"]).name),
            location=store + found["path"],
        )


def _prose(line: str) -> str:
    line = _WORKSPACE_URL.sub(lambda url: _PROFILE.sub(_GAP, url[0]), line)
    return _IMAGE.sub(_GAP, _SECTION.sub(rf"\g<0>{_GAP}", line))
