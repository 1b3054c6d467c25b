"""Fetching files that GitHub redirects to another host."""

from http import HTTPStatus

import requests
from github import GithubException

from devbot.core import limits
from devbot.services.github.client import Client

_ABSENT = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.GONE)


class Downloads(requests.Session):
    """Decides at every hop whether the token goes along, and never looks in ~/.netrc."""

    def __init__(self, client: Client) -> None:
        super().__init__()
        self._client = client
        self.auth = self._authorise

    def open(self, url: str) -> requests.Response | None:
        """Start a download, or return None if the file is gone or withheld."""
        reply = self.get(url, stream=True, timeout=limits.REQUEST_SECONDS)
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

    def rebuild_auth(
        self, prepared_request: requests.PreparedRequest, response: requests.Response
    ) -> None:
        """Decide again after a redirect."""
        self._authorise(prepared_request)

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers.pop("Authorization", None)
        if self._client.site.owns(request.url or ""):
            request.headers["Authorization"] = f"Bearer {self._client.credential.token}"
        return request
