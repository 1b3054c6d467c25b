"""HTTP sessions that give a credential to its own service, and to no host that it redirects to."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from requests import PreparedRequest, Session


def signer(
    authorization: Callable[[str], str | None],
) -> "Callable[[PreparedRequest], PreparedRequest]":
    """Return an `auth` for `requests`. Its presence also keeps `~/.netrc` unread."""

    def sign(request: "PreparedRequest") -> "PreparedRequest":
        if header := authorization(request.url or ""):
            request.headers["Authorization"] = header
        else:
            request.headers.pop("Authorization", None)
            # A session cookie is a credential too, and cookies do not tell ports apart.
            request.headers.pop("Cookie", None)
        return request

    return sign


def signed_session(authorization: Callable[[str], str | None]) -> "Session":
    """Return a `requests.Session` that asks `authorization(url)` for its header at every hop.

    Where that gives None, no credential or cookie is sent. `~/.netrc` is never read.
    """
    import requests  # Every run imports `devbot.api`, and many make no request.

    sign = signer(authorization)

    class SignedSession(requests.Session):
        def rebuild_auth(self, prepared_request: "PreparedRequest", response: object) -> None:
            sign(prepared_request)

    session = SignedSession()
    session.auth = sign
    session.headers["User-Agent"] = "devbot"
    return session
