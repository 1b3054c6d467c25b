"""Keeping the hooks that set-up left, where they are among the files that the agent edits."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from devbot.git.worktree import Worktree
from devbot.process.files import cleared, copy, within

_COPIES = "untracked-hooks"


@dataclass(frozen=True)
class HookGuard:
    """The hooks as they were after set-up."""

    folder: str
    programs: list[str]
    untracked: list[str]
    """The folder's files that are no part of the work, of which there are copies."""

    @classmethod
    def of(cls, worktree: Worktree) -> Self:
        """Read what `keep` noted."""
        note = worktree.git_dir.read("hooks")
        return cls(**json.loads(note)) if note else cls(str(worktree.git_dir.path), [], [])

    @classmethod
    def keep(cls, worktree: Worktree, folder: Path) -> None:
        """Note the hooks in a folder, and copy the files that git could not bring back."""
        folder, untracked = folder.resolve(), []
        if folder.is_relative_to(worktree.path.resolve()):
            inside = f":(literal){folder.relative_to(worktree.path.resolve())}"
            others = worktree.git.fields("ls-files", "-z", "--others", "--", inside)
            untracked = [path for path in others if path[-1] != "/" and within(worktree.path, path)]
        for path in untracked:
            copy(worktree.path / path, cleared(worktree.git_dir.notes, f"{_COPIES}/{path}"))
        programs = [hook.name for hook in folder.glob("*") if not hook.suffix and is_program(hook)]
        worktree.git_dir.write("hooks", json.dumps(asdict(cls(str(folder), programs, untracked))))

    def put_back(self, worktree: Worktree) -> None:
        """Undo all that was done to the untracked files, as by `git clean`."""
        for path in self.untracked:
            copy(worktree.git_dir.notes / _COPIES / path, cleared(worktree.path, path))

    def lost(self) -> list[str]:
        """Name the hooks that git would no longer run."""
        return sorted(name for name in self.programs if not is_program(Path(self.folder, name)))

    def changed(self, worktree: Worktree) -> list[str]:
        """Name the tracked hooks that the work changes or removes."""
        folder, root = Path(self.folder), worktree.path.resolve()
        # husky's generated hooks, in `.husky/_`, call the tracked ones above them.
        folder = folder.parent if folder.name == "_" else folder
        if not folder.is_relative_to(root):
            return []
        paths = [c.old_path or c.path for c in worktree.changes() if c.status != "added"]
        return [path for path in paths if (root / path).is_relative_to(folder)]


def is_program(path: Path) -> bool:
    """Say whether git would run a file as a hook."""
    return path.is_file() and os.access(path, os.X_OK)
