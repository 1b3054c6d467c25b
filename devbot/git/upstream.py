"""Fetching from and pushing to the remote, as the user or with the forge's login."""

import base64
import os
import re
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from devbot.core import limits
from devbot.core.errors import ConfigError, GitError, OutageError, PushRefusedError, nearest
from devbot.core.forge import GitLogin
from devbot.core.remote import Remote
from devbot.core.text import listed
from devbot.git.command import complaint
from devbot.git.repository import Repository
from devbot.services.retry import patiently

_ACCESS = "Check the remote's address and your access to it. devbot never prompts for a password."
# git has one exit code for a refusal and an outage. A server's own words are never translated.
_REFUSAL = re.compile(
    r"^ ! \[|error: 40[134]\b|denied|not (allowed|authori[sz]ed)|read.only|Authentication failed",
    re.IGNORECASE | re.MULTILINE,
)
_PASSING = re.compile(
    r"(error:|HTTP) (429|50[0234])\b|Empty reply from server|Connection reset|curl (18|52|56)\b"
)


class _PassingError(OutageError):
    """The remote's, as against one of the store's that `confirm` may raise."""


@dataclass(frozen=True)
class Heads:
    """The branches that a base can be chosen from."""

    commits: dict[str, str]
    default: str | None

    def base(self, named: str | None, where: str) -> str:
        """Return the branch that is named, or else the default one. It must exist."""
        base = named or self.default
        if not self.commits:
            raise ConfigError(f"There is no branch in {where}.", "Commit and push one first.")
        if base is None:
            raise ConfigError(
                f"There is no default branch in {where}.", "Name the base with --pr-target-branch."
            )
        if base not in self.commits:
            fix = nearest(base, self.commits)
            raise ConfigError(f"There is no branch '{base}' in {where}.", fix)
        return base


def remote_of(repository: Repository) -> tuple[str, Remote] | None:
    """Return the name and address of `origin`, or of the only remote."""
    urls = {
        key.removeprefix("remote.").removesuffix(".url"): url
        for _, key, url in reversed(repository.config)
        if key.startswith("remote.") and key.endswith(".url")
    }
    if not urls:
        return None
    if "origin" not in urls and len(urls) > 1:
        raise ConfigError(
            f"There are several remotes ({listed(urls)}), and none is called origin.",
            "Name the one to deliver to: git remote rename NAME origin",
        )
    name = "origin" if "origin" in urls else next(iter(urls))
    try:
        remote = Remote.parse(urls[name])
        has_aliases = any(key.startswith("url.") for _, key, _ in repository.config)
        if has_aliases and remote.scheme in ("file", "ssh") and "." not in (remote.host or ""):
            # It may be shorthand that url.<base>.insteadOf spells out.
            remote = Remote.parse(repository.git("remote", "get-url", "--", name))
    except ValueError as error:
        raise ConfigError(
            f"The address of the remote {name} is not valid: {error}.",
            f"Correct it: git remote set-url {name} URL",
        ) from None
    if remote.scheme == "file":
        remote = Remote.parse(str((repository.root / remote.path).resolve()))
    return name, remote


