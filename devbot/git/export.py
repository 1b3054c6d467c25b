"""Writing a commit's files out to be read, with no worktree."""

import tempfile
from pathlib import Path

from devbot.git.repository import Repository


def write_out(repository: Repository, commit: str, only: str | None, target: Path) -> Path:
    """Make the folder `target`, whole or not at all, with all files or `only` one folder's."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        (files := Path(scratch, "files")).mkdir()
        # Configuration is never in LFS, and the rest need not be downloaded to read it.
        env = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_LFS_SKIP_SMUDGE": "1"}
        whole = ("-c", "core.sparseCheckout=false", f"--work-tree={files}")
        git = repository.git.with_env(env).with_options(*whole)
        entry = git("ls-tree", commit, "--", only) if only else None
        if entry and entry.startswith("040000"):
            git("read-tree", "-u", f"--prefix={only}/", f"{commit}:{only}")
        elif entry != "":  # A link may lead anywhere in the tree.
            git("read-tree", "--reset", "-u", commit)
        return files.rename(target)
