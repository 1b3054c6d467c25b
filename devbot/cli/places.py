"""Where a command works: in the checkout that it stands in, or in a workspace's repository."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from devbot.core.errors import ConfigError
from devbot.core.options import RunOptions
from devbot.delivery.workplace import Workplace

Places = Callable[[str | None], Workplace]
"""Gives a task's place, or without a task the place for a query."""


def check_workspace_flags(repo: str | None, workspace: Path | None) -> None:
    """Refuse a `--workspace` that would have no effect."""
    if workspace and repo is None:
        raise ConfigError("--workspace needs --repo.", "Name one of its repositories.")


def places(
    cwd: Path,
    process: Mapping[str, str],
    env_file: Path | None,
    options: RunOptions,
    repo: str | None = None,
    workspace: Path | None = None,
) -> Places:
    """Return what opens places. Nothing is read until it is called."""
    check_workspace_flags(repo, workspace)
    if repo is None:
        checkout = cache(
            lambda: Workplace.open(cwd, process, env_file=env_file, enable_git=options.enable_git)
        )
        return lambda reference: checkout()

    from devbot.delivery.premises import Premises

    premises = cache(lambda: Premises.open(workspace, cwd, process, env_file))

    def place(reference: str | None) -> Workplace:
        source = premises().source_for(repo, reference)
        return premises().place(repo, source, options.pr_target_branch)

    return place
