"""A commit's statuses, and the logs of those that are Gitea Actions jobs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

from devbot.api import (
    Check,
    CheckState,
    CredentialError,
    NotFoundError,
    end_of_log,
    one_for_each_name,
)
from devbot_gitea.client import Client
from devbot_gitea.replies import Jobs, Runs, Status, Work
from devbot_gitea.repository import Repository

_STATES: dict[str, CheckState] = {"pending": "pending", "error": "failed", "failure": "failed"}
_JOB_PAGE = re.compile(r"/actions/runs/[0-9]+/jobs/[0-9]+$")
_EVENT = re.compile(r" \([a-z_]+\)$")
_TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


def read(client: Client, repository: Repository, commit: str) -> list[Check]:
    """List a commit's checks, one for each name."""
    return one_for_each_name(_convert(client, commit, each) for each in repository.statuses(commit))


def log(client: Client, repository: Repository, check: Check) -> str:
    """Return the end of a job's log, or nothing if this is no job or its log is gone."""
    if not (check.url and client.site.owns(check.url) and _JOB_PAGE.search(check.url)):
        return ""
    aim = f"read the log of {check.name}"
    # The API lists runs only to the owner, and the page serves a log only if that is public.
    url = f"{check.url}/logs"
    with suppress(NotFoundError, CredentialError):
        for job in _jobs(client, repository, aim, check.id.partition("/")[0], check.url):
            url = f"{client.site.url}/api/v1{repository.path}/actions/jobs/{job.id}/logs"
    with suppress(NotFoundError, CredentialError):
        return _TIMESTAMP.sub("", end_of_log(client.download(aim, url)))
    return ""


def _convert(client: Client, commit: str, status: Status) -> Check:
    name, state, url = status.context, _STATES.get(status.status, "passed"), status.target_url
    if url.startswith("/"):
        url = client.site.url.removesuffix(client.site.path) + url
    if client.site.owns(url) and _JOB_PAGE.search(url):
        # The same job is `test (push)` on the base, and `test (pull_request)` here.
        name = _EVENT.sub("", name)
        state = "cancelled" if status.description == "Has been cancelled" else state
    key = f"{quote(commit, '')}/{status.id}"
    return Check(name=name, state=state, id=key, url=url or None, summary=status.description)


def _jobs(
    client: Client, repository: Repository, aim: str, commit: str, page: str
) -> Iterator[Work]:
    """Find the job that has this page, whose numbers are not those that the API takes."""
    path, end = f"{repository.path}/actions/runs", page[page.rindex("/actions/runs/") :]
    for run in client.nested_pages(aim, path, Runs, lambda it: it.workflow_runs, head_sha=commit):
        if run.html_url.endswith(end.partition("/jobs/")[0]):
            jobs = client.nested_pages(aim, f"{path}/{run.id}/jobs", Jobs, lambda it: it.jobs)
            yield from (job for job in jobs if job.html_url.endswith(end))
