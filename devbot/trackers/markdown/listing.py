"""One Markdown file, as a search sees it. Its body is not parsed, so that a poll stays cheap."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from devbot.core.errors import ConfigError, NotFoundError
from devbot.core.priorities import NORMAL_PRIORITY, priority_from_labels, priority_from_name
from devbot.core.text import one_line
from devbot.core.tracker import Listing
from devbot.trackers.markdown.files import read_text
from devbot.trackers.markdown.front_matter import FrontMatter
from devbot.trackers.markdown.headings import with_plain_headings

_FENCED = re.compile(r"^ {0,3}(```+|~~~+).*?(?:^ {0,3}\1|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^ {0,3}#{1,6}[ \t]+(.*)|^(\S.*)\n {0,3}(?:=+|-+)[ \t]*$", re.MULTILINE)


@dataclass(frozen=True)
class Entry:
    """A file that was read once."""

    path: Path
    version: str
    front: FrontMatter | None
    """None if it cannot be read. Fetching it then says why."""

    @property
    def key(self) -> str:
        """As `Task.key`."""
        return self.front.key if self.front else one_line(self.path.stem)

    def listing(self) -> Listing:
        """Describe the ticket."""
        name, front = one_line(self.path.stem), self.front
        if front is None:
            return Listing(reference=str(self.path), key=name, title=name, version=self.version)

        return Listing(
            reference=str(self.path),
            key=front.key,
            title=_title(front.body) or name,
            version=self.version,
            project=front.project,
            labels=front.labels,
            components=front.components,
            priority=_priority(front),
            created=_created(front, self.path),
            closed=front.closed,
        )


def read_entry(path: Path) -> Entry:
    """Read a file, even a broken one. Raise a `NotFoundError` if there is none."""
    content, front = "", None
    try:
        content = read_text(path)
        front = FrontMatter(content, path)
    except NotFoundError:
        raise
    except ConfigError as error:
        content = content or str(error)
    return Entry(path, hashlib.sha256(content.encode(errors="replace")).hexdigest()[:16], front)


def _title(body: str) -> str:
    found = _HEADING.search(_FENCED.sub("", with_plain_headings(body)))
    words = (found[1] or found[2] or "").split() if found else []
    return " ".join(words[:-1] if words and not words[-1].strip("#") else words)


def _priority(front: FrontMatter) -> int:
    if front.priority is None:
        return priority_from_labels(front.labels)
    return priority_from_name(front.priority) or NORMAL_PRIORITY


def _created(front: FrontMatter, path: Path) -> datetime | None:
    if front.created:
        return front.created
    with suppress(OSError):
        return datetime.fromtimestamp(path.stat().st_mtime, UTC)
    return None
