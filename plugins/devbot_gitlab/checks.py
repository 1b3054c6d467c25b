"""A commit's CI jobs and statuses, which GitLab lists together."""

import re
from collections.abc import Sequence
from contextlib import suppress

from devbot.api import (
    Check,
    CheckState,
    CommitStatus,
    CredentialError,
    NotFoundError,
    end_of_log,
    limits,
    one_for_each_name,
    plain,
)
from devbot_gitlab.client import read, read_all
from devbot_gitlab.project import Project
from devbot_gitlab.replies import Job, MergeRequest, Status

_STATES: dict[str, CheckState] = {
    "success": "passed",
    "skipped": "passed",
    "failed": "failed",
    "canceled": "cancelled",
    "canceling": "cancelled",
    "manual": "cancelled",
}
_MAX_URL_LENGTH = 255
_HEAD_PIPELINE = """query($path: ID!, $iids: [String!]) { project(fullPath: $path) {
    mergeRequests(iids: $iids, first: 100) { nodes { headPipeline { sha } } }
} }"""
_RUNNERS_MARKS = re.compile(
    r"^\d{4}-\d\d-\d\dT[\d:.]+Z [0-9a-f]{2}[OE][ +]|section_(?:start|end):\d+:[^\r\n]*\r",
    re.MULTILINE,
)


def set_status(project: Project, commit: str, status: CommitStatus) -> None:
    """Set a status, unless it is there."""
    url = status.url or ""
    wanted = {
        "name": status.context,
        "description": status.description,
        "target_url": url if re.match("https?://", url) and len(url) <= _MAX_URL_LENGTH else "",
    }
    state = "success" if status.state == "success" else "failed"
    ours = [each for each in _statuses(project, commit) if each.name == status.context]
    if ours and (ours[-1].status, ours[-1].model_dump(include={*wanted})) == (state, wanted):
        return
    with project.client.trying(f"set the status {status.context} on {commit[:12]}"):
        given = {name: value for name, value in wanted.items() if value}
        project.api.commits.get(commit, lazy=True).statuses.create({**given, "state": state})


def read_checks(project: Project, commit: str) -> list[Check]:
    """List a commit's checks, one for each name."""
    tested = [commit, *_merged_results(project, commit)]
    statuses = [status for sha in tested for status in _statuses(project, sha)]
    # A pipeline that is started again replaces the one before it, which keeps its jobs.
    latest = {(each.ref, each.name): each for each in statuses}.values()
    return one_for_each_name(_convert(project, each, _state(each, statuses)) for each in latest)


def log(project: Project, check: Check) -> str:
    """Return the end of a job's log, or nothing if this is no job or its log is gone."""
    aim = f"read the log of {check.name}"
    with suppress(NotFoundError, CredentialError), project.client.trying(aim):
        job = project.api.jobs.get(check.id.partition("/")[2], lazy=True)
        pieces = job.trace(streamed=True, iterator=True, chunk_size=64 * limits.KIB)
        return plain(_RUNNERS_MARKS.sub("", end_of_log(pieces)))
    return ""


def retry(project: Project, check: Check) -> None:
    """Retry a job. One that has been retried is no longer listed."""
    sha, _, number = check.id.partition("/")
    if any(status.id == int(number) for status in _statuses(project, sha)):
        with project.client.trying(f"retry {check.name}"):
            project.api.jobs.get(number, lazy=True).retry()


def _statuses(project: Project, sha: str) -> list[Status]:
    with project.client.trying(f"read the checks of {sha[:12]}"):
        listed = project.api.commits.get(sha, lazy=True).statuses.list(iterator=True)
        return sorted(read_all(Status, listed), key=lambda status: status.id)


def _merged_results(project: Project, commit: str) -> list[str]:
    """Name the trial merges of this commit on which a pipeline ran in its place."""
    aim = f"find the pipelines of {commit[:12]}"
    with project.client.trying(aim):
        every = read_all(
            MergeRequest, project.api.commits.get(commit, lazy=True).merge_requests(iterator=True)
        )
    iids = [str(each.iid) for each in every if (each.sha, each.standing) == (commit, "open")]
    data = None
    if iids:
        # Unlike the REST API's, this head pipeline is never that of an earlier commit.
        with suppress(CredentialError, NotFoundError), project.client.trying(aim):
            path = project.overview.path_with_namespace
            data = project.client.ask(_HEAD_PIPELINE, path=path, iids=iids)
    match data:
        case {"project": {"mergeRequests": {"nodes": list(nodes)}}}:
            heads = {node["headPipeline"]["sha"] for node in nodes if node and node["headPipeline"]}
            return sorted(heads - {commit})
    return []


def _state(status: Status, every: Sequence[Status]) -> CheckState:
    if status.status == "failed" and status.allow_failure:
        return "passed"
    # Behind a manual job that must be played, the rest of a pipeline waits for a person too.
    others = (each for each in every if each.pipeline_id == status.pipeline_id)
    if status.status == "created" and any(
        each.status == "manual" and not each.allow_failure for each in others
    ):
        return "cancelled"
    return _STATES.get(status.status, "pending")


def _convert(project: Project, status: Status, state: CheckState) -> Check:
    job = None
    if state == "failed":
        # Jobs and statuses share one series of ids, and only asking tells which this is.
        with suppress(NotFoundError, CredentialError), project.client.trying(f"read {status.name}"):
            job = read(Job, project.api.jobs.get(status.id))
    return Check(
        name=status.name,
        state=state,
        id=f"{status.sha}/{status.id}",
        url=job.web_url if job else status.target_url or None,
        summary=job.failure_reason.replace("_", " ") if job else status.description,
        can_rerun=job is not None,
    )
