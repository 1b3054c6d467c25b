"""A commit's Actions jobs, other check runs and statuses, with their logs."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any
from urllib.parse import quote

from devbot.core import limits
from devbot.core.errors import CredentialError, NotFoundError, OutageError
from devbot.core.following import Check, CheckState, end_of_log, one_for_each_name
from devbot.services.github.client import Client
from devbot.services.github.downloads import Downloads
from devbot.services.github.transport import translated

# What is not here, such as `stale` or `action_required`, is no verdict on the code.
_STATES: dict[str | None, CheckState] = {
    None: "pending",
    "pending": "pending",
    "success": "passed",
    "neutral": "passed",
    "skipped": "passed",
    "failure": "failed",
    "error": "failed",
    "timed_out": "failed",
    "startup_failure": "failed",
}
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


def read(client: Client, commit: str) -> list[Check]:
    """List a commit's checks, one for each name."""
    aim, sha = f"read the checks of {commit[:12]}", quote(commit, safe="")
    found = [
        Check(
            name=status["context"],
            state=_state(status["state"]),
            id=f"status/{status['id']}",
            url=status["target_url"],
            summary=status["description"] or "",
        )
        for status in client.pages(aim, f"/commits/{sha}/status", "statuses")
    ]

    # Actions' jobs are check runs too, and some tokens may read them in only one of the two ways.
    try:
        runs = list(client.pages(aim, "/actions/runs", "workflow_runs", head_sha=commit))
    except (CredentialError, NotFoundError) as refusal:
        try:
            found += _check_runs(client, aim, sha, [])
        except CredentialError:
            # Its fix is the one that every kind of token can follow.
            raise refusal from None
    else:
        runs.sort(key=lambda run: run["id"])
        for run in {(run["workflow_id"], run["event"]): run for run in runs}.values():
            found += _jobs(client, aim, run)
        with suppress(CredentialError):
            found += _check_runs(client, aim, sha, runs)

    return one_for_each_name(found)


def log(client: Client, check: Check) -> str:
    """Return the end of a job's log, or what another check run reported."""
    aim = f"read the log of {check.name}"
    match check.id.split("/"):
        case ["job", _, _, job]:
            return _TIMESTAMP.sub("", _download(client, aim, job))
        case ["check", number]:
            with suppress(NotFoundError):
                return _report(client, aim, number)[-limits.MIB :]
    return ""


def rerun(client: Client, check: Check) -> None:
    """Run all the failed jobs of a workflow again: once one is running, GitHub starts no other."""
    _, number, attempt, _ = check.id.split("/")
    aim = f"run {check.name} again"
    run = client.call(aim, "GET", f"/actions/runs/{number}")
    if _attempt(run) > int(attempt):
        return
    if run["status"] != "completed":
        raise OutageError(f"Could not {aim}: its workflow has not ended.", "Try again later.")
    client.call(aim, "POST", f"/actions/runs/{number}/rerun-failed-jobs")


def _jobs(client: Client, aim: str, run: Any) -> list[Check]:
    # A run's own name may be made up anew for each commit. Its file's is not.
    workflow = run["path"].partition("@")[0].rpartition("/")[2]
    jobs = [
        Check(
            name=f"{workflow} / {job['name']}",
            state=_state(job["conclusion"]),
            id=f"job/{run['id']}/{job.get('run_attempt') or _attempt(run)}/{job['id']}",
            url=job["html_url"],
            summary=_failed_step(job),
            can_rerun=True,
        )
        for job in client.pages(aim, f"/actions/runs/{run['id']}/jobs", "jobs")
    ]
    # With no jobs, it is waiting its turn, or its file is broken.
    key, state = f"run/{run['id']}/{_attempt(run)}", _state(run["conclusion"])
    return jobs or [Check(name=workflow, state=state, id=key, url=run["html_url"])]


def _check_runs(client: Client, aim: str, sha: str, runs: list[Any]) -> Iterator[Check]:
    """Yield the check runs that are not the jobs of these workflow runs."""
    suites = {run.get("check_suite_id") for run in runs}
    for each in client.pages(aim, f"/commits/{sha}/check-runs", "check_runs"):
        # A step may report a check run of its own, which lands in a workflow's suite.
        is_job = "/actions/runs/" in (each["details_url"] or "") and not each["output"]["title"]
        if not (is_job and each["check_suite"] and each["check_suite"]["id"] in suites):
            yield Check(
                name=each["name"],
                state=_state(each["conclusion"]),
                id=f"check/{each['id']}",
                url=each["html_url"],
                summary=each["output"]["title"] or "",
            )


def _download(client: Client, aim: str, job: str) -> str:
    url = f"{client.site.api_url}/repos/{client.name}/actions/jobs/{job}/logs"
    with closing(Downloads(client)) as session:
        if (reply := client.attempt(aim, lambda: session.open(url))) is None:
            return ""
        with reply, translated(client.site, aim, client.credential.source):
            return end_of_log(reply.iter_content(64 * limits.KIB))


def _report(client: Client, aim: str, number: str) -> str:
    output = client.call(aim, "GET", f"/check-runs/{number}")["output"]
    notes = client.pages(aim, f"/check-runs/{number}/annotations")
    lines = [f"{note['path']}:{note['start_line']}: {note['message'] or ''}" for note in notes]
    return "\n".join(filter(None, [output["summary"], output["text"], *lines]))


def _failed_step(job: Any) -> str:
    failed = (step["name"] for step in job.get("steps") or () if step["conclusion"] == "failure")
    return next((f"Failed at: {name}" for name in failed), "")


def _state(conclusion: str | None) -> CheckState:
    return _STATES.get(conclusion, "cancelled")


def _attempt(run: Any) -> int:
    return int(run.get("run_attempt") or 1)
