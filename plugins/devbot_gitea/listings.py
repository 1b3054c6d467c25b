"""Issues as the worker polls them: many at a time."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from devbot.api import Listing, NotFoundError, priority_from_labels
from devbot_gitea.client import Client, sift
from devbot_gitea.replies import Dependency, Issue, Many, Note
from devbot_gitea.site import Address


def describe(client: Client, repository: str, issues: Sequence[Issue]) -> Iterator[Listing]:
    """List issues of one repository."""
    remarks = _recent_remarks(client, repository, [issue for issue in issues if issue.comments])
    for issue in issues:
        labels = tuple(label.name for label in issue.labels)
        yield Listing(
            reference=client.site.url_of(Address(repository, issue.number)),
            key=issue.key,
            title=issue.title,
            version=_version(issue, remarks.get(issue.number, [])),
            url=issue.html_url,
            project=repository,
            labels=labels,
            priority=priority_from_labels(labels),
            created=issue.created_at,
            closed=issue.state == "closed",
        )


def find_issues(client: Client, repository: str, numbers: Iterable[int]) -> Iterator[Issue]:
    """Yield those of a repository's issues that still exist."""
    aim, path, wanted = f"read issues of {repository}", f"/repos/{repository}/issues", {*numbers}

    found: dict[int, Issue] = {}
    if len(wanted) > 1:
        with suppress(NotFoundError):
            found = sift(client.pages(aim, path, Issue, type="issues", state="open"), wanted)
    yield from found.values()

    for number in sorted(wanted - found.keys()):
        with suppress(NotFoundError):
            issue = client.call(aim, "GET", f"{path}/{number}", Issue)
            if issue.pull_request is None:
                yield issue


def open_dependencies(client: Client, address: Address) -> list[str]:
    """Name the open issues and pull requests that an issue depends on."""
    path = f"/repos/{address.repository}/issues/{address.number}/dependencies"
    try:
        found = list(client.pages(f"read what blocks {address}", path, Dependency))
    except NotFoundError:
        # The repository has turned dependencies off, or the server is too old to list them.
        return []
    return [each.name_in(address.repository) for each in found if each.state == "open"]


def _recent_remarks(
    client: Client, repository: str, issues: Sequence[Issue]
) -> dict[int, list[Note]]:
    """Read at least the comments that changed since their issue did: an edit leaves it as it is."""
    if not issues:
        return {}

    aim, path = f"read recent comments in {repository}", f"/repos/{repository}/issues"
    since = min(issue.updated_at for issue in issues).isoformat()
    recent = client.short_list(aim, f"{path}/comments", Note, len(issues), since=since)

    remarks = defaultdict(list)
    if recent is None:
        for number in (issue.number for issue in issues):
            with suppress(NotFoundError):
                remarks[number] = client.call(aim, "GET", f"{path}/{number}/comments", Many[Note])
    for remark in recent or []:
        if remark.issue_url:
            remarks[int(remark.issue_url.rpartition("/")[2])].append(remark)
    return remarks


def _version(issue: Issue, remarks: Sequence[Note]) -> str:
    # Times count whole seconds, so the content is folded in too.
    posts = [issue, *(remark for remark in remarks if remark.updated_at >= issue.updated_at)]
    content = (
        (issue.updated_at.timestamp(), issue.title, issue.state, issue.comments),
        sorted(label.name for label in issue.labels),
        sorted((post.id, post.body, sorted(file.uuid for file in post.assets)) for post in posts),
    )
    return hashlib.sha256(repr(content).encode()).hexdigest()[:16]
