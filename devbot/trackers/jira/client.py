"""Requests to Jira: each is sent once, and each failure becomes one of devbot's errors."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import requests
from jira import JIRA, JIRAError
from pydantic import TypeAdapter, ValidationError
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from devbot.core import limits
from devbot.core.errors import (
    ConfigError,
    CredentialError,
    DevbotError,
    NotFoundError,
    OutageError,
    ServiceError,
)
from devbot.core.text import one_line
from devbot.services.signing import signed_session, signer
from devbot.trackers.jira.site import Site

T = TypeVar("T")

_CHECK_SITE = "Check JIRA_BASE_URL, and that JIRA_EMAIL is set for Cloud but not for Data Center."


class Client(JIRA):
    """The `jira` library's session, without its resource methods.

    Those hide page totals, send a transition's id as a number, ask for application links before
    each remote link, and edit a comment at whatever URL its reply named.
    """

    def __init__(self, site: Site) -> None:
        super().__init__(
            site.url,
            options={"rest_api_version": "3" if site.is_cloud else "2"},
            get_server_info=False,
            logging=False,
            max_retries=0,
            timeout=limits.REQUEST_SECONDS,
        )
        self._site = site
        self._session.auth = signer(self._authorization)
        # A redirected POST turns into a GET, which would look like a write that succeeded.
        self._session.max_redirects = 0

    def read(self, shape: type[T], path: str, doing: str, **query: str | int | None) -> T:
        """Get a resource. `doing` completes "Jira refused to ..." in an error."""
        with self._explained(doing):
            response = self._session.get(self._get_url(path), params=query)
            return TypeAdapter(shape).validate_json(response.content or b"null")

    def write(self, shape: type[T], method: str, path: str, doing: str, body: object) -> T:
        """Send a request that has a body, once."""
        with self._explained(doing):
            response = self._session.request(method, self._get_url(path), data=json.dumps(body))
            return TypeAdapter(shape).validate_json(response.content or b"null")

    def download(self, url: str, doing: str) -> Iterator[bytes]:
        """Stream a file, through redirects. The library's session would read it all into memory."""
        with (
            self._explained(doing),
            signed_session(self._authorization) as session,
            session.get(url, stream=True, timeout=limits.REQUEST_SECONDS) as response,
        ):
            if not response.ok:
                raise self._refusal(response, "", doing)
            yield from response.iter_content(64 * limits.KIB)

    def _authorization(self, url: str) -> str | None:
        return self._site.authorization if self._site.owns(url) else None

    @contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        failed = f"Could not {doing} at {self._site.url}"
        try:
            yield
        except JIRAError as error:
            if error.response is None:
                raise
            # Chained, its text would bring the reply's cookies into a traceback.
            raise self._refusal(error.response, error.text or "", doing) from None
        except ValidationError as error:
            raise ServiceError(f"{failed}: the reply is not Jira's.", _CHECK_SITE) from error
        except requests.TooManyRedirects as error:
            target = error.response.headers["Location"] if error.response is not None else ""
            place = one_line(target.partition("?")[0])
            raise ConfigError(f"{failed}: it redirects to {place}.", _CHECK_SITE) from error
        except requests.exceptions.SSLError as error:
            raise OutageError(
                f"{failed}: the TLS connection failed.",
                "If the site has a private certificate authority, name it in REQUESTS_CA_BUNDLE.",
            ) from error
        except requests.RequestException as error:
            if isinstance(error, ValueError):
                raise ServiceError(f"{failed}: Jira gave an unusable address.") from error
            cause = "no answer in time" if isinstance(error, requests.Timeout) else "no connection"
            raise OutageError(f"{failed}: {cause}.", "Check the network and the URL.") from error

    def _refusal(self, response: requests.Response, reason: str, doing: str) -> DevbotError:
        status = response.status_code
        # A proxy's or a login page's HTML explains nothing.
        said = response.reason if reason.lstrip()[:1] in ("", "<") else one_line(reason, 500)
        cause = f"Jira at {self._site.url} refused to {doing} ({status}): {said}"

        # 409 is another change to the same ticket, made at the same moment.
        if status in (408, 409, 429) or status >= 500:
            return OutageError(cause, "Try again later.", retry_after=_retry_after(response))
        if status == 401 or "X-Authentication-Denied-Reason" in response.headers:
            return CredentialError(
                cause,
                "Check JIRA_EMAIL and JIRA_API_TOKEN, which may have expired."
                if self._site.is_cloud
                else "Check JIRA_API_TOKEN, which may have expired. Cloud needs JIRA_EMAIL too.",
            )
        if status == 404 and response.url.endswith("/myself"):
            return ConfigError(f"{self._site.url} does not serve Jira's API.", _CHECK_SITE)
        if status == 404:
            # This is also what a stranger is told, and a token can expire in mid-run.
            self.read(object, "myself", "sign in")
            return NotFoundError(cause, "Check that it exists, and that this account may see it.")
        return ServiceError(cause, "Give the account that permission." if status == 403 else None)


def _retry_after(response: requests.Response) -> float | None:
    with suppress(InvalidHeader):
        return Retry().parse_retry_after(response.headers.get("Retry-After", ""))
    return None
