"""Finding many tickets at once, and what each says of its priority and its blockers."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from devbot.core import limits
from devbot.core.errors import OutageError, ServiceError
from devbot.core.priorities import NORMAL_PRIORITY, priority_from_name
from devbot.core.text import one_line
from devbot.core.tracker import Listing
from devbot.trackers.jira import replies
from devbot.trackers.jira.client import Client
from devbot.trackers.jira.site import Site

_FIELDS = "summary,updated,created,priority,components,labels,project,status,issuelinks"
_PAGE = 100
_BUILT_IN_PRIORITIES = ("1", "2", "3", "4", "5")


def search(client: Client, site: Site, jql: str, **options: str) -> list[replies.Issue]:
    """Read every page first: work on a result takes it out of the query and shifts the rest."""
    issues: list[replies.Issue] = []
    path = "search/jql" if site.is_cloud else "search"
    query: dict[str, str | int] = {"jql": jql, "fields": _FIELDS, "maxResults": _PAGE, **options}
    for _ in range(limits.PAGES):
        page = client.read(replies.SearchPage, path, "search", **query)
        issues += page.issues
        if page.next_page_token:
            query["nextPageToken"] = page.next_page_token
        elif page.issues and len(issues) < page.total:
            query["startAt"] = len(issues)
        else:
            return issues
    raise ServiceError(f"Jira's search has more than {limits.PAGES} pages.", "Narrow the query.")


def look_up(client: Client, site: Site, keys: Sequence[str]) -> Iterator[replies.Issue]:
    """Yield the tickets that still exist. One that was moved comes under its new key."""
    for start in range(0, len(keys), _PAGE):
        batch = keys[start : start + _PAGE]
        if not site.is_cloud:
            # With validation, one deleted key would fail the whole query.
            jql = "key in ({})".format(", ".join(f'"{key}"' for key in batch))
            yield from search(client, site, jql, validateQuery="false")
            continue

        # Cloud's search cannot turn validation off, and lags behind writes.
        body = {"issueIdsOrKeys": batch, "fields": _FIELDS.split(",")}
        found = client.write(replies.Batch, "POST", "issue/bulkfetch", "look tickets up", body)
        if found.issue_errors:
            # Left out, these would be taken for deleted.
            said = one_line(found.issue_errors[0].error_message)
            raise OutageError(f"Jira could not read every ticket: {said}", "Try again later.")
        yield from found.issues


def as_listing(issue: replies.Issue, url: str) -> Listing:
    """Describe a ticket."""
    fields = issue.fields
    return Listing(
        reference=issue.key,
        key=issue.key,
        title=fields.summary or issue.key,
        version=f"{fields.updated.timestamp():.3f}" if fields.updated else "",
        url=url,
        project=fields.project.key if fields.project else None,
        labels=fields.labels or (),
        components=tuple(component.name for component in fields.components or ()),
        priority=_priority(fields.priority) if fields.priority else NORMAL_PRIORITY,
        created=fields.created,
        closed=fields.closed,
    )


def open_blockers(issue: replies.Issue) -> list[str]:
    """Name the unfinished tickets that this one "is blocked by"."""
    return [
        link.inward_issue.key
        for link in issue.fields.issuelinks or ()
        if link.type.name.casefold() == "blocks" or "blocked by" in link.type.inward.casefold()
        if link.inward_issue and not link.inward_issue.fields.closed
    ]


def _priority(priority: replies.Priority) -> int:
    built_in = int(priority.id) if priority.id in _BUILT_IN_PRIORITIES else None
    # In the old scheme, Critical comes second to Blocker.
    if priority.name == "Critical" and built_in:
        return built_in
    # A translated or custom priority is most often given the icon of a standard one.
    icon = PurePosixPath(priority.icon_url.partition("/icons/priorities/")[2]).stem
    named = priority_from_name(priority.name) or priority_from_name(icon)
    return named or built_in or NORMAL_PRIORITY
