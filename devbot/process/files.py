"""Handling files that agent-written code has had its hands on, without following its links."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path, PurePosixPath


def delete(path: Path) -> None:
    """Remove a file, link or folder, if it is there."""
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        # Some tools, such as Go, leave read-only folders.
        path.chmod(stat.S_IRWXU)
        for folder, names, _ in os.walk(path):
            for inner in (Path(folder, name) for name in names):
                if not inner.is_symlink():
                    inner.chmod(stat.S_IRWXU)
        shutil.rmtree(path)


def within(root: Path, name: str) -> Path | None:
    """Return a path under `root`, unless the way to it leads through a link or out of `root`."""
    parts = _parts(name)
    folders = (root.joinpath(*parts[:depth]) for depth in range(1, len(parts)))
    return root.joinpath(*parts) if parts and not any(map(Path.is_symlink, folders)) else None


def plain_file(root: Path, name: str) -> Path | None:
    """Return a file under `root` that is safe to read: no link, and no pipe that would block."""
    file = within(root, name)
    return file if file and not file.is_symlink() and file.is_file() else None


def cleared(root: Path, name: str) -> Path:
    """Return a path under `root` that is free to be made, with real folders all the way to it."""
    if not (parts := _parts(name)):
        raise ValueError(f"{name!r} is not a path inside {root}")
    for depth in range(1, len(parts)):
        folder = root.joinpath(*parts[:depth])
        if folder.is_symlink() or not folder.is_dir():
            delete(folder)
            folder.mkdir(parents=True)
    delete(path := root.joinpath(*parts))
    return path


def copy(source: Path, target: Path) -> None:
    """Copy a file or a folder to a free path. Links stay links, and pipes are left out."""
    if source.is_symlink() or source.is_file():
        shutil.copy2(source, target, follow_symlinks=False)
    elif source.is_dir():
        target.mkdir()
        for entry in source.iterdir():
            copy(entry, target / entry.name)
        shutil.copymode(source, target)


def _parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(name)
    return () if path.is_absolute() or ".." in path.parts else path.parts
