"""Issues on Gitea and Forgejo, with labels as statuses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from devbot.api import (
    AdapterContext,
    Attachment,
    Comment,
    ConfigError,
    IssueQuery,
    Listing,
    Task,
    Vetting,
    same_status,
)
from devbot_gitea.authorship import Authorship
from devbot_gitea.client import Client
from devbot_gitea.listings import describe, find_issues, open_dependencies
from devbot_gitea.replies import Issue, Label, Note, Post
from devbot_gitea.repository import MAX_BODY_LENGTH, Repository
from devbot_gitea.site import Address
from devbot_gitea.writers import Writers

_CLOSED = "Closed"


class GiteaTracker:
    """The issues of one instance. A number means this repository's; a URL names its own."""

    max_comment_length = MAX_BODY_LENGTH

    def __init__(self, context: AdapterContext) -> None:
        self._context = context
        self._client = Client(context)
        self._site = self._client.site
        self._fetched: tuple[Task, Authorship] | None = None

    def check(self) -> str:
        """Prove that the token's account can write to the repository, and name both."""
        return self._home().describe()

    def identify(self, reference: str) -> str:
        """Name the issue with its instance and repository."""
        return f"gitea:{self._site.name}/{self._locate(reference)}".lower()

    def fetch(self, reference: str) -> Task:
        """Read an issue, with the comments that can be trusted and the files on both."""
        self._fetched = fetched = self._fetch(self._locate(reference))
        return fetched[0]

    def search(self, query: str) -> Iterator[Listing]:
        """List the repository's issues that match, oldest first."""
        wanted, home = IssueQuery.parse(query, "Gitea"), self._home()
        known = home.labels() if wanted.labels else []
        spellings = [{label.name for label in _named(name, known)} for name in wanted.labels]
        if not all(spellings):
            return

        # Gitea drops a label that it cannot resolve, and would then list every issue. So its
        # filter only shortens the list, and the choice is made here.
        certain = [name for name, *others in spellings if not others and "," not in name]
        asked = {
            "type": "issues",
            "state": wanted.state,
            "labels": ",".join(certain),
            "created_by": wanted.author,
            "assigned_by": wanted.assignee,
            "q": wanted.words,
        }
        filters = {name: value for name, value in asked.items() if value}
        issues = self._client.pages(f"search {home.name}", f"{home.path}/issues", Issue, **filters)
        found = {
            issue.number: issue
            for issue in issues
            if all(_named(name, issue.labels) for name in wanted.labels)
        }
        yield from describe(self._client, home.name, [found[number] for number in sorted(found)])

    def look_up(self, references: Sequence[str]) -> Iterator[Listing]:
        """List these issues, a repository at a time."""
        numbers = defaultdict(list)
        for address in map(self._locate, references):
            numbers[address.repository].append(address.number)
        for repository, wanted in numbers.items():
            issues = list(find_issues(self._client, repository, wanted))
            yield from describe(self._client, repository, issues)

    def blockers(self, listing: Listing) -> Sequence[str]:
        """Name the issue's open dependencies."""
        return open_dependencies(self._client, self._locate(listing.reference))

    def vet(self, task: Task) -> Vetting:
        """Read the issue's timeline. The rest is known from fetching it."""
        fetched = self._fetched
        if fetched is None or fetched[0] != task:
            fetched = self._fetch(self._locate(task.reference))
        now, authorship = fetched
        if _words(now) != _words(task):
            return Vetting.refused(task, "It changed while it was being read.")
        return authorship.vet(task, self._context.statuses)

    def download(self, attachment: Attachment) -> Iterator[bytes]:
        """Stream an attachment. The token goes to this instance and nowhere else."""
        return self._client.download(f"download {attachment.name}", attachment.location)

    def comments(self, task: Task) -> Sequence[Comment]:
        """Read the comments of the issue's author, of people who can write, and of devbot."""
        address = self._locate(task.reference)
        posts = self._trusted_posts(address, task.author, Writers(self._client, address.repository))
        return [*map(self._repository(address).as_comment, posts)]

    def add_comment(self, task: Task, markdown: str) -> str:
        """Post a comment and return its id."""
        address = self._locate(task.reference)
        return self._repository(address).add_comment(address.number, markdown)

    def edit_comment(self, task: Task, comment_id: str, markdown: str) -> None:
        """Replace a comment's text."""
        self._repository(self._locate(task.reference)).edit_comment(comment_id, markdown)

    def statuses(self) -> None:
        """Return None: a label is created when it is first used."""

    def move(self, task: Task, status: str) -> None:
        """Swap the issue's status label, or close it for "Closed". It is never reopened."""
        address = self._locate(task.reference)
        repository, issue = self._repository(address), self._read(address)

        if same_status(status, _CLOSED):
            if issue.state != "closed":
                path = f"{repository.path}/issues/{address.number}"
                self._client.send(f"close {address}", "PATCH", path, {"state": "closed"})
        elif not _named(status, issue.labels):
            labels = _named(status, repository.labels()) or [repository.create_label(status)]
            repository.add_labels(address.number, labels[:1])

        # One at a time, since setting the whole list would undo what a person did meanwhile.
        for label in issue.labels:
            if self._status([label]) and not same_status(label.name, status):
                repository.remove_label(address.number, label)

    def link(self, task: Task, url: str, title: str) -> None:
        """Do nothing: Gitea itself shows a pull request on the issue that it mentions."""

    def _fetch(self, address: Address) -> tuple[Task, Authorship]:
        repository, issue = self._repository(address), self._read(address)
        writers = Writers(self._client, address.repository)
        posts = self._trusted_posts(address, issue.author, writers)

        task = Task(
            key=issue.key,
            title=issue.title,
            reference=self._site.url_of(address),
            description=issue.body,
            url=issue.html_url,
            created=issue.created_at,
            status=_CLOSED if issue.state == "closed" else self._status(issue.labels),
            project=address.repository,
            author=issue.author,
            labels=tuple(label.name for label in issue.labels),
            comments=tuple(map(repository.as_comment, posts)),
            attachments=tuple(self._attachments([issue, *posts])),
            closing_reference=str(address),
            closed=issue.state == "closed",
        )
        return task, Authorship(self._client, address, issue, posts, writers)

    def _locate(self, reference: str) -> Address:
        if address := self._site.issue(reference, self._context):
            return address
        raise ConfigError(
            f"'{reference}' does not name an issue on {self._site.name}.",
            f"Give its URL, which starts with {self._site.url}. "
            "In a clone of its repository, 42, #42 or gitea-42 will do.",
        )

    def _repository(self, address: Address) -> Repository:
        return Repository(self._client, address.repository)

    def _home(self) -> Repository:
        if typed := self._context.reference:
            return self._repository(self._locate(typed))
        return Repository(self._client, self._site.required_repository(self._context))

    def _read(self, address: Address) -> Issue:
        path = f"{self._repository(address).path}/issues/{address.number}"
        issue = self._client.call(f"read the issue {address}", "GET", path, Issue)
        if issue.pull_request is not None:
            raise ConfigError(
                f"{address} is a pull request, not an issue.", "Give the number of an issue."
            )
        return issue

    def _trusted_posts(self, address: Address, author: str | None, writers: Writers) -> list[Note]:
        # Anyone can comment on a public issue, and what is kept here is read by the agent.
        posts = self._repository(address).posts(address.number)
        return [
            post
            for post in posts
            if post.login
            and (post.login in (author, self._client.account) or post.login in writers)
        ]

    def _attachments(self, posts: Iterable[Post]) -> Iterator[Attachment]:
        for asset in (asset for post in posts for asset in post.assets):
            # The reply's own URL follows ROOT_URL, which may not be where the token can go.
            location = f"{self._site.url}/attachments/{quote(asset.uuid, '')}"
            yield Attachment(id=asset.uuid, name=asset.name, location=location, size=asset.size)

    def _status(self, labels: Sequence[Label]) -> str | None:
        # Of several, the earliest stage counts: adding To Do is enough to send an issue back.
        return next((name for name in self._context.statuses if _named(name, labels)), None)


def _words(task: Task) -> object:
    theirs = [comment for comment in task.comments if not comment.own_account]
    return task.title, task.description, theirs, task.attachments


def _named(name: str, labels: Iterable[Label]) -> list[Label]:
    return [label for label in labels if same_status(label.name, name)]
