"""The environment's layers, and devbot's home."""

import getpass
import io
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex
from typing import Self

from dotenv.parser import parse_stream

from devbot.config.files import read_text
from devbot.core.errors import ConfigError, DiskError

ENV_FILE = Path(".devbot/.env")

_CURLY_QUOTED = re.compile("[\u2018\u201c\u201e].*[\u2019\u201c\u201d]")


@dataclass(frozen=True)
class Home:
    """`$DEVBOT_HOME`, where all of devbot's state is."""

    path: Path
    database_url: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, env: Mapping[str, str], cwd: Path) -> Self:
        """Find it from the environment."""
        user = Path(env["HOME"]) if env.get("HOME") else Path.home()
        given = Path(env.get("DEVBOT_HOME") or "~/.devbot")
        if given.parts[:1] == ("~",):
            given = user.joinpath(*given.parts[1:])
        return cls((cwd / given).resolve(), env.get("DEVBOT_DATABASE_URL", "").strip() or None)

    def create(self) -> None:
        """Make it, for its owner alone."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.chmod(0o700)
            (self.path / "locks").mkdir(exist_ok=True)
            if not os.access(self.path / "locks", os.W_OK):
                raise DiskError.read_only(self.path)
            # Tools load the first .env above their folder, which must not be devbot's own.
            (self.path / "worktrees").mkdir(exist_ok=True)
            (self.path / "worktrees/.env").touch()
        except OSError as error:
            raise DiskError.behind(error, self.path) or ConfigError(
                f"Cannot use {self.path}: {error.strerror}.",
                "Set DEVBOT_HOME to a folder of your own.",
            ) from None

    @property
    def database(self) -> Path | str:
        """The store: a PostgreSQL URL, or else a file."""
        return self.database_url or self.path / "devbot.db"

    @property
    def has_store(self) -> bool:
        """Whether the store can be opened without making it."""
        return isinstance(self.database, str) or self.database.exists()

    @property
    def id(self) -> str:
        """Tells this home from every other, though their paths and hosts' names be the same."""
        mark = self.path / "id"
        # A link is made whole or not at all, and only by the first who tries.
        with suppress(FileExistsError):
            mark.symlink_to(token_hex(8))
        return str(mark.readlink())

    @property
    def workspace(self) -> Path:
        """The workspace file, unless another is named."""
        return self.path / "workspace.toml"

    def clone(self, repo: str) -> Path:
        """Where a workspace repository's files go."""
        return self.path / "repos" / repo

    def output_dir(self, run_id: str) -> Path:
        """Where a run's files go."""
        return self.path / "runs" / run_id

    def worktree(self, run_id: str) -> Path:
        """Where a run works."""
        return self.path / "worktrees" / run_id

    def caches(self, repository_id: str) -> Path:
        """Where package managers keep a repository's downloads, when they are in the sandbox."""
        return self.path / "caches" / repository_id

    def lock(self, name: str) -> Path:
        """The file by which processes take turns at `name`."""
        return self.path / "locks" / f"{name}.lock"


def layered(
    process: Mapping[str, str], *, cwd: Path, root: Path | None, env_file: Path | None
) -> dict[str, str]:
    """Merge, highest first: the process, `--env-file`, `.devbot/.env`, `$DEVBOT_HOME/.env`."""
    env = dict(process)
    if env_file:
        env = read_env_file(cwd / env_file) | env
    if root and (root / ENV_FILE).exists():
        env = read_env_file(root / ENV_FILE) | env
    home = Home.of(env, cwd).path
    if (home / ".env").exists():
        env = read_env_file(home / ".env") | env
    return env | {"DEVBOT_HOME": str(home)}


def read_env_file(path: Path) -> dict[str, str]:
    """Read `NAME=value` lines. Values are literal: `$` means nothing."""
    values = {}
    # Files that were joined have a BOM each.
    for binding in parse_stream(io.StringIO(read_text(path).replace("\n\ufeff", "\n"))):
        # The line itself is never shown, since it may hold a credential.
        text = binding.original.string
        line = binding.original.line + text[: -len(text.lstrip())].count("\n")
        if _CURLY_QUOTED.fullmatch(text.partition("=")[2].strip()) and binding.key:
            raise ConfigError(f"{path}:{line}: the value is in curly quotes.", "Use straight ones.")
        if binding.error or (binding.key and (binding.value is None or "$" in binding.key)):
            raise ConfigError(
                f"{path}:{line}: this line is not NAME=value.",
                "Correct it, and close any quote that it opens.",
            )
        if binding.key and binding.value is not None:
            values[binding.key] = binding.value
    return values


def user_name() -> str:
    """Name whoever runs this process. In a container, its user may have only a number."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"user {os.getuid()}"
