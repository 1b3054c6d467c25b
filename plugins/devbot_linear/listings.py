"""Finding many issues at once, and what each says of its priority and its blockers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from devbot.api import Listing
from devbot_linear.client import Client
from devbot_linear.query import Filter
from devbot_linear.references import Reference
from devbot_linear.replies import FINAL, Listed, Named, Page, Relation, page_of

_ISSUES = f"""query($filter: IssueFilter, $archived: Boolean, $after: String) {{
    issues(filter: $filter, includeArchived: $archived, first: 50, after: $after)
    {page_of(Listed.FIELDS)} }}"""
_NO_PRIORITY = 3


def search(client: Client, wanted: Filter, *, archived: bool = False) -> list[Listed]:
    """Read every page first, since work on a result takes it out of the query. Oldest first."""
    found = client.pages("search", Listed, "issues", _ISSUES, filter=wanted, archived=archived)
    issues = {issue.identifier: issue for issue in found if not issue.trashed}
    return sorted(issues.values(), key=lambda issue: issue.created_at)


def look_up(client: Client, references: Iterable[Reference]) -> Iterator[Listed]:
    """Yield the issues that still have these keys, a team at a time."""
    numbers = defaultdict(set)
    for reference in references:
        numbers[reference.team].add(reference.number)
    for team, wanted in numbers.items():
        among = {"team": {"key": {"eq": team}}, "number": {"in": sorted(wanted)}}
        yield from search(client, among, archived=True)


def as_listing(client: Client, issue: Listed) -> Listing:
    """Describe an issue."""
    key = issue.identifier
    # Linear does not promise that a comment changes the issue's own time.
    times = [issue.updated_at, *(comment.updated_at for comment in issue.comments.nodes)]
    return Listing(
        reference=key,
        key=key,
        title=issue.title,
        version=" ".join(f"{time.timestamp():.3f}" for time in times),
        url=issue.url,
        project=issue.team,
        labels=tuple(
            sorted(each.name for each in client.list_of(key, "labels", Named, issue.labels))
        ),
        components=(issue.project.name,) if issue.project else (),
        priority=int(issue.priority) or _NO_PRIORITY,
        created=issue.created_at,
        closed=issue.closed,
    )


def open_blockers(client: Client, key: str, first: Page[Relation] | None) -> list[str]:
    """Name the unfinished issues that block this one."""
    return sorted(
        each.issue.identifier
        for each in client.list_of(key, "inverseRelations", Relation, first)
        if each.type == "blocks" and not each.issue.trashed and each.issue.state.type not in FINAL
    )
