"""Fetching files that GitHub redirects to another host."""

from http import HTTPStatus

import requests
from github import GithubException

from devbot.core import limits
from devbot.services.github.client import Client
from devbot.services.signing import signed_session

_ABSENT = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.GONE)


class Downloads:
    """One session's downloads. The token goes to the site alone."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._session = signed_session(self._authorization)

    def open(self, url: str) -> requests.Response | None:
        """Start a download, or return None if the file is gone or withheld."""
        reply = self._session.get(url, stream=True, timeout=limits.REQUEST_SECONDS)
        # The site itself serves no upload as a page: that is its sign-in form.
        is_page = reply.headers.get("content-type", "").startswith("text/html")
        if reply.ok and not (is_page and self._client.site.owns(reply.url)):
            return reply

        reply.close()
        headers = {name.lower(): value for name, value in reply.headers.items()}
        is_limited = "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0"
        if reply.ok or (reply.status_code in _ABSENT and not is_limited):
            return None
        raise GithubException(reply.status_code, headers=headers)

    def close(self) -> None:
        """Close the connections."""
        self._session.close()

    def _authorization(self, url: str) -> str | None:
        return f"Bearer {self._client.credential.token}" if self._client.site.owns(url) else None
