"""GitHub Issues, with labels as statuses."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple
from urllib.parse import urlsplit

from github.Issue import Issue

from devbot.core.adapters import AdapterContext
from devbot.core.errors import ConfigError, NotFoundError, OutageError, ServiceError
from devbot.core.text import one_line
from devbot.core.tracker import Attachment, Comment, Listing, Task, Tracker, Vetting, same_status
from devbot.services.github import authorship, listings, uploads
from devbot.services.github.client import GHOST, MAX_BODY_LENGTH, Client, bounded
from devbot.services.github.target import REPOSITORY, repository_of, site_of

_CLOSED = "Closed"
_SEARCH_RESULTS = 1000

_NUMBER = re.compile(r"(?:#|gh-)?([0-9]{1,18})", re.IGNORECASE)
_URL = re.compile(
    rf"https?://(?:www\.)?(?P<host>[^/]+)/(?P<repository>{REPOSITORY})"
    r"/(?P<kind>issues|pull)/(?P<number>[0-9]{1,18})(?:[/?#].*)?",
    re.IGNORECASE,
)


def create(context: AdapterContext) -> Tracker:
    """Build the tracker for the repository in the task's URL, GITHUB_REPO or the remote."""
    return GitHubTracker(context)


class _Address(NamedTuple):
    repository: str
    number: int

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"


