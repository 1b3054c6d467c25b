"""One Markdown file, read as a task."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from devbot.core import limits
from devbot.core.errors import ConfigError
from devbot.core.text import one_line, plain
from devbot.core.tracker import Attachment, Task
from devbot.trackers.markdown.files import read_text
from devbot.trackers.markdown.front_matter import FrontMatter
from devbot.trackers.markdown.headings import with_plain_headings

_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".bmp", ".avif"}
_PARSED_CHARACTERS = 64 * limits.KIB
_PLAIN_IMAGE = re.compile(r"!\[[^\[\]\n]{0,300}+\]\([^()\n]{1,300}+\)")
_MOST_LATE_IMAGES = 200


def read_ticket(path: Path) -> Task:
    """Read everything but the comments, which are kept elsewhere."""
    front = FrontMatter(read_text(path), path)
    lines = re.split(r"\r\n|\r|\n", front.body)
    if not front.body.strip():
        raise ConfigError(f"{path} has no text.", "Give it a heading and describe the work.")

    # Inline parsing is most of the cost, and only images need it.
    parser = MarkdownIt().disable([] if "![" in front.body else ["inline"])
    # Parsing a long log would take gigabytes. Past its start, a ticket is only searched for images.
    tokens = parser.parse(with_plain_headings(front.body[:_PARSED_CHARACTERS]))
    late = (
        found for found in _PLAIN_IMAGE.finditer(front.body) if found.end() > _PARSED_CHARACTERS
    )
    tokens += parser.parse("\n\n".join(found[0] for found in islice(late, _MOST_LATE_IMAGES)))

    title = ""
    for opening, text in pairwise(tokens):
        if opening.type == "heading_open" and opening.level == 0 and opening.map:
            title = " ".join(plain(text.content).split())
            del lines[slice(*opening.map)]
            break

    return Task(
        key=front.key,
        title=title or one_line(path.stem),
        reference=str(path),
        description=re.sub(r"\A\s*\n", "", plain("\n".join(lines))).rstrip(),
        status=front.status,
        closed=front.closed,
        created=front.created,
        project=front.project,
        type=front.type,
        labels=front.labels,
        attachments=tuple(dict.fromkeys(_images(tokens, path.resolve().parent))),
    )


def _images(tokens: Sequence[Token], folder: Path) -> Iterator[Attachment]:
    for token in tokens:
        for child in token.children or []:
            if child.type == "image" and (
                image := _image(unquote(str(child.attrs["src"])), folder)
            ):
                yield image


def _image(source: str, folder: Path) -> Attachment | None:
    """A ticket must not be able to hand the agent any file of the machine."""
    try:
        path = (folder / source).resolve()
        if (
            path.is_relative_to(folder)
            and path.suffix.lower() in _IMAGE_SUFFIXES
            and path.is_file()
        ):
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
            return Attachment(
                id=digest, name=path.name, location=str(path), size=path.stat().st_size
            )
    except (OSError, RuntimeError, ValueError):
        # The source is no usable path, such as a long URL. It is still in the description.
        pass
    return None
