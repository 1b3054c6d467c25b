"""Checks of the env files and the store."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from devbot.config.environment import Home, read_env_file
from devbot.core.text import counted
from devbot.git.repository import Repository
from devbot.onboarding.doctor.finding import Finding, failed, passed, unchecked, warning
from devbot.store.store import Store


def env_file(path: Path, repository: Repository | None) -> Iterator[Finding]:
    """Check that an env file can be read, and only by its owner, and cannot be committed."""
    problems = list(_exposure(path, repository)) if path.is_file() else []
    yield from problems
    count = len(read_env_file(path))
    if not problems:
        yield passed("env file", f"{path} sets {counted(count, 'variable')}")


def store(home: Home) -> Iterator[Finding]:
    """Check the store, or where there is none yet that one could be made."""
    nearest = next(each for each in (home.path, *home.path.parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        yield failed(
            "store",
            f"{nearest} is not a folder that you can write to.",
            "Set DEVBOT_HOME to a folder of your own.",
        )
    elif not home.has_store:
        yield unchecked("store", f"There is none yet. The first run makes {home.database}.")
    else:
        with Store(home.database) as opened:
            count = len(opened.run_ids())
        where = opened.database.url.set(query={}) if home.database_url else home.database
        yield passed("store", f"{where} holds {counted(count, 'run')}")


def _exposure(path: Path, repository: Repository | None) -> Iterator[Finding]:
    quoted = shlex.quote(str(path))
    if repository and path.is_relative_to(repository.root):
        if repository.git("ls-files", "--", f":(literal){path}"):
            yield failed(
                "env file",
                f"git tracks {path}.",
                f"Replace any credential that was pushed, and run: git rm --cached {quoted}",
            )
        elif repository.git.attempt("check-ignore", "--quiet", "--", str(path)).returncode == 1:
            yield failed(
                "env file",
                f"git does not ignore {path}, so it could be committed.",
                f"Add {path.relative_to(repository.root)} to .gitignore.",
            )
    if path.stat().st_mode & 0o077:
        yield warning("env file", f"Other users can read {path}.", f"Run: chmod 600 {quoted}")
