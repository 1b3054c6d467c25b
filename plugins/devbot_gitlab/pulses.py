"""How many merge requests stand, in one list and one GraphQL query."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from devbot.api import CredentialError, NotFoundError, Pulse
from devbot_gitlab.client import PAGE_SIZE, read_all
from devbot_gitlab.project import Project
from devbot_gitlab.replies import MergeRequest

# A commit may have a branch pipeline beside its head pipeline. The project's latest show those.
_QUERY = """query($path: ID!, $iids: [String!]) { project(fullPath: $path) {
    mergeRequests(iids: $iids, first: 100) { nodes {
        iid
        headPipeline { id status finishedAt }
        reviewers { nodes { id mergeRequestInteraction { reviewState } } }
    } }
    pipelines(first: 100) { nodes { id sha status finishedAt } }
} }"""


def read_pulses(project: Project, numbers: Sequence[int]) -> Iterator[Pulse]:
    """Yield a pulse for each of these merge requests that exists."""
    for start in range(0, len(numbers), PAGE_SIZE):
        batch = numbers[start : start + PAGE_SIZE]
        aim = f"read merge requests of {project.name}"
        with project.client.trying(aim):
            # GitLab looks for conflicts only when it is asked, and tells at a later look.
            listed = project.api.mergerequests.list(
                iids=batch, with_merge_status_recheck=True, iterator=True
            )
            every = read_all(MergeRequest, listed)
        more, pipelines = _ask(project, aim, batch)
        yield from (_pulse(each, more.get(str(each.iid)), pipelines) for each in every)


def _ask(project: Project, aim: str, numbers: Sequence[int]) -> tuple[dict[str, Any], list[Any]]:
    """Ask for what the list leaves out. Without it, following only costs more."""
    path, data = project.overview.path_with_namespace, None
    with suppress(CredentialError, NotFoundError), project.client.trying(aim):
        data = project.client.ask(_QUERY, path=path, iids=[*map(str, numbers)])
    found = (data or {}).get("project") or {}
    more = {each["iid"]: each for each in _nodes(found.get("mergeRequests"))}
    return more, _nodes(found.get("pipelines"))


def _pulse(merge_request: MergeRequest, more: Any, pipelines: list[Any]) -> Pulse:
    head, is_open = merge_request.sha or "", merge_request.standing == "open"
    # A note moves the time on at most once a minute.
    said = (merge_request.updated_at, merge_request.user_notes_count, more and more["reviewers"])
    ended = merge_request.merged_at or merge_request.closed_at or merge_request.updated_at
    return Pulse(
        number=merge_request.iid,
        state=merge_request.standing,
        head=head,
        version=_digest(head, *said),
        conflicts=is_open and merge_request.has_conflicts,
        checks=more and _digest(more["headPipeline"], [p for p in pipelines if p["sha"] == head]),
        ended=None if is_open else ended,
    )


def _nodes(connection: Any) -> list[Any]:
    return [node for node in (connection or {}).get("nodes") or () if node]


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
