"""Calling git."""

import os
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Self

from devbot.core import limits
from devbot.core.errors import GitError
from devbot.core.text import plain, tail
from devbot.process.sandbox.bubblewrap import trusted_program
from devbot.process.sandbox.enclosure import Enclosure
from devbot.process.tools import run_tool

# Hooks run only where devbot asks for them, and nothing is left working in the background.
QUIET = ("gc.auto=0", "maintenance.auto=false", "core.fsmonitor=false")
_SETTINGS = (
    *QUIET,
    "core.hooksPath=/dev/null",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "submodule.recurse=false",
)

SUBMODULE_MODE = "160000"

_READERS = {"cat-file", "diff-tree", "log", "merge-base", "pack-objects", "rev-parse", "show"}

_LOCATORS = ("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "OBJECT_DIRECTORY", "PREFIX")


def unlocated(env: Mapping[str, str]) -> dict[str, str]:
    """Drop the variables that would aim every git at the repository that devbot started in."""
    locators = {f"GIT_{name}" for name in _LOCATORS}
    return {name: value for name, value in env.items() if name not in locators}


@dataclass(frozen=True)
class Git:
    """git, in one folder, with one environment."""

    cwd: Path
    env: Mapping[str, str] = field(repr=False)
    options: tuple[str, ...] = ()
    enclosure: Enclosure | None = field(default=None, repr=False)
    on_change: Callable[[], None] = field(default=lambda: None, repr=False, compare=False)
    """Called before each command that may change a file, the index or a ref."""

    def __call__(self, *args: str, stdin: bytes = b"", stdout: IO[bytes] | None = None) -> str:
        """Run a command that must succeed, and return its output less the last newline."""
        ended = self.attempt(*args, stdin=stdin, stdout=stdout)
        if ended.returncode:
            raise GitError(f"git {args[0]} failed: {complaint(ended)}")
        return os.fsdecode(ended.stdout).removesuffix("\n")

    def attempt(
        self,
        *args: str,
        stdin: bytes = b"",
        stdout: IO[bytes] | None = None,
        timeout: float = limits.COMMAND_SECONDS,
    ) -> subprocess.CompletedProcess[bytes]:
        """Run a command that may fail."""
        if args[0] not in _READERS:
            self.on_change()
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        argv, cwd = ["git", *settings, *self.options, *args], self.cwd
        if self.enclosure:
            argv[0] = trusted_program("git", self.env) or "git"
            argv, cwd = self.enclosure.command(argv, cwd), Path("/")
        return run_tool(
            argv,
            cwd=cwd,
            env={**self.env, "GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1"},
            stdin=stdin,
            stdout=stdout,
            timeout=timeout,
        )

    def maybe(self, *args: str) -> str | None:
        """Return a query's answer, or None if there is none."""
        ended = self.attempt(*args)
        return None if ended.returncode else os.fsdecode(ended.stdout).removesuffix("\n")

    def fields(self, *args: str) -> list[str]:
        """Return the fields of a command that ends each with NUL."""
        return self(*args).split("\0")[:-1]

    def is_ancestor(self, commit: str, descendant: str) -> bool:
        """Say whether `descendant` contains `commit`."""
        return self.maybe("merge-base", "--is-ancestor", commit, descendant) is not None

    def unmerged(self) -> list[str]:
        """List the paths that a merge has left in conflict."""
        entries = self.fields("ls-files", "-z", "-u")
        return list(dict.fromkeys(entry.partition("\t")[2] for entry in entries))

    def with_env(self, extra: Mapping[str, str]) -> Self:
        """Return the same git with more variables."""
        return replace(self, env={**self.env, **extra})

    def with_options(self, *options: str) -> Self:
        """Return the same git with more options before the command."""
        return replace(self, options=(*self.options, *options))


def complaint(ended: subprocess.CompletedProcess[bytes]) -> str:
    """Return what a failed command said, less its hints."""
    said = plain((ended.stderr + b"\n" + ended.stdout).decode(errors="replace"))
    lines = [line.rstrip() for line in said.splitlines() if not line.startswith("hint:")]
    return tail("\n".join(filter(None, lines)), 2000)


def nul_separated(paths: list[str]) -> bytes:
    """Write paths for a command's `-z --stdin`."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
