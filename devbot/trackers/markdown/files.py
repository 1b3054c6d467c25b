"""Reading and replacing the text files that hold tickets and their comments."""

import shutil
from errno import EDQUOT, ENOSPC
from pathlib import Path
from uuid import uuid4

from devbot.core import limits
from devbot.core.errors import ConfigError, DiskError, NotFoundError, ServiceError


def read_text(path: Path) -> str:
    """Read a UTF-8 file as it is, with any BOM and its own line endings."""
    try:
        if not path.is_file():
            raise NotFoundError(f"There is no file at {path}.", "Check the ticket's path.")
        with path.open("rb") as file:
            data = file.read(limits.TICKET_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error

    if len(data) > limits.TICKET_BYTES:
        raise ConfigError(
            f"{path} is over the limit of {limits.TICKET_BYTES // limits.MIB} MiB for a ticket.",
            "Shorten it, or split it into several tickets.",
        )

    try:
        # UTF-16 without a BOM often decodes as UTF-8 too. Its NULs give it away.
        return data.replace(b"\0", b"\xff").decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path} is not UTF-8 text (line {line}).", "Save it as UTF-8.") from None


def write_text(path: Path, text: str) -> None:
    """Write a file all at once, through any symlink and with the mode that it had."""
    target = path.resolve()
    draft = target.with_name(f".devbot-{uuid4().hex}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(text.encode(errors="replace"))
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        if error.errno in (ENOSPC, EDQUOT):
            raise DiskError.full(target) from error
        raise ServiceError(
            f"Cannot write {target}: {error.strerror}.", "Make its folder writable."
        ) from error
