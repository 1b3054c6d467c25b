"""Making a run's worktree.

It has a git directory of its own that borrows the user's objects. A linked `git worktree` would
share the user's branches, stash, config and hooks with whatever the agent runs.

A commit chooses which filters run and which submodules are fetched, so the git that holds the keys
checks out only the base. A branch that goes on from there may be an agent's.
"""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from devbot.core.errors import ConfigError, GitError
from devbot.core.events import Origin
from devbot.core.secrets import Secrets
from devbot.git.command import SUBMODULE_MODE, Git, complaint
from devbot.git.lfs import lend_lfs
from devbot.git.repository import Repository
from devbot.git.upstream import Upstream
from devbot.process.files import cleared

# These describe the user's own checkout, or hold or lead to credentials.
_NOT_INHERITED = re.compile(
    r"(remote|branch|url|http|credential|include|includeif|submodule|extensions|index|gpg|lfs"
    r"|sendemail|maintenance|gc)\..*|user\.signingkey|core\.(bare|worktree|repositoryformatversion"
    r"|sparsecheckout.*|splitindex|fsmonitor|sshcommand|askpass|filemode|ignorecase|symlinks)"
)
_CREDENTIAL = re.compile(r"(token|secret|pass(word)?|key|extraheader|cookiefile)$")
_LOGIN = re.compile(r"https?://[^/\s]+@|://[^/\s]*:[^/\s]+@")
_UPDATE_SUBMODULES = ("submodule", "update", "--init", "--recursive", "--checkout")
_LFS_FILTER = {
    "filter.lfs.process": "git-lfs filter-process",
    "filter.lfs.required": "true",
}


def uses_lfs(repository: Repository, commit: str) -> bool:
    """Say whether a commit keeps files in Git LFS."""
    pattern = "^[^#]*filter=lfs"
    attributes = ":(glob)**/.gitattributes"
    return repository.fact("grep", "-q", "-e", pattern, commit, "--", attributes) is not None


def check_usable(repository: Repository, commit: str) -> None:
    """Name what would otherwise fail only after the agent has been paid."""
    if uses_lfs(repository, commit) and repository.git.maybe("lfs", "version") is None:
        raise ConfigError(
            "This repository uses Git LFS, and git-lfs is not on PATH.", "Install it."
        )
    if repository.signs:
        try:
            repository.rewrite(commit, [], b"A trial signature")
        except GitError as error:
            raise ConfigError(
                f"Commits here are signed (commit.gpgsign), and signing does not work: {error}",
                "Unlock the key in an agent, since devbot cannot prompt, or set user.signingkey.",
            ) from None


