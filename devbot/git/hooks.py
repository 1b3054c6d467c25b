"""The repository's hooks, which run in the worktree with no credentials."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from devbot.core import limits
from devbot.core.agent import Exit
from devbot.core.text import listed
from devbot.git.command import QUIET
from devbot.git.hook_guard import HookGuard, is_program
from devbot.git.worktree import Worktree
from devbot.process.files import cleared
from devbot.process.launcher import Launch, Launcher

# git-lfs's own pre-push hook would upload with no credentials. devbot uploads the objects itself.
_ENV = {"GIT_LFS_SKIP_PUSH": "1", "GIT_TERMINAL_PROMPT": "0"}


@dataclass(frozen=True)
class Hooks:
    """Runs hooks, and the git commands that call them."""

    worktree: Worktree
    launcher: Launcher
    log: Path
    timeout: float = limits.COMMAND_SECONDS

    def install(self, warn: Callable[[str], None]) -> None:
        """Give the worktree the hooks that the user's checkout has and set-up did not provide."""
        repository = self.worktree.repository
        named = self._named()
        if named is None:
            for hook in (repository.git_dir / "hooks").glob("*"):
                git_dir, name = self.worktree.git_dir.path, f"hooks/{hook.name}"
                if not hook.suffix and is_program(hook) and not (git_dir / name).exists():
                    shim = cleared(git_dir, name)
                    # Not a copy or a link: a hook may look for files beside itself.
                    shim.write_bytes(
                        os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(hook))} "$@"\n')
                    )
                    shim.chmod(0o755)
        elif not (self.worktree.path / named).exists():
            if (repository.root / named).is_dir():
                self.worktree.git(
                    "config", "--replace-all", "core.hooksPath", str(repository.root / named)
                )
            else:
                warn(f"No git hooks ran: core.hooksPath names {named}, which does not exist.")
        HookGuard.keep(self.worktree, self._folder(named))

    def doubts(self) -> list[str]:
        """Say what the work has done to the hooks, which a reviewer should know."""
        guard, doubts = HookGuard.of(self.worktree), []
        guard.put_back(self.worktree)
        if lost := guard.lost():
            doubts.append(
                f"These git hooks did not run, as they were removed or made not executable: "
                f"{listed(lost)}."
            )
        if changed := guard.changed(self.worktree):
            doubts.append(
                f"The work changes the git hooks, so it was not held to them as they were: "
                f"{listed(changed)}."
            )
        return doubts

    def find(self, name: str) -> Path | None:
        """Return a hook's program, if there is one."""
        HookGuard.of(self.worktree).put_back(self.worktree)
        hook = self._folder(self._named()) / name
        return hook if is_program(hook) else None

    def run(self, name: str, *args: str, stdin: bytes = b"") -> Exit:
        """Run one hook as git would. One that does not exist passes."""
        if not (hook := self.find(name)):
            return Exit(code=0)
        # Through a shell, since git also runs a script that has no #! line.
        return self._launch(["/bin/sh", "-c", '"$0" "$@"', str(hook), *args], stdin)

    def git(self, *args: str, stdin: bytes = b"") -> Exit:
        """Run a git command with its hooks."""
        HookGuard.of(self.worktree).put_back(self.worktree)
        settings = [word for setting in QUIET for word in ("-c", setting)]
        return self._launch([self.launcher.trusted("git"), *settings, *args], stdin)

    def _folder(self, named: str | None) -> Path:
        return self.worktree.path / (named or self.worktree.git_dir.path / "hooks")

    def _named(self) -> str | None:
        query = ("config", "-z", "--path", "--get-all", "core.hooksPath")
        found = self.worktree.git.fields(*query)
        # The last is always devbot's own, by which its git runs no hooks.
        named = found[:-1]
        return named[-1] if named else None

    def _launch(self, argv: list[str], stdin: bytes) -> Exit:
        launch = Launch(argv, self.worktree.path, self.log, self.timeout, stdin, _ENV)
        return self.launcher.run(launch)
