"""The `jira` tracker."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from devbot.core import limits
from devbot.core.adapters import AdapterContext
from devbot.core.errors import ConfigError, ServiceError
from devbot.core.text import listed, one_line
from devbot.core.tracker import Attachment, Comment, Listing, Task, Vetting, same_status
from devbot.trackers.jira import listings, replies
from devbot.trackers.jira.authorship import Authorship
from devbot.trackers.jira.client import Client
from devbot.trackers.jira.markup.body import MAX_MARKDOWN_LENGTH, to_adf, to_markdown, to_wiki
from devbot.trackers.jira.site import Site

_PAGE = 100
_LINK_FIELD_LENGTH = 255


class JiraTracker:
    """Jira Cloud through version 3 of its API, and Data Center through version 2."""

    max_comment_length = MAX_MARKDOWN_LENGTH

    def __init__(self, context: AdapterContext) -> None:
        self._site = Site.from_context(context)
        self._client = Client(self._site)
        self._to_body = to_adf if self._site.is_cloud else to_wiki
        self._account: replies.User | None = None
        self._blockers: dict[str, list[str]] = {}

    def check(self) -> str:
        """Prove that the credential works, and say whose it is."""
        account = self._sign_in()
        return f"{account.display_name or account.id} on {self._site.url}"

    def identify(self, reference: str) -> str:
        """Name the site and the key."""
        return f"jira:{self._site.url}/{self._site.key(reference)}"

    def fetch(self, reference: str) -> Task:
        """Read a ticket, given its key or its URL."""
        issue = self._issue(self._site.key(reference), replies.ISSUE_FIELDS)
        fields = issue.fields
        return Task(
            key=issue.key,
            title=fields.summary or issue.key,
            reference=issue.key,
            description=to_markdown(fields.description),
            url=self._url(issue),
            created=fields.created,
            closed=fields.closed,
            status=fields.status.name if fields.status else None,
            project=fields.project.key if fields.project else None,
            type=fields.issuetype.name if fields.issuetype else None,
            author=fields.reporter.display_name if fields.reporter else None,
            labels=fields.labels or (),
            comments=self._comments(issue.key),
            attachments=tuple(
                Attachment(id=file.id, name=file.filename, location=file.content, size=file.size)
                for file in sorted(fields.attachment or (), key=lambda file: file.id.zfill(20))
            ),
        )

    def search(self, query: str) -> Iterator[Listing]:
        """List the tickets that a JQL query finds."""
        self._sign_in(afresh=True)
        return self._listed(listings.search(self._client, self._site, query))

    def look_up(self, references: Sequence[str]) -> Iterator[Listing]:
        """List these tickets, a hundred to a request. One that was moved has its new key."""
        keys = [*dict.fromkeys(map(self._site.key, references))]
        found = [*listings.look_up(self._client, self._site, keys)]
        self._sign_in(afresh=bool(keys) and not found)
        return self._listed(found)

    def blockers(self, listing: Listing) -> Sequence[str]:
        """Answer from the links that came with the listing."""
        if listing.key not in self._blockers:
            return listings.open_blockers(self._issue(listing.key, "issuelinks"))
        return self._blockers[listing.key]

    def vet(self, task: Task) -> Vetting:
        """Read the ticket's history, and ask about each person who may be a customer."""
        authorship = Authorship(self._client, self._sign_in(), is_cloud=self._site.is_cloud)
        return authorship.vet(task, lambda: self._posts(task.key))

    def download(self, attachment: Attachment) -> Iterator[bytes]:
        """Stream an attachment. Only the site's own origin gets the credential."""
        size = 0
        for chunk in self._client.download(attachment.location, f"download {attachment.name}"):
            size += len(chunk)
            yield chunk

        # Single sign-on answers with its login page, and calls that a success.
        if attachment.size not in (None, size):
            raise ServiceError(
                f"Jira sent {size} bytes for {attachment.name}, which has {attachment.size}.",
                "Check that JIRA_BASE_URL is the site's own base URL, and tokens may download.",
            )

    def comments(self, task: Task) -> Sequence[Comment]:
        """Read every page of the ticket's comments."""
        return self._comments(task.key)

    def add_comment(self, task: Task, markdown: str) -> str:
        """Post a comment and return its id."""
        path, body = f"issue/{task.key}/comment", {"body": self._to_body(markdown)}
        doing = f"comment on {task.key}"
        return self._client.write(replies.IssueComment, "POST", path, doing, body).id

    def edit_comment(self, task: Task, comment_id: str, markdown: str) -> None:
        """Replace a comment's text."""
        path, body = f"issue/{task.key}/comment/{comment_id}", {"body": self._to_body(markdown)}
        self._client.write(replies.IssueComment, "PUT", path, f"edit a comment on {task.key}", body)

    def statuses(self) -> Sequence[str]:
        """List the statuses of every workflow that this account can see."""
        self._sign_in()
        statuses = self._client.read(list[replies.Named], "status", "list the statuses")
        return sorted({status.name for status in statuses})

    def move(self, task: Task, status: str) -> None:
        """Take the transition that leads to `status`, whatever the transition is called."""
        issue = self._issue(task.key, "status", expand="transitions")
        if issue.fields.status and same_status(issue.fields.status.name, status):
            return

        path, doing = f"issue/{task.key}/transitions", f"move {task.key} to '{status}'"
        for transition in issue.transitions:
            if same_status(transition.destination, status):
                self._client.write(
                    object, "POST", path, doing, {"transition": {"id": transition.id}}
                )
                return

        reachable = listed(dict.fromkeys(each.destination for each in issue.transitions), most=30)
        raise ServiceError(
            f"No transition leads {task.key} to '{status}'. Within reach: {reachable or 'none'}.",
            "Name one of those under `statuses` in .devbot/settings.json, or change the workflow.",
        )

    def link(self, task: Task, url: str, title: str) -> None:
        """Add a remote link. Jira replaces the one that has the same `globalId`."""
        target = {"url": url, "title": one_line(title, _LINK_FIELD_LENGTH)}
        body = {"globalId": url[-_LINK_FIELD_LENGTH:], "object": target}
        self._client.write(object, "POST", f"issue/{task.key}/remotelink", f"link {task.key}", body)

    def _sign_in(self, *, afresh: bool = False) -> replies.User:
        """Call with each read: Jira takes a bad credential for a stranger, who finds nothing."""
        if afresh or self._account is None:
            self._account = self._client.read(replies.User, "myself", "sign in")
        return self._account

    def _listed(self, issues: Iterable[replies.Issue]) -> Iterator[Listing]:
        found = {issue.key: issue for issue in issues}
        self._blockers |= {key: listings.open_blockers(issue) for key, issue in found.items()}
        return iter([listings.as_listing(issue, self._url(issue)) for issue in found.values()])

    def _url(self, issue: replies.Issue) -> str:
        return f"{self._web_url}/browse/{issue.key}"

    @cached_property
    def _web_url(self) -> str:
        # Scoped tokens go through Atlassian's gateway, which serves no pages.
        if "/ex/jira/" not in self._site.url:
            return self._site.url
        return self._client.read(replies.ServerInfo, "serverInfo", "name the site").base_url

    def _issue(self, key: str, fields: str, **more: str) -> replies.Issue:
        self._sign_in()
        return self._client.read(
            replies.Issue, f"issue/{key}", f"read {key}", fields=fields, **more
        )

    def _comments(self, key: str) -> tuple[Comment, ...]:
        account = self._sign_in()
        comments, size = [], 0
        for post in self._posts(key):
            comments.append(_comment(post, account))
            if (size := size + len(comments[-1].body.encode())) > limits.TICKET_BYTES:
                raise ConfigError(
                    f"{key} is over the limit of {limits.TICKET_BYTES // limits.MIB} MiB of text.",
                    "Describe the work in a new ticket.",
                )
        return tuple(comments)

    def _posts(self, key: str) -> Iterator[replies.IssueComment]:
        path, doing, seen = f"issue/{key}/comment", f"read the comments of {key}", 0
        for _ in range(limits.PAGES):
            page = self._client.read(
                replies.CommentPage, path, doing, startAt=seen, maxResults=_PAGE
            )
            yield from page.comments
            seen += len(page.comments)
            if not page.comments or seen >= page.total:
                return
        raise ServiceError(f"The comments of {key} fill more than {limits.PAGES} pages.")


def _comment(comment: replies.IssueComment, account: replies.User) -> Comment:
    author = comment.author or replies.User()
    return Comment(
        id=comment.id,
        author=author.display_name or "Unknown user",
        body=to_markdown(comment.body),
        created=comment.created,
        own_account=author.id is not None and author.id == account.id,
    )
