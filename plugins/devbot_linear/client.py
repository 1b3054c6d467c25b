"""Requests to Linear: each is sent once, and a failure is one of devbot's errors."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any, TypeVar

import requests
from pydantic import TypeAdapter, ValidationError

from devbot.api import (
    AdapterContext,
    ConfigError,
    CredentialError,
    ServiceError,
    limits,
    no_reply,
    signed_session,
)
from devbot_linear import KEY
from devbot_linear.refusals import refusal
from devbot_linear.replies import Page, Reply, page_of

T = TypeVar("T")
Node = TypeVar("Node", bound=Reply)

_URL = re.compile(r"https?://[^/@?#\s]+(/[^?#\s]*)?")


class Client:
    """One workspace's API. Each `aim` completes "Could not ..."."""

    def __init__(self, context: AdapterContext) -> None:
        self._url = _address(context, "LINEAR_API_URL", "https://api.linear.app/graphql")
        self.uploads = _address(context, "LINEAR_UPLOADS_URL", "https://uploads.linear.app") + "/"
        key = context.require(
            KEY, "a key with Read and Write, from https://linear.app/settings/account/security"
        )
        if not re.fullmatch(r"[!-~]+", key):
            raise CredentialError(f"{KEY} holds characters that no key has.", "Copy it again.")
        self._authorization = key if key.startswith("lin_api_") else f"Bearer {key}"

    def ask(self, aim: str, shape: type[T], path: str, query: str, /, **variables: object) -> T:
        """Send a query, and read what is at the dotted `path` of its data as `shape`."""
        with self._session(aim, self._url) as session:
            reply = session.post(
                self._url,
                json={"query": " ".join(query.split()), "variables": variables},
                timeout=limits.REQUEST_SECONDS,
                # Following one would turn a POST into a GET.
                allow_redirects=False,
            )
        body = _json(reply)
        if reply.status_code != HTTPStatus.OK or body.get("errors"):
            raise refusal(_failed(aim), reply, body)

        try:
            data = body["data"]
            for name in filter(None, path.split(".")):
                data = data[name]
            return TypeAdapter(shape).validate_python(data)
        except (LookupError, TypeError, ValidationError):
            raise ConfigError(
                f"{_failed(aim)}: the reply is not what Linear's API sends.",
                "Check LINEAR_API_URL, and any proxy on the way.",
            ) from None

    def change(self, aim: str, name: str, mutation: str, /, **variables: object) -> None:
        """Send the mutation called `name`, which selects `success`."""
        if not self.ask(aim, bool, f"{name}.success", mutation, **variables):
            raise ServiceError(f"{_failed(aim)}: it gives no reason.")

    def pages(
        self,
        aim: str,
        shape: type[Node],
        path: str,
        query: str,
        /,
        after: str | None = None,
        **variables: object,
    ) -> Iterator[Node]:
        """Yield the list at `path`, from a query that takes `$after`."""
        kind = Page[shape]  # type: ignore[valid-type]
        for _ in range(limits.PAGES):
            page = self.ask(aim, kind, path, query, after=after, **variables)
            yield from page.nodes
            if not page.page_info.has_next_page:
                return
            after = page.page_info.end_cursor
        raise ServiceError(f"{_failed(aim)}: there are more than {limits.PAGES} pages.")

    def list_of(
        self, key: str, field: str, shape: type[Node], first: Page[Node] | None = None
    ) -> Iterator[Node]:
        """Yield one of an issue's lists, going on from its `first` page if that is in hand."""
        yield from first.nodes if first else ()
        if first is None or first.page_info.has_next_page:
            query = f"""query($id: String!, $after: String) {{ issue(id: $id) {{
                {field}(first: 100, after: $after) {page_of(shape.FIELDS)} }} }}"""
            after = first.page_info.end_cursor if first else None
            yield from self.pages(f"read {key}", shape, f"issue.{field}", query, after, id=key)

    def download(self, aim: str, url: str) -> Iterator[bytes]:
        """Stream an upload, through redirects."""
        with (
            self._session(aim, self.uploads) as session,
            session.get(url, stream=True, timeout=limits.REQUEST_SECONDS) as reply,
        ):
            if not reply.ok:
                raise refusal(_failed(aim), reply, {})
            yield from reply.iter_content(64 * limits.KIB)

    @contextmanager
    def _session(self, aim: str, home: str) -> Iterator[requests.Session]:
        try:
            # As `requests` will spell it.
            stem = requests.Request(url=home).prepare().url or home
            with signed_session(
                lambda url: self._authorization if url.startswith(stem) else None
            ) as session:
                yield session
        except requests.RequestException as error:
            fix = f"Check that {home} can be reached."
            raise no_reply(error, _failed(aim), fix) from None


def _address(context: AdapterContext, name: str, default: str) -> str:
    url = context.env.get(name, "").strip() or default
    if not _URL.fullmatch(url):
        raise ConfigError(f"{name} is not valid.", f"Unset it, or write it like {default}.")
    return url.rstrip("/")


def _json(reply: requests.Response) -> Mapping[str, Any]:
    try:
        body = reply.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _failed(aim: str) -> str:
    return f"Could not {aim} on Linear"
