"""One GitHub repository, with the comments and labels that issues and pull requests have alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import quote

from github import GithubException
from github.Repository import Repository

from devbot.core import limits
from devbot.core.adapters import AdapterContext
from devbot.core.errors import ConfigError, NotFoundError, ServiceError
from devbot.core.tracker import Comment
from devbot.services.github.credentials import find_credential
from devbot.services.github.target import site_of
from devbot.services.github.transport import connect, reason, translated

T = TypeVar("T")

MAX_BODY_LENGTH = 65_536

GHOST = "ghost"
"""The login that stands in for every deleted account."""


def bounded(items: Iterable[T]) -> Iterator[T]:
    """Yield one of PyGithub's lists, which would follow links to a next page for ever."""
    for count, item in enumerate(items):
        if count == limits.PAGES * 100:
            raise ServiceError(f"A list on GitHub has more than {limits.PAGES} pages.")
        yield item


class Client:
    """Makes requests about one repository, and none until it is asked to."""

    def __init__(self, context: AdapterContext, repository: str) -> None:
        self.site = site_of(context)
        self.credential = find_credential(context, self.site, repository)
        self.github = connect(self.site, self.credential)
        self._given_name = repository

    def attempt(self, aim: str, action: Callable[[], T]) -> T:
        """Run `action`, which makes requests, and explain a failure as one to do `aim`."""
        with translated(self.site, aim, self.credential.source):
            try:
                return action()
            except GithubException as error:
                if error.status != HTTPStatus.UNAUTHORIZED or not self.credential.discard():
                    raise
            # A request that was refused at the door did nothing, so this repeats no write.
            return action()

    @cached_property
    def name(self) -> str:
        """`owner/name` as it is today."""
        # A write to a former name is redirected, and PyGithub would take that for its success.
        found = self.github.get_repo(self._given_name)
        if not self.attempt(f"find the repository {self._given_name}", lambda: found.id):
            raise ConfigError(
                f"{self.site.api_url} does not answer as GitHub's API does.",
                "Set GITHUB_API_URL to the API's address: https://github.example.com/api/v3.",
            )
        return found.full_name

    def is_named(self, name: str) -> bool:
        """Whether `owner/name` is this repository, as it was given or as it is today."""
        return name.lower() == self._given_name.lower() or name.lower() == self.name.lower()

    @property
    def repository(self) -> Repository:
        """The repository, to use inside `attempt`."""
        return self.github.get_repo(self.name)

    @cached_property
    def account(self) -> str:
        """The login that devbot's writes appear under."""
        return self.credential.account or self.attempt("identify the token", self._ask_account)

    def describe(self) -> str:
        """Prove that the credential reaches the repository, and name both."""
        return f"{self.name} on {self.site.name}, as {self.account}"

    def call(self, aim: str, verb: str, path: str, body: object = None, **query: str | int) -> Any:
        """Send a request to a path under the repository's, and return the reply's JSON."""
        send, url = self.github.requester.requestJsonAndCheck, f"/repos/{self.name}{path}"
        return self.attempt(aim, lambda: send(verb, url, query or None, input=body))[1]

    def pages(self, aim: str, path: str, key: str = "", **query: str) -> Iterator[Any]:
        """Yield the items of a list, which may come under `key`, beside its `total_count`."""
        for page in range(1, limits.PAGES + 1):
            reply = self.call(aim, "GET", path, per_page=100, page=page, **query)
            items = reply[key] if key else reply
            yield from items
            if len(items) < 100 or (key and page * 100 >= reply["total_count"]):
                return
        raise ServiceError(f"Could not {aim}: there are more than {limits.PAGES} pages.")

    def can_write(self, login: str) -> bool:
        """Ask whether an account may push. A refusal to tell is raised."""
        # A comment's `author_association` calls readers and triagers members and collaborators too.
        aim = f"learn whether {login} can write to {self.name}"
        try:
            reply = self.call(aim, "GET", f"/collaborators/{quote(login, safe='')}/permission")
        except NotFoundError:
            return False
        return reply["permission"] in ("admin", "write")

    def comments(self, number: int) -> list[Comment]:
        """Read everyone's comments on an issue or a pull request, oldest first."""
        posted = self.attempt(
            f"read the comments on {self.name}#{number}",
            lambda: list(bounded(self.repository.get_issue(number).get_comments())),
        )
        return [
            Comment(
                id=str(comment.id),
                author=(author := comment.user.login if comment.user else GHOST),
                body=comment.body or "",
                created=comment.created_at,
                own_account=author == self.account,
            )
            for comment in posted
        ]

    def add_comment(self, number: int, markdown: str) -> str:
        """Post a comment and return its id."""
        issue = self.repository.get_issue(number)
        aim = f"comment on {self.name}#{number}"
        return str(self.attempt(aim, lambda: issue.create_comment(markdown)).id)

    def edit_comment(self, number: int, comment_id: str, markdown: str) -> None:
        """Replace a comment's text."""
        comment = self.repository.get_issue(number).get_comment(int(comment_id))
        aim = f"edit comment {comment_id} on {self.name}#{number}"
        self.attempt(aim, lambda: comment.edit(markdown))

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        """Add labels. GitHub creates those that the repository lacks."""
        # PyGithub's own method sends a bare list, which the API's description no longer has.
        self._change_labels("POST", number, body={"labels": list(labels)})

    def remove_label(self, number: int, label: str) -> None:
        """Take a label off, unless it is gone already."""
        # PyGithub's own method leaves the slash of `status/todo` unescaped.
        with suppress(NotFoundError):
            self._change_labels("DELETE", number, f"/{quote(label, safe='')}")

    def _change_labels(self, verb: str, number: int, rest: str = "", body: object = None) -> None:
        aim = f"change the labels of {self.name}#{number}"
        self.call(aim, verb, f"/issues/{number}/labels{rest}", body)

    def _ask_account(self) -> str:
        try:
            return self.github.get_user().login
        except GithubException as error:
            if "not accessible by integration" not in reason(error):
                raise
        # An installation's token, such as the one in Actions, has no user. GraphQL names its bot.
        _, reply = self.github.requester.graphql_query("query { viewer { login } }", {})
        return f"{reply['data']['viewer']['login'].removesuffix('[bot]')}[bot]"
