"""The folders that the agent's tools may touch."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from devbot.api import limits

FILE_BYTES = 16 * limits.MIB


class ToolError(Exception):
    """A tool did not do what was asked. The model is told why, and goes on."""


@dataclass(frozen=True)
class Workspace:
    """One folder to work in, and others to read. Every path here has its links followed."""

    root: Path
    also_readable: Sequence[Path] = ()

    def resolve(self, path: str) -> Path:
        """Return where a path really leads."""
        try:
            return Path(os.path.realpath(self.root / path))
        except ValueError:
            raise ToolError(f"{path!r} is not a path.") from None

    def for_reading(self, path: str) -> Path:
        """Return the real file or folder, if it may be read."""
        real = self.resolve(path)
        if path.startswith("~/") or not self.is_readable(real):
            raise ToolError(f"{path} is outside the workspace, {self.root}.")
        return real

    def for_writing(self, path: str) -> Path:
        """Return the real file, if it may be changed."""
        real = self.resolve(path)
        if path.startswith("~/") or not real.is_relative_to(self.root):
            raise ToolError(f"{path} is outside the workspace, {self.root}.")
        if self.is_guarded(real):
            raise ToolError(f"{path} is git's own, or holds credentials, and is not for editing.")
        return real

    def is_readable(self, real: Path) -> bool:
        """Say whether a real path is one that the tools may read."""
        is_ours = any(map(real.is_relative_to, (self.root, *self.also_readable)))
        return is_ours and not _holds_credentials(real)

    def is_guarded(self, real: Path) -> bool:
        """Say whether a real path under the root is git's own, or devbot's credentials."""
        parts = [part.casefold() for part in real.relative_to(self.root).parts]
        return ".git" in parts or _holds_credentials(real)

    def name_of(self, real: Path) -> str:
        """Name a path as the repository does, when it is in the repository."""
        return str(real.relative_to(self.root) if real.is_relative_to(self.root) else real)

    def files(self, top: Path) -> Iterator[Path]:
        """Yield the readable files under `top` in order, less those that git ignores."""
        if not top.is_dir():
            yield from filter(Path.is_file, [top])
            return
        above = [each for each in reversed(top.parents) if each.is_relative_to(self.root)]
        ignores = {folder: _ignores_in(folder) for folder in above}
        # Whoever names an ignored folder wants to see inside it.
        ignores = {} if _is_ignored(top, "/", ignores) else ignores

        for here, folders, names in os.walk(top):
            folder = Path(here)
            ignores = {at: spec for at, spec in ignores.items() if folder.is_relative_to(at)}
            ignores[folder] = _ignores_in(folder)
            folders[:] = sorted(n for n in folders if not _is_ignored(folder / n, "/", ignores))
            for file in (folder / name for name in sorted(names)):
                real = self.resolve(str(file)) if file.is_symlink() else file
                if not _is_ignored(file, "", ignores) and self.is_readable(real) and real.is_file():
                    yield file


def content_of(file: Path) -> str:
    """Read a text file so that writing it back changes no byte, whatever its encoding."""
    if not file.is_file():
        raise ToolError(f"{file.name} is not a file." if file.exists() else f"There is no {file}.")
    if file.stat().st_size > FILE_BYTES:
        raise ToolError(f"{file.name} is over the limit of 16 MiB. Use the shell for it.")
    if b"\0" in (data := file.read_bytes()):
        raise ToolError(f"{file.name} is binary, or UTF-16. Use the shell for it.")
    return data.decode(errors="surrogateescape")


def _holds_credentials(real: Path) -> bool:
    return [part.casefold() for part in real.parts[-2:]] == [".devbot", ".env"]


def _ignores_in(folder: Path) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(
            content_of(folder / ".gitignore").lstrip("\ufeff").splitlines()
        )
    except (ToolError, OSError, ValueError):
        return GitIgnoreSpec([])


def _is_ignored(path: Path, suffix: str, ignores: dict[Path, GitIgnoreSpec]) -> bool:
    if path.name == ".git":
        return True
    for folder, spec in reversed(ignores.items()):
        verdict = spec.check_file(f"{path.relative_to(folder)}{suffix}").include
        if verdict is not None:
            return verdict
    return False