@dataclass(frozen=True)
class Checkout:
    """The making of one worktree."""

    repository: Repository
    upstream: Upstream | None
    origin: Origin
    path: Path
    git_dir: Path
    secrets: Secrets

    def make(self, keyless: Git, warn: Callable[[str], None]) -> None:
        """Check the start commit out, on the run's branch. `keyless` is the worktree's own git."""
        self.path.mkdir(parents=True)
        object_format = self.repository.setting("extensions.objectformat") or "sha1"
        git = Git(self.path, self.repository.git.env)
        git(
            *("init", "--quiet", "--template=", f"--object-format={object_format}"),
            *(f"--separate-git-dir={self.git_dir}", f"--initial-branch={self.origin.branch}"),
        )
        commits = dict.fromkeys([self.origin.base_commit, self.origin.start_commit])
        with_lfs = [commit for commit in commits if uses_lfs(self.repository, commit)]
        lfs = _LFS_FILTER if with_lfs else {}
        self._borrow()
        self._configure(git, lfs)
        self._name_commits()
        for commit in with_lfs:
            if self.upstream:
                self.upstream.fetch_lfs(commit)
        self._check_out(lfs)
        if (self.path / ".gitmodules").is_file():
            self._check_out_submodules(git, warn)
        if len(commits) > 1:
            self._go_to_start(keyless, warn)

    def _borrow(self) -> None:
        theirs = self.repository.git_dir
        for folder in ("info", "hooks"):
            (self.git_dir / folder).mkdir(exist_ok=True)
        lent = [theirs / "objects", *lend_lfs(lfs_store(self.repository), theirs, self.git_dir)]
        alternates = os.fsencode("".join(f"{folder}\n" for folder in lent))
        (self.git_dir / "objects/info/alternates").write_bytes(alternates)
        for name in ("shallow", "info/exclude", "info/attributes"):
            if (theirs / name).is_file():
                shutil.copyfile(theirs / name, self.git_dir / name)

    def _configure(self, git: Git, lfs: dict[str, str]) -> None:
        inherited = [
            (key, value)
            for scope, key, value in self.repository.config
            if (scope in ("local", "worktree") or key == "core.hookspath")
            and not _NOT_INHERITED.fullmatch(key)
            and not holds_credential(key, value, self.secrets)
        ]
        own = {**self.repository.identity, **lfs, "commit.gpgsign": "false", "gc.auto": "0"}
        own["lfs.storage"] = "lfs"
        if self.upstream:
            own["remote.origin.url"] = self.upstream.remote.url
            own["remote.origin.pushurl"] = "/dev/null/only-devbot-pushes"

        with (self.git_dir / "config").open("ab") as config:
            for key, value in [*inherited, *own.items()]:
                config.write(os.fsencode(config_entry(key, value)))

    def _name_commits(self) -> None:
        """Give the worktree its branch, the base, and the tags from which builds take versions."""
        tags = self.repository.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        base = f"{self.origin.base_commit} refs/remotes/origin/{self.origin.base}"
        branch = f"{self.origin.start_commit} refs/heads/{self.origin.branch}"
        lines = [line + "\n" for line in (branch, base, tags) if line]
        (self.git_dir / "packed-refs").write_bytes(os.fsencode("".join(lines)))

    def _check_out(self, lfs: dict[str, str]) -> None:
        """Write the files with the user's git, which fetches what a partial clone lacks."""
        settings = {**lfs, "core.sparseCheckout": "false", "core.splitIndex": "false"}
        login = self.upstream.login_env() if self.upstream else {}
        env = {**self.repository.git.env, **login, "GIT_INDEX_FILE": str(self.git_dir / "index")}
        options = [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
        places = (f"--git-dir={self.repository.git_dir}", f"--work-tree={self.path}")
        git = Git(self.path, env, (*options, *places))
        git("read-tree", "--reset", "-u", self.origin.base_commit)

    def _check_out_submodules(self, git: Git, warn: Callable[[str], None]) -> None:
        ended = (
            self.upstream.attempt(*_UPDATE_SUBMODULES, cwd=self.path)
            if self.upstream
            else git.attempt(*_UPDATE_SUBMODULES)
        )
        if ended.returncode:
            warn(f"The submodules could not be checked out: {complaint(ended)}")

    def _go_to_start(self, keyless: Git, warn: Callable[[str], None]) -> None:
        pair = (self.origin.base_commit, self.origin.start_commit)
        # Counting the lines makes a partial clone fetch the files.
        git = self.repository.git.with_env(self.upstream.login_env() if self.upstream else {})
        git("diff-tree", "-r", "--shortstat", *pair)
        raw = git.fields("diff-tree", "-r", "-z", "--ignore-submodules=none", *pair)
        changes = {path: about[1:].split() for about, path in zip(raw[::2], raw[1::2], strict=True)}

        for path, (old_mode, new_mode, *_) in changes.items():
            if old_mode == SUBMODULE_MODE != new_mode:
                self._empty(path)
        keyless("read-tree", "--reset", "-u", self.origin.start_commit)

        for path in (path for path, (_, mode, *_) in changes.items() if mode == SUBMODULE_MODE):
            ended = keyless.attempt(*_UPDATE_SUBMODULES, "--", f":(literal){path}")
            if ended.returncode:
                # Left as the base has it, it would be committed so.
                self._empty(path)
                warn(
                    f"The branch changes the submodule {path}, which could not be checked out "
                    f"without credentials: {complaint(ended)}"
                )

    def _empty(self, folder: str) -> None:
        cleared(self.path, folder).mkdir()


def lfs_store(repository: Repository) -> Path:
    """Return the user's folder of LFS objects."""
    return repository.git_dir / (repository.setting("lfs.storage") or "lfs")


def holds_credential(key: str, value: str, secrets: Secrets) -> bool:
    """Say whether a setting must be kept from agent-written code."""
    entry = f"{key} {value}"
    return bool(_CREDENTIAL.search(key) or _LOGIN.search(entry)) or secrets.redact(entry) != entry


def config_entry(key: str, value: str) -> str:
    """Write one setting as a config file has it."""

    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    header = f"{section} {quoted(subsection)}" if subsection else section
    return f"[{header}]\n\t{name} = {quoted(value)}\n"
