"""What git says of the remote's branches."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from devbot.core import limits
from devbot.core.errors import DevbotError
from devbot.core.remote import Remote
from devbot.process.tools import run_tool

# These would aim git at the repository that devbot was started in.
_LOCATORS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")

Fit = Literal["merged", "conflicts", "apart"]


class Branches:
    """The branches of one remote. Only of a path can more be told than their tips."""

    def __init__(self, remote: Remote, cwd: Path, env: Mapping[str, str]) -> None:
        self._remote = remote
        self._cwd = cwd
        self._env = {name: value for name, value in env.items() if name not in _LOCATORS}
        self._fits: dict[tuple[str, str], Fit] = {}

    @property
    def folder(self) -> Path | None:
        """Where the remote is, if it is a path that exists."""
        # Git finds `name.git` for a remote written as `name`.
        places = (Path(self._remote.path + end).absolute() for end in ("", ".git"))
        return next(filter(Path.exists, places), None) if self._remote.scheme == "file" else None

    def tips(self) -> dict[str, str] | None:
        """Map each branch to its commit, or return None if the remote does not answer."""
        if self._remote.scheme == "file":
            ended = self._inside(
                "for-each-ref", "--format=%(objectname)%09%(refname)", "refs/heads"
            )
        else:
            ended = self._git(self._cwd, self._env, "ls-remote", "--heads", "--", self._remote.url)
        if ended is None or ended.returncode:
            return None
        lines = ended.stdout.decode(errors="replace").split("\n")[:-1]
        return {name: tip for tip, _, name in (line.partition("\trefs/heads/") for line in lines)}

    def fit(self, head: str, base: str) -> Fit:
        """Tell whether one commit's work is in another, or would conflict with it."""
        if (head, base) not in self._fits:
            self._fits[head, base] = self._try_merge(head, base)
        return self._fits[head, base]

    def _try_merge(self, head: str, base: str) -> Fit:
        if self._exit_code("merge-base", "--is-ancestor", "--", head, base) == 0:
            return "merged"
        found = self._inside("rev-parse", "--git-path", "objects", f"{base}^{{tree}}")
        if self.folder is None or found is None or found.returncode:
            return "apart"
        objects, tree = found.stdout.splitlines()

        # A trial merge writes objects, which do not belong in the remote.
        with tempfile.TemporaryDirectory() as scratch:
            alternates = Path(scratch, "info", "alternates")
            alternates.parent.mkdir()
            alternates.write_bytes(bytes(self.folder / os.fsdecode(objects)))
            trial = self._inside(
                "merge-tree", "--write-tree", "--", base, head, GIT_OBJECT_DIRECTORY=scratch
            )
        if trial is None or not trial.stdout:
            return "apart"
        if trial.returncode:
            return "conflicts"
        # After a squash or a rebase, the branch has changes and merging them adds nothing.
        adds_nothing = trial.stdout.strip() == tree
        if adds_nothing and self._exit_code("diff", "--quiet", f"{base}...{head}", "--") == 1:
            return "merged"
        return "apart"

    def _exit_code(self, *args: str) -> int | None:
        return ended.returncode if (ended := self._inside(*args)) else None

    def _inside(self, *args: str, **more: str) -> subprocess.CompletedProcess[bytes] | None:
        if (folder := self.folder) is None:
            return None
        # A folder that is no repository must not be taken for the one around it.
        ceiling = {"GIT_CEILING_DIRECTORIES": str(folder.resolve().parent)}
        return self._git(folder, self._env | ceiling | more, *args)

    def _git(
        self, cwd: Path, env: dict[str, str], *args: str
    ) -> subprocess.CompletedProcess[bytes] | None:
        env = env | {"GIT_TERMINAL_PROMPT": "0"}
        try:
            return run_tool(["git", *args], cwd=cwd, env=env, timeout=limits.REQUEST_SECONDS)
        except (DevbotError, OSError):
            return None
