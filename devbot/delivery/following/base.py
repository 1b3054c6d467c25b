"""What a round starts from: its commits, its ticket and its configuration."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from devbot.config.settings import SETTINGS_FILE, Settings
from devbot.core.events import Origin, PullRequestPublished, TaskFetched
from devbot.core.following import Check, FollowableForge
from devbot.core.forge import PullRequest
from devbot.core.tracker import Task
from devbot.delivery.case import Case, Reading, TaskName
from devbot.delivery.following.situation import Situation, checks_of
from devbot.delivery.holding import fenced
from devbot.delivery.workplace import Workplace
from devbot.delivery.workspace_place import configuring_files
from devbot.git.checkout import check_usable
from devbot.git.export import write_out
from devbot.git.upstream import Upstream
from devbot.services.retry import patiently
from devbot.store.store import Store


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


def conflicts(forge: FollowableForge, number: int, place: Workplace, origin: Origin) -> bool:
    """Take the forge's word for a conflict, unless it is left over from before the last merge."""
    assert place.repository
    is_said = any(each.conflicts for each in patiently(partial(forge.pulses, [number])))
    return is_said and not place.repository.git.is_ancestor(origin.base_commit, origin.start_commit)


def base_checks(forge: FollowableForge, place: Workplace, origin: Origin) -> list[Check]:
    """List the base's checks as it is now, and as it was when the branch last took it in."""
    assert place.repository
    taken_in = place.repository.git.maybe("merge-base", origin.base_commit, origin.start_commit)
    commits = dict.fromkeys(filter(None, [origin.base_commit, taken_in]))
    return [check for commit in commits for check in checks_of(forge, commit)]


def case_of(
    name: TaskName, place: Workplace, store: Store, settings: Settings, situation: Situation
) -> Case:
    """Return the ticket as it was delivered. A change since may be one that the policy refused."""
    tracker = place.tracker(name.tracker, name.reference, settings.status_names)
    if fetched := _as_delivered(situation):
        reading = Reading(Task.model_validate_json(store.get(fetched.task)))
    else:
        reading = Reading.of(tracker, name.reference, (), place.policy)
    return Case(name, fenced(tracker, place.confirm), reading, situation.follow_ups, changed=False)


def _as_delivered(situation: Situation) -> TaskFetched | None:
    latest = delivered = None
    for event in (event for run in situation.runs if not run.follow_up for event in run.events):
        if isinstance(event, TaskFetched):
            latest = event
        elif isinstance(event, PullRequestPublished):
            delivered = latest if event.number == situation.pull_request.number else delivered
    return delivered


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
