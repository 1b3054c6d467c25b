"""The user's repository. devbot adds objects and refs to it, and never touches its checkout."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Self

from devbot.core.errors import ConfigError
from devbot.git.command import Git, complaint, unlocated

_FALLBACK_IDENTITY = {"user.name": "devbot", "user.email": "devbot@localhost"}
_PLAIN_BRANCH = re.compile(r"[a-z0-9][a-z0-9_-]*(/[a-z0-9_-]+)*")


@dataclass(frozen=True)
class Repository:
    """A checkout, with the git that holds the user's keys."""

    root: Path
    git_dir: Path
    """The one that all of the user's worktrees share."""
    git: Git

    @classmethod
    def find(cls, cwd: Path, env: Mapping[str, str]) -> Self:
        """Find the checkout that holds `cwd`."""
        env = unlocated(env)
        query = ("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
        ended = Git(cwd, env).attempt(*query)
        if ended.returncode:
            raise ConfigError(
                f"{cwd} is not in a git checkout: {complaint(ended)}",
                "Run devbot inside the repository, or pass --no-git to work in this folder.",
            )
        root, git_dir = map(Path, os.fsdecode(ended.stdout).splitlines())
        return cls(root, git_dir, Git(root, env))

    def with_env(self, env: Mapping[str, str]) -> Self:
        """Return the same checkout, with another environment for its git."""
        return replace(self, git=Git(self.root, unlocated(env)))

    @cached_property
    def config(self) -> list[tuple[str, str, str]]:
        """Every setting in force, lowest first, as scope, key and value."""
        fields = self.git.fields("config", "--list", "--show-scope", "-z")
        entries = [entry.partition("\n") for entry in fields[1::2]]
        return [
            (scope, key, value if has_value else "true")
            for scope, (key, has_value, value) in zip(fields[::2], entries, strict=True)
            if scope != "command"
        ]

    @cached_property
    def fact(self) -> Callable[..., str | None]:
        """Answers a query about a commit, and since that never changes, asks git only once."""
        return cache(self.git.maybe)

    def setting(self, key: str) -> str | None:
        """Return one setting. `key` is spelled as git lists it, in lower case."""
        return next((value for _, name, value in reversed(self.config) if name == key), None)

    @property
    def identity(self) -> dict[str, str]:
        """Who commits: the user, or devbot where git knows of nobody."""
        return {key: self.setting(key) or name for key, name in _FALLBACK_IDENTITY.items()}

    @property
    def signs(self) -> bool:
        """Whether commits here are signed."""
        return (self.setting("commit.gpgsign") or "").lower() in ("true", "yes", "on", "1")

    def branches(self) -> dict[str, str]:
        """Return the local branches and their commits."""
        lines = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in lines.split("\n") if line)

    def current_branch(self) -> str | None:
        """Return the branch that is checked out."""
        ref = self.git.maybe("symbolic-ref", "--quiet", "HEAD")
        return ref.removeprefix("refs/heads/") if ref else None

    def accepts_branch(self, name: str) -> bool:
        """Say whether git allows this name for a branch."""
        is_plain = _PLAIN_BRANCH.fullmatch(name) is not None
        return is_plain or self.git.maybe("check-ref-format", "--branch", name) == name

    def create_branch(self, name: str, commit: str) -> bool:
        """Create or advance a local branch, unless a person has commits on it or is on it."""
        if self.git.maybe("branch", "--no-track", "--", name, commit) is not None:
            return True
        now = self.branches().get(name)
        if now == commit:
            return True
        if now and not self.git.is_ancestor(now, commit):
            return False
        return self.git.maybe("branch", "--force", "--no-track", "--", name, commit) is not None

    def receive(self, pack: bytes) -> None:
        """Add a pack's objects, which git checks against their names."""
        self.git("unpack-objects", "-q", stdin=pack)

    def read_file(self, commit: str, pattern: re.Pattern[str], *folders: str) -> str | None:
        """Return the first file in `folders` of a commit whose name matches."""
        shown = self.fact("ls-tree", "-z", commit, "--", *(f"{each}/" for each in folders))
        listing = (shown or "").split("\0")
        files = [entry.partition("\t")[::2] for entry in listing if entry.startswith("100")]
        for folder in folders:
            for about, path in files:
                if Path(path).parent == Path(folder) and pattern.fullmatch(Path(path).name):
                    content = self.git.attempt("cat-file", "blob", about.split()[2]).stdout
                    return content.decode("utf-8-sig", errors="replace")
        return None

    def rewrite(self, commit: str, parents: list[str], message: bytes) -> str:
        """Make a commit again with other parents and another message."""
        shown = self.git(
            "show", "--no-patch", "--no-show-signature", "--format=%an%n%ae%n%aI", commit
        )
        names = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")
        author = dict(zip(names, shown.split("\n"), strict=True))
        return self.commit_tree(f"{commit}^{{tree}}", parents, message, author)

    def commit_tree(
        self, tree: str, parents: list[str], message: bytes, author: Mapping[str, str] | None = None
    ) -> str:
        """Make a commit that is on no branch, signed if commits here are."""
        git = self.git.with_env(author or {})
        for key, value in self.identity.items():
            git = git.with_options("-c", f"{key}={value}")
        return git(
            "commit-tree",
            *(["--gpg-sign"] if self.signs else []),
            *(word for parent in parents for word in ("-p", parent)),
            tree,
            stdin=message,
        )