@dataclass(frozen=True)
class Upstream:
    """A repository's remote."""

    repository: Repository
    name: str
    remote: Remote
    lock: Path
    login: Callable[[], GitLogin | None] = lambda: None
    confirm: Callable[[], None] = lambda: None
    """Raises if this process may no longer push."""
    with_tags: bool = False

    def heads(self) -> Heads:
        """List the branches as they are now."""
        commits, default = {}, None
        listing = self._must("list the branches of", "ls-remote", "--symref", "--", self.name)
        for line in listing.split("\n"):
            value, _, ref = line.partition("\t")
            if ref == "HEAD" and value.startswith("ref: "):
                default = value.removeprefix("ref: refs/heads/")
            elif ref.startswith("refs/heads/") and not value.startswith("ref: "):
                commits[ref.removeprefix("refs/heads/")] = value
        return Heads(commits, default)

    def tip(self, branch: str) -> str | None:
        """Fetch a branch if it exists, and return its commit."""
        ref = f"refs/heads/{branch}"
        listing = self._must("list the branches of", "ls-remote", "--", self.name, ref)
        return self.fetch(branch) if f"\t{ref}\n" in f"{listing}\n" else None

    def fetch(self, branch: str, expected: str | None = None) -> str:
        """Fetch a branch to a ref of devbot's own, so that the user's view of the remote stays."""
        ours = _our_ref(branch)
        if expected and self.repository.git.maybe("rev-parse", f"{ours}^{{commit}}") == expected:
            return expected
        flags = ["--quiet", "--no-prune", "--no-write-fetch-head", "--refmap="]
        flags += [] if self.with_tags else ["--no-tags"]
        with FileLock(self.lock, timeout=2 * limits.REMOTE_GIT_SECONDS):
            self._must(
                f"fetch {branch} from",
                *("fetch", *flags, "--no-recurse-submodules"),
                *("--", self.name, f"+refs/heads/{branch}:{ours}"),
            )
            return self.repository.git("rev-parse", ours)

    def forget(self, branch: str) -> None:
        """Remove the ref that a branch was fetched to."""
        self.repository.git.maybe("update-ref", "-d", _our_ref(branch))

    def obtain(self, commit: str, branch: str) -> None:
        """Fetch a commit that is missing, from the branch that it was on or else by its name."""
        if not self._has(commit) and not (self.tip(branch) and self._has(commit)):
            flags = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
            self._must(f"fetch {commit[:10]} from", "fetch", *flags, "--", self.name, commit)

    def fetch_lfs(self, commit: str) -> None:
        """Download the LFS objects of a commit's files."""
        self._must("fetch LFS objects from", "lfs", "fetch", self.name, commit)

    def push(self, commit: str, branch: str, *, lfs: bool = False) -> None:
        """Advance a branch. It is never forced, so no commit on the remote is lost."""
        if lfs:
            self._must("push LFS objects to", "lfs", "push", self.name, commit, before=self.confirm)
        ended = self._patiently(
            *("push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"),
            *("--", self.name, f"{commit}:refs/heads/{branch}"),
            before=self.confirm,
        )
        if ended.returncode:
            is_refusal = _REFUSAL.search(ended.stderr.decode(errors="replace"))
            raise (PushRefusedError if is_refusal else GitError)(
                f"The push of {branch} to {self.remote.url} failed:\n{complaint(ended)}",
                "The work is kept. Once the remote will take it, run the same command again.",
            )

    def attempt(self, *args: str, cwd: Path | None = None) -> subprocess.CompletedProcess[bytes]:
        """Run a command that reaches the remote."""
        git = self.repository.git.with_env(self.login_env())
        git = git.with_options("-C", str(cwd)) if cwd else git
        return git.attempt(*args, timeout=limits.REMOTE_GIT_SECONDS)

    def login_env(self) -> dict[str, str]:
        """Return the variables that log git in, for this remote's host alone."""
        env = {"GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never", "GIT_ASKPASS": ""}
        env = {name: value for name, value in env.items() if name not in self.repository.git.env}
        if not (login := self.login()):
            return env

        basic = base64.b64encode(f"{login.username}:{login.password}".encode()).decode()
        host = "/".join(self.remote.url.split("/")[:3])
        count = int(self.repository.git.env.get("GIT_CONFIG_COUNT") or 0)
        # The empty value drops any header that a CI checkout left: two logins would be refused.
        for number, value in enumerate(["", f"Authorization: Basic {basic}"], count):
            env[f"GIT_CONFIG_KEY_{number}"] = f"http.{host}/.extraHeader"
            env[f"GIT_CONFIG_VALUE_{number}"] = value
        return env | {"GIT_CONFIG_COUNT": str(count + 2)}

    def _has(self, commit: str) -> bool:
        return self.repository.git.maybe("cat-file", "-e", commit) is not None

    def _patiently(
        self, *args: str, before: Callable[[], None]
    ) -> subprocess.CompletedProcess[bytes]:
        """Run a command, and again after a passing fault. A push that had landed does nothing."""
        tries = []

        def attempt() -> None:
            before()
            tries.append(ended := self.attempt(*args))
            if ended.returncode and _PASSING.search(complaint(ended)):
                raise _PassingError(complaint(ended))

        with suppress(_PassingError):
            patiently(attempt)
        return tries[-1]

    def _must(self, doing: str, *args: str, before: Callable[[], None] = lambda: None) -> str:
        ended = self._patiently(*args, before=before)
        if ended.returncode:
            raise GitError(f"Cannot {doing} {self.remote.url}:\n{complaint(ended)}", _ACCESS)
        return os.fsdecode(ended.stdout)


def _our_ref(branch: str) -> str:
    return f"refs/devbot/{sha256(os.fsencode(branch)).hexdigest()[:16]}"
