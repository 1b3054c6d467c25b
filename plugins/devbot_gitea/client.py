"""Requests to one instance: each is sent once, and a failure is one of devbot's errors."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from http import HTTPStatus
from typing import TypeVar

import requests
from pydantic import TypeAdapter, ValidationError

from devbot.api import (
    AdapterContext,
    ConfigError,
    CredentialError,
    DevbotError,
    NotFoundError,
    OutageError,
    ServiceError,
    limits,
    no_reply,
    signed_session,
)
from devbot_gitea.replies import Issue, Many, Pull, User
from devbot_gitea.site import TOKEN, Site

T = TypeVar("T")
Page = TypeVar("Page")
Numbered = TypeVar("Numbered", Issue, Pull)

_PAGE_SIZE = 50
_SCOPES = "write:repository, write:issue, read:user and read:organization"


class Client:
    """The API of the instance at GITEA_URL. Each `aim` completes "Could not ..."."""

    def __init__(self, context: AdapterContext) -> None:
        self.site = Site.required(context)
        self.token = context.require(TOKEN, f"an access token with the scopes {_SCOPES}")
        if not (self.token.isascii() and self.token.isprintable()):
            raise CredentialError(f"{TOKEN} holds characters that no token has.", "Copy it again.")

    @cached_property
    def account(self) -> str:
        """The login that the token belongs to."""
        return self.call("identify the token's account", "GET", "/user", User).login

    def call(self, aim: str, method: str, path: str, shape: type[T], body: object = None) -> T:
        """Send a request, and read its reply as `shape`."""
        return self._read(aim, self.send(aim, method, path, body), shape)

    def pages(self, aim: str, path: str, shape: type[T], **query: str) -> Iterator[T]:
        """Yield a list's items, asking for each page only when it is reached."""
        return self.nested_pages(aim, path, _list_of(shape), list, **query)

    def nested_pages(
        self,
        aim: str,
        path: str,
        shape: type[Page],
        inside: Callable[[Page], list[T]],
        **query: str,
    ) -> Iterator[T]:
        """Do the same where each page is an object, with the items `inside` it."""
        for items, _ in self._pages(aim, path, shape, inside, query):
            yield from items

    def sparse_pages(self, aim: str, path: str, shape: type[T]) -> Iterator[T]:
        """Yield a list whose total counts items that are then left out of their pages."""
        fullest = 1
        for page in self._page_numbers(aim):
            items, total = self._page(aim, path, _list_of(shape), {}, page)
            yield from items
            fullest = max(fullest, len(items))
            if (not items) if total is None else (page * fullest >= total):
                return

    def short_list(
        self, aim: str, path: str, shape: type[T], most_pages: int, **query: str
    ) -> list[T] | None:
        """Read a whole list, or return None once it is known to have more pages than this."""
        found: list[T] = []
        for items, total in self._pages(aim, path, _list_of(shape), list, query):
            if not found and total and total > most_pages * len(items):
                return None
            found += items
        return found

    def send(
        self,
        aim: str,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, str] | None = None,
    ) -> requests.Response:
        """Send a request, and raise unless it succeeded."""
        with self._session(aim) as session:
            reply = session.request(
                method,
                f"{self.site.url}/api/v1{path}",
                params=query,
                json=body,
                timeout=limits.REQUEST_SECONDS,
                # Following one would turn a POST into a GET, and a lost write into a success.
                allow_redirects=False,
            )
        if reply.status_code >= HTTPStatus.MULTIPLE_CHOICES:
            raise _refusal(reply, self._failed(aim))
        return reply

    def download(self, aim: str, url: str) -> Iterator[bytes]:
        """Stream a file, which Gitea may hand over to its object store."""
        with (
            self._session(aim) as session,
            session.get(url, stream=True, timeout=limits.REQUEST_SECONDS) as reply,
        ):
            if not reply.ok:
                raise _refusal(reply, self._failed(aim))
            if reply.url.startswith(f"{self.site.url}/user/login"):
                raise CredentialError(
                    f"{self._failed(aim)}: it asks for a sign-in.", f"Check {TOKEN}."
                )
            yield from reply.iter_content(64 * limits.KIB)

    def _pages(
        self,
        aim: str,
        path: str,
        shape: type[Page],
        inside: Callable[[Page], list[T]],
        query: dict[str, str],
    ) -> Iterator[tuple[list[T], int | None]]:
        seen = 0
        for page in self._page_numbers(aim):
            content, total = self._page(aim, path, shape, query, page)
            items = inside(content)
            yield items, total

            # An instance may cap the page size, so a short page need not be the last.
            seen += len(items)
            if not items or (total is not None and seen >= total):
                return

    def _page_numbers(self, aim: str) -> Iterator[int]:
        """A list that states no total, and ignores which page is asked for, would never end."""
        yield from range(1, limits.PAGES + 1)
        raise ServiceError(f"{self._failed(aim)}: there are more than {limits.PAGES} pages.")

    def _page(
        self, aim: str, path: str, shape: type[Page], query: dict[str, str], page: int
    ) -> tuple[Page, int | None]:
        place = {"page": str(page), "limit": str(_PAGE_SIZE)}
        reply = self.send(aim, "GET", path, query=query | place)
        stated = reply.headers.get("X-Total-Count", "")
        return self._read(aim, reply, shape), int(stated) if stated.isdecimal() else None

    @contextmanager
    def _session(self, aim: str) -> Iterator[requests.Session]:
        try:
            with signed_session(self._authorization) as session:
                yield session
        except requests.RequestException as error:
            fix = "Check the network, and GITEA_URL."
            raise no_reply(error, self._failed(aim), fix) from None

    def _authorization(self, url: str) -> str | None:
        return f"token {self.token}" if self.site.owns(url) else None

    def _read(self, aim: str, reply: requests.Response, shape: type[T]) -> T:
        try:
            return TypeAdapter(shape).validate_json(reply.content)
        except ValidationError:
            raise ConfigError(
                f"{self._failed(aim)}: the reply is not what Gitea's API sends.",
                "Set GITEA_URL to the address of the home page, with its sub-path if it has one.",
            ) from None

    def _failed(self, aim: str) -> str:
        return f"Could not {aim} on {self.site.name}"


