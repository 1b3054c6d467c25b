"""Issues on GitLab, with labels as statuses."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from devbot.api import (
    AdapterContext,
    Attachment,
    Comment,
    ConfigError,
    IssueQuery,
    Listing,
    NotFoundError,
    Task,
    Vetting,
    priority_from_labels,
    same_status,
)
from devbot_gitlab import authorship, uploads
from devbot_gitlab.client import PAGE_SIZE, Client, read, read_all
from devbot_gitlab.project import MAX_BODY_LENGTH, Notes, Project, joined
from devbot_gitlab.replies import Issue, LinkedIssue, User
from devbot_gitlab.site import Address

_CLOSED = "Closed"
# As a filter, these mean "no label" and "any label".
_KEYWORDS = ("none", "any", "no label")


class GitLabTracker:
    """The issues of one instance. A number means this project's; a URL names its own."""

    max_comment_length = MAX_BODY_LENGTH

    def __init__(self, context: AdapterContext) -> None:
        self._context = context
        self._client = Client(context)
        self._site = self._client.site
        self._project = cache(lambda name: Project(self._client, name))

    def check(self) -> str:
        """Prove that the token's account can label the project's issues, and name both."""
        return self._home().describe("Planner")

    def identify(self, reference: str) -> str:
        """Name the issue with its instance and project."""
        return f"gitlab:{self._site.name}/{self._locate(reference)}".lower()

    def fetch(self, reference: str) -> Task:
        """Read an issue, with the comments that can be trusted and the uploads in both."""
        project, number = self._find(reference)
        issue = self._read(project, number)
        address = Address(project.overview.path_with_namespace, number)
        comments = self._comments(project, number, issue.by)
        texts = [issue.description, *(each.body for each in comments if not each.own_account)]
        return Task(
            key=issue.key,
            title=issue.title,
            reference=self._site.url_of(address),
            description=issue.description,
            url=issue.web_url,
            created=issue.created_at,
            status=_CLOSED if issue.closed else self._status(issue.labels),
            project=address.project,
            type=issue.issue_type,
            author=issue.by,
            labels=tuple(issue.labels),
            comments=tuple(comments),
            attachments=uploads.find_uploads(project, texts),
            closing_reference=str(address),
            closed=issue.closed,
        )

    def search(self, query: str) -> Iterator[Listing]:
        """List the project's issues that match, oldest first."""
        wanted, home = IssueQuery.parse(query, "GitLab"), self._home()
        known = home.labels() if wanted.labels else []
        spellings = [{*_named(name, known)} for name in wanted.labels]
        if not all(spellings):
            return

        # GitLab's filter takes one exact name, so it only shortens the list.
        certain = [name for name, *rest in spellings if not rest and name.lower() not in _KEYWORDS]
        asked = {
            "state": "opened" if wanted.state == "open" else wanted.state,
            "labels": joined(certain),
            "author_username": wanted.author,
            "assignee_username": wanted.assignee,
            "search": wanted.words,
        }
        for issue in self._list(home, {name: value for name, value in asked.items() if value}):
            if all(_named(name, issue.labels) for name in wanted.labels):
                yield self._describe(home, issue)

    def look_up(self, references: Sequence[str]) -> Iterator[Listing]:
        """List these issues, in one request for each hundred of a project."""
        wanted = defaultdict(list)
        for project, number in map(self._find, references):
            wanted[project].append(number)
        for project, numbers in wanted.items():
            for start in range(0, len(numbers), PAGE_SIZE):
                with suppress(NotFoundError):
                    issues = self._list(project, {"iids": numbers[start : start + PAGE_SIZE]})
                    yield from (self._describe(project, issue) for issue in issues)

    def blockers(self, listing: Listing) -> Sequence[str]:
        """Name the open issues that this one is marked as blocked by."""
        project, number = self._find(listing.reference)
        with self._client.trying(f"read what blocks {project.name}#{number}"):
            listed = project.api.issues.get(number, lazy=True).links.list(iterator=True)
            links = read_all(LinkedIssue, listed)
        here = f"{project.overview.path_with_namespace}#"
        names = [
            link.references.full
            for link in links
            if link.link_type == "is_blocked_by" and link.state != "closed"
        ]
        return [name.replace(here, "gl-") if name.startswith(here) else name for name in names]

    def vet(self, task: Task) -> Vetting:
        """Read GitLab's records of the issue's edits and labels."""
        return authorship.vet(*self._find(task.reference), task, self._context.statuses)

    def download(self, attachment: Attachment) -> Iterator[bytes]:
        """Stream an upload. The token goes to this instance and nowhere else."""
        return uploads.download(self._client, attachment)

    def comments(self, task: Task) -> Sequence[Comment]:
        """Read the comments of the issue's author, of people who can write, and of devbot."""
        return self._comments(*self._find(task.reference), task.author)

    def add_comment(self, task: Task, markdown: str) -> str:
        """Post a note and return its id."""
        project, number = self._find(task.reference)
        return Notes(project, "#", number).add(markdown)

    def edit_comment(self, task: Task, comment_id: str, markdown: str) -> None:
        """Replace a note's text."""
        project, number = self._find(task.reference)
        Notes(project, "#", number).edit(comment_id, markdown)

    def statuses(self) -> None:
        """Return None: a label is created when it is first used."""

    def move(self, task: Task, status: str) -> None:
        """Swap the issue's status label, or close it for "Closed". It is never reopened."""
        project, number = self._find(task.reference)
        issue = self._read(project, number)
        stale = [it for it in issue.labels if self._status([it]) and not same_status(it, status)]
        changes = {"remove_labels": joined(stale)} if stale else {}
        if same_status(status, _CLOSED):
            changes |= {} if issue.closed else {"state_event": "close"}
        elif not _named(status, issue.labels):
            changes["add_labels"] = joined(_named(status, project.labels())[:1] or [status])
        if changes:
            with self._client.trying(f"move {project.name}#{number} to {status}"):
                project.api.issues.update(number, changes)

    def link(self, task: Task, url: str, title: str) -> None:
        """Do nothing: GitLab itself shows a merge request on the issue that it mentions."""

    def _locate(self, reference: str) -> Address:
        if address := self._site.issue(reference, self._context):
            return address
        raise ConfigError(
            f"'{reference}' does not name an issue on {self._site.name}.",
            f"Give its URL, which starts with {self._site.url}, or set GITLAB_URL to another. "
            "In a clone of its project, 42, #42 or gl-42 will do.",
        )

    def _find(self, reference: str) -> tuple[Project, int]:
        address = self._locate(reference)
        return self._project(address.project), address.number

    def _home(self) -> Project:
        if typed := self._context.reference:
            return self._find(typed)[0]
        return self._project(self._site.required_project(self._context))

    def _read(self, project: Project, number: int) -> Issue:
        with self._client.trying(f"read the issue {project.name}#{number}"):
            return read(Issue, project.api.issues.get(number))

    def _list(self, project: Project, filters: dict[str, Any]) -> list[Issue]:
        with self._client.trying(f"list issues of {project.name}"):
            order = {"order_by": "created_at", "sort": "asc"}
            return read_all(Issue, project.api.issues.list(iterator=True, **order, **filters))

    def _describe(self, project: Project, issue: Issue) -> Listing:
        # A note moves the time on at most once a minute, so the content is folded in too.
        content = issue.model_dump_json(exclude={"author", "web_url"})
        name = project.overview.path_with_namespace
        return Listing(
            reference=self._site.url_of(Address(name, issue.iid)),
            key=issue.key,
            title=issue.title,
            version=hashlib.sha256(content.encode()).hexdigest()[:16],
            url=issue.web_url,
            project=name,
            labels=tuple(issue.labels),
            priority=priority_from_labels(issue.labels),
            created=issue.created_at,
            closed=issue.closed,
        )

    def _comments(self, project: Project, number: int, author: str | None) -> list[Comment]:
        # Anyone can comment on a public issue, and what is kept here is read by the agent.
        heard: dict[int, bool] = {}

        def is_heard(user: User) -> bool:
            if user.id not in heard:
                is_party = user.username == author or project.is_ours(user)
                heard[user.id] = is_party or (project.can_write(user) and not project.is_bot(user))
            return heard[user.id]

        notes = Notes(project, "#", number)
        kept = (note for note in notes.read() if note.is_for_all)
        return [notes.as_comment(note) for note in kept if note.writer and is_heard(note.writer)]

    def _status(self, labels: Sequence[str]) -> str | None:
        # Of several, the earliest stage counts: adding To Do is enough to send an issue back.
        return next((name for name in self._context.statuses if _named(name, labels)), None)


def _named(name: str, labels: Iterable[str]) -> list[str]:
    return [label for label in labels if same_status(label, name)]
