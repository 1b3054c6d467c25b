"""Reading files out of git as they are stored, whatever `.gitattributes` says of them."""

import io
import re
from collections.abc import Iterable
from pathlib import Path

from devbot.core import limits
from devbot.core.errors import GitError
from devbot.git.command import Git, complaint

FILE_BYTES = 16 * limits.MIB
TOTAL_BYTES = 256 * limits.MIB

_LFS_POINTER = re.compile(rb"version https://\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n")


class Blobs:
    """The content of files, up to a limit for each and for all."""

    def __init__(self, git: Git, lfs_store: Path) -> None:
        self._git, self._lfs_store = git, lfs_store
        self._content: dict[str, bytes | None] = {}
        self._room = TOTAL_BYTES

    def load(self, blobs: Iterable[str | None]) -> None:
        """Read many at once. The smallest go first, so that one large file crowds out no others."""
        if not (wanted := {blob for blob in blobs if blob and blob not in self._content}):
            return
        self._content |= dict.fromkeys(wanted)
        listing = self._git("cat-file", "--batch-check", stdin="\n".join(wanted).encode())
        # A submodule's commit, and a file that a partial clone lacks, are listed as missing.
        found = [line.split() for line in listing.splitlines() if " blob " in line]
        sizes = sorted((int(size), blob) for blob, _, size in found)
        fitting = [(size, blob) for size, blob in sizes if self._take_room(size)]

        names = "\n".join(blob for _, blob in fitting)
        ended = self._git.attempt("cat-file", "--batch", stdin=names.encode())
        if ended.returncode:
            ended.stdout = b""
            raise GitError(f"git cat-file failed: {complaint(ended)}")
        stream = io.BytesIO(ended.stdout)
        for size, blob in fitting:
            stream.readline()
            self._content[blob] = self._behind_pointer(stream.read(size + 1)[:-1])

    def read(self, blob: str | None) -> bytes | None:
        """Return a file's content, which is empty for no file, or None if it is over a limit."""
        self.load([blob])
        return self._content[blob] if blob else b""

    def text(self, blob: str | None) -> bytes:
        """Return a file's content, or nothing if it is binary or over a limit."""
        content = self.read(blob) or b""
        return b"" if b"\0" in content[:8000] else content

    def _take_room(self, size: int) -> bool:
        fits = size <= min(FILE_BYTES, self._room)
        self._room -= size * fits
        return fits

    def _behind_pointer(self, content: bytes) -> bytes | None:
        if pointer := _LFS_POINTER.match(content):
            name = pointer[1].decode()
            stored = self._lfs_store / "objects" / name[:2] / name[2:4] / name
            if stored.is_file():
                return stored.read_bytes() if self._take_room(stored.stat().st_size) else None
        return content
