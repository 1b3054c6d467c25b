"""Git LFS objects. A worktree has a store of its own, and finds the user's as it does commits."""

import os
import shutil
import tempfile
from hashlib import file_digest
from pathlib import Path

from devbot.process.files import plain_file, within


def lend_lfs(store: Path, theirs: Path, git_dir: Path) -> list[Path]:
    """Return more alternates for a worktree: git-lfs looks only in `lfs` beside each of them."""
    if store == theirs / "lfs":
        return []
    (git_dir / "lent/objects").mkdir(parents=True)
    (git_dir / "lent/lfs").symlink_to(store)
    return [git_dir / "lent/objects"]


def collect_lfs(git_dir: Path, store: Path) -> None:
    """Add a worktree's new objects to the user's store, if they are what their names say."""
    if not within(git_dir, "lfs/objects/any"):
        return
    for folder, _, names in os.walk(git_dir / "lfs/objects"):
        for name in names:
            target = store / "objects" / name[:2] / name[2:4] / name
            source = plain_file(Path(folder), name)
            if source and not target.exists() and _digest(source) == name:
                target.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=target.parent) as drafts:
                    shutil.copyfile(source, Path(drafts, name)).replace(target)


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return file_digest(content, "sha256").hexdigest()