class GitHubTracker:
    """The issues of one site. A number means this repository's; a URL names its own."""

    max_comment_length = MAX_BODY_LENGTH

    def __init__(self, context: AdapterContext) -> None:
        self._context = context
        self._site = site_of(context)
        self._client = cache(lambda repository: Client(context, repository))
        self._can_write = cache(lambda repository, login: self._client(repository).can_write(login))
        self._blockers: dict[_Address, list[str] | None] = {}
        """For each issue that was listed, with None until they are asked for."""

        typed = context.reference
        self._home = self._client(
            self._locate(typed).repository if typed else repository_of(context)
        )

    def check(self) -> str:
        """Prove that the credential reaches the repository, and name both."""
        return self._home.describe()

    def identify(self, reference: str) -> str:
        """Name the issue with its site and repository."""
        return f"github:{self._site.name}/{self._locate(reference)}".lower()

    def fetch(self, reference: str) -> Task:
        """Read an issue, with the comments that can be trusted and the uploads in both."""
        issue = self._read(self._locate(reference))
        # An issue that was transferred answers from its new place.
        address = _address_of(issue)
        author = issue.user.login if issue.user else GHOST
        description = issue.body or ""
        labels = tuple(label.name for label in issue.labels)
        comments = self._trusted_comments(address, author)

        return Task(
            key=f"gh-{address.number}",
            title=issue.title,
            reference=self._reference(address),
            description=description,
            url=issue.html_url,
            created=issue.created_at,
            status=_CLOSED if issue.state == "closed" else self._status(labels),
            project=address.repository,
            type=issue.type.name if issue.type else None,
            author=author,
            labels=labels,
            comments=comments,
            attachments=uploads.find_uploads(
                self._site, [description, *(comment.body for comment in comments)]
            ),
            closing_reference=str(address),
            closed=issue.state == "closed",
        )

    def search(self, query: str) -> Iterator[Listing]:
        """List the repository's issues that a GitHub search finds."""
        found = self._home.attempt(f"search for '{one_line(query)}'", lambda: self._search(query))
        # A `repo:` or an `OR` in the query widens the search, so the results are sifted too.
        issues = {_address_of(issue): issue for issue in found if not _is_pull_request(issue)}
        yield from self._noted(
            _listing(self._home, issue)
            for address, issue in issues.items()
            if address.repository == self._home.name
        )

    def look_up(self, references: Sequence[str]) -> Iterator[Listing]:
        """List these issues, a hundred to a request, which is not a search."""
        numbers = defaultdict(list)
        for repository, number in dict.fromkeys(map(self._locate, references)):
            numbers[repository].append(number)
        for repository, wanted in numbers.items():
            with suppress(NotFoundError):
                yield from self._noted(listings.look_up(self._client(repository), wanted))

    def blockers(self, listing: Listing) -> Sequence[str]:
        """Name the open issues that block it. One request answers for other listings too."""
        address = self._locate(listing.reference)
        if self._blockers.get(address) is None:
            home = address.repository
            unknown = (each for each, known in self._blockers.items() if known is None)
            numbers = dict.fromkeys(n for where, n in [address, *unknown] if where == home)
            found = listings.open_blockers(self._client(home), [*numbers][: listings.BATCH])
            self._blockers |= {_Address(home, number): names for number, names in found.items()}
        return self._blockers[address] or []

    def vet(self, task: Task) -> Vetting:
        """Read the issue's history in one query, and ask about each person whose access matters."""
        repository, number = self._locate(task.reference)
        can_write = partial(self._can_write, repository)
        client, statuses = self._client(repository), self._context.statuses
        return authorship.vet(client, number, task, statuses, can_write)

    def download(self, attachment: Attachment) -> Iterator[bytes]:
        """Stream an upload. The token goes to this site and no other."""
        return uploads.download(self._home, attachment)

    def comments(self, task: Task) -> Sequence[Comment]:
        """Read the comments of the issue's author, of people who can write, and of devbot."""
        return self._trusted_comments(self._locate(task.reference), task.author)

    def add_comment(self, task: Task, markdown: str) -> str:
        """Post a comment and return its id."""
        repository, number = self._locate(task.reference)
        return self._client(repository).add_comment(number, markdown)

    def edit_comment(self, task: Task, comment_id: str, markdown: str) -> None:
        """Replace a comment's text."""
        repository, number = self._locate(task.reference)
        self._client(repository).edit_comment(number, comment_id, markdown)

    def statuses(self) -> None:
        """Return None: GitHub creates a label when it is first used."""

    def move(self, task: Task, status: str) -> None:
        """Swap the issue's status label, or close it for "Closed". It is never reopened."""
        address = self._locate(task.reference)
        client = self._client(address.repository)
        issue = self._read(address)
        labels = [label.name for label in issue.labels]

        if same_status(status, _CLOSED):
            if issue.state != "closed":
                client.attempt(f"close {address}", lambda: issue.edit(state="closed"))
        elif not _spelling(status, labels):
            client.add_labels(address.number, [_spelling(status, _labels_of(client)) or status])

        # One at a time, since setting the whole list would undo what a person did meanwhile.
        for label in labels:
            if _spelling(label, self._context.statuses) and not same_status(label, status):
                client.remove_label(address.number, label)

    def link(self, task: Task, url: str, title: str) -> None:
        """Do nothing: GitHub itself shows a pull request on the issue that it mentions."""

    def _noted(self, found: Iterable[Listing]) -> list[Listing]:
        listed = list(found)
        self._blockers |= dict.fromkeys(self._locate(listing.reference) for listing in listed)
        return listed

    def _locate(self, reference: str) -> _Address:
        if number := _NUMBER.fullmatch(reference.strip()):
            return _Address(repository_of(self._context), int(number[1]))
        if not (url := _URL.fullmatch(reference.strip())):
            raise ConfigError(
                f"'{one_line(reference)}' does not name a GitHub issue.",
                "Write it as 42, #42, gh-42 or the issue's URL.",
            )
        if url["host"].lower() != self._site.name:
            raise ConfigError(
                f"The issue is on {url['host']}, but the credential is for {self._site.name}.",
                "If you trust that host with your token, set GITHUB_API_URL to its API.",
            )
        return _Address(url["repository"], int(url["number"]))

    def _reference(self, address: _Address) -> str:
        return f"{self._site.web_url}/{address.repository}/issues/{address.number}"

    def _read(self, address: _Address) -> Issue:
        client = self._client(address.repository)
        issue = client.repository.get_issue(address.number)
        client.attempt(f"read the issue {address}", issue.complete)
        if _is_pull_request(issue):
            raise ConfigError(
                f"{address} is a pull request, not an issue.", "Give the number of an issue."
            )
        return issue

    def _trusted_comments(self, address: _Address, author: str | None) -> tuple[Comment, ...]:
        # Anyone can comment on a public issue, and what is kept here is read by the agent.
        client = self._client(address.repository)
        # What is learnt of people's access serves `vet`, and no later reading.
        self._can_write.cache_clear()

        def trusted(who: str) -> bool:
            return who != GHOST and (who == author or self._can_write(address.repository, who))

        return tuple(
            comment
            for comment in client.comments(address.number)
            if comment.own_account or trusted(comment.author)
        )

    def _status(self, labels: Sequence[str]) -> str | None:
        # Of several, the earliest stage counts: adding To Do is enough to send an issue back.
        return next((name for name in self._context.statuses if _spelling(name, labels)), None)

    def _search(self, query: str) -> list[Issue]:
        # Ranking shifts between pages, and age does not.
        order = "" if "sort:" in query else " sort:created-asc"
        results = self._home.github.search_issues(f"repo:{self._home.name} is:issue {query}{order}")
        found: list[Issue] = []
        for issue in bounded(results):
            if results.totalCount > _SEARCH_RESULTS:
                raise ServiceError(
                    f"{results.totalCount:,} issues match, and GitHub lists {_SEARCH_RESULTS:,}.",
                    "Narrow the query, with `is:open` or a label.",
                )
            found.append(issue)
        if results.incomplete_results:
            raise OutageError("GitHub's search ran out of time.", "Try again, or narrow the query.")
        return found


def _listing(client: Client, issue: Issue) -> Listing:
    return listings.as_listing(
        client,
        issue.number,
        title=issue.title,
        body=issue.body or "",
        url=issue.html_url,
        closed=issue.state == "closed",
        labels=[label.name for label in issue.labels],
        comments=issue.comments,
        created=issue.created_at,
        updated=issue.updated_at,
    )


def _address_of(issue: Issue) -> _Address:
    _, owner, name, *_ = urlsplit(issue.html_url).path.split("/")
    return _Address(f"{owner}/{name}", issue.number)


def _is_pull_request(issue: Issue) -> bool:
    # Asking a search result for its `pull_request` would cost a request.
    return issue.html_url.split("/")[-2] == "pull"


def _spelling(status: str, names: Iterable[str]) -> str | None:
    return next((name for name in names if same_status(name, status)), None)


def _labels_of(client: Client) -> list[str]:
    labels = client.repository.get_labels()
    return client.attempt(
        f"list {client.name}'s labels", lambda: [label.name for label in bounded(labels)]
    )