def sift(listed: Iterable[Numbered], numbers: Collection[int]) -> dict[int, Numbered]:
    """Pick these out of a list, since Gitea cannot list by number.

    It is read until that has taken as many requests as asking for the rest one by one would.
    """
    found = {}
    for seen, each in enumerate(listed, 1):
        if each.number in numbers:
            found[each.number] = each
        left, (pages, into_the_next) = len(numbers) - len(found), divmod(seen, _PAGE_SIZE)
        if not left or (pages >= left and not into_the_next):
            break
    return found


def _list_of(shape: type[T]) -> type[list[T]]:
    return Many[shape]  # type: ignore[valid-type]


def _refusal(reply: requests.Response, failed: str) -> DevbotError:
    status, said = reply.status_code, _message(reply)
    cause = f"{failed}: {said} ({status})." if said else f"{failed}: HTTP {status}."

    if status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        wait = reply.headers.get("Retry-After", "")
        return OutageError(
            cause, "Try again later.", retry_after=int(wait) if wait.isdecimal() else None
        )
    if reply.is_redirect:
        return ConfigError(
            f"{failed}: it has moved to {reply.headers['Location'].partition('?')[0]}.",
            "Bring GITEA_URL, or the repository's name in the remote or the task, up to date.",
        )

    match status:
        case HTTPStatus.UNAUTHORIZED:
            return CredentialError(cause, f"Replace {TOKEN}: it is wrong or revoked.")
        case HTTPStatus.FORBIDDEN:
            return CredentialError(
                cause, f"{TOKEN} needs the scopes {_SCOPES}, and its account write access."
            )
        case HTTPStatus.NOT_FOUND:
            return NotFoundError(cause, f"Check that it exists, and that {TOKEN} can see it.")
    return ServiceError(cause, "Correct what Gitea objects to, and try again.")


def _message(reply: requests.Response) -> str:
    try:
        return " ".join(reply.json()["message"].split())[:400].rstrip(".")
    except (ValueError, LookupError, TypeError, AttributeError):
        return ""
