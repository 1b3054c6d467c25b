"""Where a round starts from, and whose configuration it runs under."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from devbot.config.settings import SETTINGS_FILE
from devbot.core.events import Origin
from devbot.core.forge import PullRequest
from devbot.delivery.workplace import Workplace
from devbot.delivery.workspace_place import configuring_files
from devbot.git.checkout import check_usable
from devbot.git.export import write_out
from devbot.git.upstream import Upstream


def origin_of(pull_request: PullRequest, place: Workplace, upstream: Upstream) -> Origin | None:
    """Fetch the base and the branch. Return None if the branch is not where the forge says."""
    heads = place.heads(upstream)
    base = heads.base(pull_request.base, upstream.remote.url)
    if heads.commits.get(pull_request.branch) != pull_request.head:
        return None
    origin = Origin(
        base=base,
        base_commit=upstream.fetch(base, heads.commits[base]),
        branch=pull_request.branch,
        start_commit=upstream.fetch(pull_request.branch, pull_request.head),
    )
    check_usable(upstream.repository, origin.start_commit)
    return origin if origin.start_commit == pull_request.head else None


@contextmanager
def configured_by_base(place: Workplace, origin: Origin) -> Iterator[Workplace]:
    """Read a checkout's configuration from the base, since it may stand on the agent's branch.

    Settings that neither the base nor the branch has committed are the user's own, and are used.
    """
    repository = place.repository
    assert repository
    sides = (origin.base_commit, origin.start_commit)
    if place.assignment or not any(
        repository.git("ls-tree", commit, "--", str(SETTINGS_FILE)) for commit in sides
    ):
        yield place
        return
    with tempfile.TemporaryDirectory(dir=place.home.path) as folder:
        files = configuring_files(
            lambda only: write_out(
                repository, origin.base_commit, only, Path(folder, "part" if only else "whole")
            )
        )
        yield replace(place, base_files=files)
