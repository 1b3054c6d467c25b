"""python-gitlab with its retries and waits taken away, and its failures as devbot's errors."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from http import HTTPStatus
from itertools import islice
from typing import Any, TypeVar

import requests
from gitlab import Gitlab, GitlabError, RedirectError
from gitlab.base import RESTObject
from pydantic import BaseModel, ValidationError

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
    one_line,
    signed_session,
)
from devbot_gitlab.replies import Profile
from devbot_gitlab.site import TOKEN, URL, Site

Shape = TypeVar("Shape", bound=BaseModel)

PAGE_SIZE = 100
_UNSTATED_WAIT_SECONDS = 60
_ADDRESS_FIX = f"Set {URL} to the address of the home page, with its sub-path if it has one."


class Client:
    """The API of one instance. It makes no request until it is asked to."""

    def __init__(self, context: AdapterContext) -> None:
        self.site = Site.required(context)
        self.token = context.require(TOKEN, f"an access token of {self.site.name}, with scope api")
        if not (self.token.isascii() and self.token.isprintable()):
            raise CredentialError(f"{TOKEN} holds characters that no token has.", "Copy it again.")
        session = signed_session(self._authorization)
        # This raises before python-gitlab can wait and try again.
        session.hooks["response"].append(lambda reply, **_: reply.raise_for_status())
        self.gitlab = Gitlab(
            self.site.url,
            # `owns` does not know a non-ASCII address as `requests` spells it.
            oauth_token=self.token,
            timeout=limits.REQUEST_SECONDS,
            per_page=PAGE_SIZE,
            user_agent="devbot",
            keep_base_url=True,
            session=session,
        )

    @cached_property
    def account(self) -> Profile:
        """Whom the token belongs to."""
        with self.trying("identify the token's account"):
            return read(Profile, self.gitlab.http_get("/user"))

    def ask(self, query: str, **variables: object) -> Any:
        """Send a GraphQL query, inside `trying`. What GitLab withholds comes back as None."""
        body = {"query": query, "variables": variables}
        reply = self.gitlab.http_request("post", f"{self.site.url}/api/graphql", post_data=body)
        return reply.json().get("data")

    @contextmanager
    def trying(self, aim: str) -> Iterator[None]:
        """Explain a failure of the requests inside as one to do `aim`."""
        failed = f"Could not {aim} on {self.site.name}"
        try:
            yield
        except requests.HTTPError as error:
            raise _refusal(error.response, failed) from None
        except RedirectError:
            raise ConfigError(f"{failed}: the request was redirected.", _ADDRESS_FIX) from None
        except (GitlabError, ValidationError, requests.JSONDecodeError):
            raise ConfigError(
                f"{failed}: the reply is not what GitLab's API sends.", _ADDRESS_FIX
            ) from None
        except requests.RequestException as error:
            fix = f"Check the network, and {URL}."
            raise no_reply(error, failed, fix) from None

    def _authorization(self, url: str) -> str | None:
        # Every kind of access token is good as a bearer token.
        return f"Bearer {self.token}" if self.site.owns(url) else None


def read(shape: type[Shape], reply: object) -> Shape:
    """Read what python-gitlab returned as `shape`."""
    return shape.model_validate(reply.attributes if isinstance(reply, RESTObject) else reply)


def read_all(shape: type[Shape], replies: Iterable[object]) -> list[Shape]:
    """Read a list, through all its pages."""
    most = limits.PAGES * PAGE_SIZE
    found = [read(shape, reply) for reply in islice(replies, most + 1)]
    if len(found) > most:
        raise ServiceError(f"A list on GitLab has more than {limits.PAGES} pages.")
    return found


def _refusal(reply: requests.Response | None, failed: str) -> DevbotError:
    assert reply is not None
    status, said = reply.status_code, _message(reply)
    cause = f"{failed}: {said} ({status})." if said else f"{failed}: HTTP {status}."

    if status == HTTPStatus.TOO_MANY_REQUESTS:
        wait = _stated_wait(reply)
        wait = _UNSTATED_WAIT_SECONDS if wait is None else wait
        return OutageError(cause, f"Try again in {wait:.0f} s.", retry_after=wait)
    # A conflict is two writes at once. Whoever tries again looks first.
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.CONFLICT:
        return OutageError(cause, "Try again later.")

    match status:
        case HTTPStatus.UNAUTHORIZED:
            return CredentialError(cause, f"Replace {TOKEN}: it is wrong, expired or revoked.")
        case HTTPStatus.FORBIDDEN:
            return CredentialError(
                cause, f"{TOKEN} needs the scope api, and its account the Developer role."
            )
        case HTTPStatus.NOT_FOUND:
            return NotFoundError(cause, f"Check that it exists, and that {TOKEN} can see it.")
    return ServiceError(cause, "Correct what GitLab objects to, and try again.")


def _stated_wait(reply: requests.Response) -> float | None:
    if (seconds := reply.headers.get("Retry-After", "")).isdecimal():
        return float(seconds)
    reset = reply.headers.get("RateLimit-Reset", "")
    return max(int(reset) - time.time(), 0) + 1 if reset.isdecimal() else None


def _message(reply: requests.Response) -> str:
    try:
        body = reply.json()
        said = body.get("message") or body.get("error_description") or body.get("error") or ""
    except (requests.RequestException, AttributeError):
        return ""
    return one_line(_flat(said), 400).removeprefix(f"{reply.status_code} ").rstrip(".")


def _flat(said: object) -> str:
    """A message is a text, a list of them, or a list for each field."""
    if isinstance(said, dict):
        return "; ".join(f"{field} {_flat(problems)}" for field, problems in said.items())
    return ", ".join(map(_flat, said)) if isinstance(said, list) else str(said)
