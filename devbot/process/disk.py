"""Noticing a full disk, which programs report in many ways or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from devbot.core import limits
from devbot.core.errors import DiskError


def require_room(folder: Path) -> None:
    """Raise if a folder's disk is as good as full. A write that fails leaves a little free."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return  # Whatever needs the folder will say what is wrong with it.
    # A file system that does not count its blocks or its files gives a total of none.
    has_no_blocks = disk.f_blocks and disk.f_bavail * disk.f_frsize < limits.FREE_BYTES
    if has_no_blocks or (disk.f_files and disk.f_favail < limits.FREE_FILES):
        raise DiskError.full(folder)


@contextmanager
def blaming_disk(folder: Path) -> Iterator[None]:
    """Turn any error inside into a `DiskError`, if the disk is behind it."""
    try:
        yield
    except Exception as error:
        require_room(folder)
        if isinstance(error, OSError) and (found := DiskError.behind(error, folder)):
            raise found from error
        raise
