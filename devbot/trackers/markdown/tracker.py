"""The `markdown` tracker."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from devbot.core import limits
from devbot.core.adapters import AdapterContext
from devbot.core.errors import ConfigError, NotFoundError
from devbot.core.text import slug
from devbot.core.tracker import Attachment, Comment, Listing, Task, Vetting, same_status
from devbot.trackers.markdown.files import read_text, write_text
from devbot.trackers.markdown.folder import Folder
from devbot.trackers.markdown.front_matter import FrontMatter
from devbot.trackers.markdown.listing import read_entry
from devbot.trackers.markdown.ticket import read_ticket
from devbot.trackers.references import is_markdown_path

# A comment's id and file name is the time at which it was written.
_COMMENT_ID = "%Y%m%dT%H%M%S.%fZ"
_COMMENT_FILES = "[0-9]" * 8 + "T" + "[0-9]" * 6 + ".*Z.md"


class MarkdownTracker:
    """Tickets are files. devbot changes only their status, and keeps comments in its own home."""

    max_comment_length = 65_536

    def __init__(self, context: AdapterContext) -> None:
        self._context = context
        folder = context.env.get("DEVBOT_TASKS_DIR", "").strip()
        self._root = self._absolute(folder) if folder else None
        self._searched: Folder | None = None

    def check(self) -> str:
        """Say where tickets are looked for. There is no credential to prove."""
        if self._root is None:
            return "Markdown files"
        self._folder()
        return f"Markdown files in {self._root}"

    def identify(self, reference: str) -> str:
        """Name the file itself, whichever path, link or key leads to it."""
        return f"markdown:{os.path.realpath(self._locate(reference))}"

    def fetch(self, reference: str) -> Task:
        """Read a ticket, given its path or its key."""
        task = read_ticket(self._locate(reference))
        return task.model_copy(update={"comments": tuple(self.comments(task))})

    def search(self, query: str) -> Iterator[Listing]:
        """List the matching tickets in `DEVBOT_TASKS_DIR`, by path."""
        self._searched = self._folder()
        yield from (entry.listing() for entry in self._searched.search(query))

    def look_up(self, references: Sequence[str]) -> Iterator[Listing]:
        """Read each ticket's file."""
        for reference in references:
            with suppress(NotFoundError):
                yield read_entry(self._locate(reference)).listing()

    def blockers(self, listing: Listing) -> Sequence[str]:
        """Name what `blocked_by` lists, less the tickets that are closed."""
        front = _front_matter(Path(listing.reference))
        if not front or not front.blocked_by:
            return []

        self._searched = self._searched or self._folder()
        blockers = []
        for name in front.blocked_by:
            # A slip in a name must not start the work early.
            if not (paths := self._searched.named(name)):
                blockers.append(f"{name} (not found)")
            for other in map(_front_matter, paths):
                if not other or not other.closed:
                    blockers.append(other.key if other else name)
        return [*dict.fromkeys(blockers)]

    def vet(self, task: Task) -> Vetting:
        """Trust it: the files are the operator's own."""
        return Vetting()

    def download(self, attachment: Attachment) -> Iterator[bytes]:
        """Stream an embedded image from beside the ticket."""
        try:
            with Path(attachment.location).open("rb") as file:
                yield from iter(lambda: file.read(limits.MIB), b"")
        except OSError as error:
            raise NotFoundError(f"Cannot read {attachment.location}: {error.strerror}.") from error

    def comments(self, task: Task) -> Sequence[Comment]:
        """Read the comments that devbot has kept for this ticket."""
        return [
            Comment(
                id=path.stem,
                author="devbot",
                body=read_text(path).removesuffix("\n"),
                created=datetime.fromisoformat(path.stem),
                own_account=True,
            )
            for path in sorted(self._comment_folder(task).glob(_COMMENT_FILES))
        ]

    def add_comment(self, task: Task, markdown: str) -> str:
        """Keep a comment as a file of its own."""
        comment_id = datetime.now(UTC).strftime(_COMMENT_ID)
        write_text(self._comment_folder(task) / f"{comment_id}.md", markdown + "\n")
        return comment_id

    def edit_comment(self, task: Task, comment_id: str, markdown: str) -> None:
        """Replace a comment's file."""
        path = self._comment_folder(task) / f"{comment_id}.md"
        if not path.is_file():
            raise NotFoundError(f"The comment {path} no longer exists.")
        write_text(path, markdown + "\n")

    def statuses(self) -> None:
        """Any name will do."""

    def move(self, task: Task, status: str) -> None:
        """Set `status` in the front matter, and change no other byte."""
        path = Path(task.reference)
        front = FrontMatter(read_text(path), path)
        if not same_status(front.status, status):
            write_text(path, front.with_status(" ".join(status.split())))

    def link(self, task: Task, url: str, title: str) -> None:
        """Do nothing: a file has no links, and the outcome comment names the pull request."""

    def _locate(self, reference: str) -> Path:
        path = self._absolute(reference)
        if self._root is None:
            return path
        if not is_markdown_path(reference):
            return self._folder().find(reference)
        if Path(reference).is_absolute():
            return path

        in_folder = self._absolute(str(self._root / reference))
        return in_folder if os.path.lexists(in_folder) and not os.path.lexists(path) else path

    def _absolute(self, written: str) -> Path:
        # Env files do not expand `~`. A linked file keeps its own name, which may be its key.
        path = self._context.cwd / os.path.expanduser(written)  # noqa: PTH111
        return Path(os.path.realpath(path.parent), path.name)

    def _folder(self) -> Folder:
        if self._root is None:
            raise ConfigError(
                "DEVBOT_TASKS_DIR is not set.", "Set it to the folder of your Markdown tickets."
            )
        return Folder(self._root)

    def _comment_folder(self, task: Task) -> Path:
        path = Path(task.reference).resolve()
        digest = hashlib.sha256(bytes(path)).hexdigest()[:12]
        return self._context.home / "tickets" / f"{slug(path.stem)}-{digest}"


def _front_matter(path: Path) -> FrontMatter | None:
    try:
        return read_entry(path).front
    except NotFoundError:
        return None
