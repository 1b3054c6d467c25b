"""PyGithub with its retries and sleeps turned off, and its failures as devbot's errors."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus

import requests
from github import Github, GithubException
from github.Auth import Auth
from github.Requester import Requester

from devbot.core import limits
from devbot.core.errors import (
    ConfigError,
    CredentialError,
    DevbotError,
    NotFoundError,
    OutageError,
    ServiceError,
    no_reply,
)
from devbot.core.text import one_line
from devbot.services.github.site import Site

# What GitHub asks of a client that is limited and is not told for how long.
_UNSTATED_WAIT_SECONDS = 60


def connect(site: Site, auth: Auth) -> Github:
    """Make a client that sends each request once, and none until something is read or written."""
    return Github(
        auth=auth,
        base_url=site.api_url,
        user_agent="devbot",
        timeout=limits.REQUEST_SECONDS,
        per_page=100,
        lazy=True,
        retry=0,
        seconds_between_requests=None,
        seconds_between_writes=None,
    )


@contextmanager
def translated(site: Site, aim: str, source: str) -> Iterator[None]:
    """Explain a failure to do `aim`, such as "read a/b#7", with the credential from `source`."""
    failed = f"Could not {aim} on {site.name}"
    try:
        yield
    except GithubException as error:
        raise _refusal(error, failed, source) from None
    except (requests.RequestException, json.JSONDecodeError) as error:
        fix = f"Check the network, and that GITHUB_API_URL or the remote is right: {site.api_url}"
        raise no_reply(error, failed, fix) from None
    except (AssertionError, RuntimeError) as error:
        # This is how PyGithub declines to follow a redirect or a link to another host.
        raise ConfigError(
            f"{failed}: the reply leads elsewhere ({one_line(str(error))}).",
            "Set GITHUB_API_URL to the API's own address.",
        ) from error


def reason(error: GithubException) -> str:
    """Say in one line why GitHub refused, with the details of a failed validation."""
    data = error.data if isinstance(error.data, dict) else {}
    details = [
        each.get("message") or f"{each.get('field')} is {each.get('code')}"
        if isinstance(each, dict)
        else each
        for each in data.get("errors") or ()
    ]
    return one_line(": ".join(filter(None, [data.get("message"), *details])), 400).rstrip(".")


def _refusal(error: GithubException, failed: str, source: str) -> DevbotError:
    said = reason(error)
    cause = f"{failed}: {said} ({error.status})." if said else f"{failed}: HTTP {error.status}."

    if (wait := _rate_limit_wait(error)) is not None:
        return OutageError(cause, f"Try again in {wait:.0f} s.", retry_after=wait)
    # GraphQL reports its own faults and time-outs inside a 200, and only this wording tells.
    if error.status >= HTTPStatus.INTERNAL_SERVER_ERROR or "Something went wrong while" in said:
        return OutageError(cause, "Try again later.", retry_after=_stated_wait(error.headers or {}))

    match error.status:
        case HTTPStatus.UNAUTHORIZED:
            return CredentialError(cause, f"Replace {source}: it is wrong, expired or revoked.")
        case HTTPStatus.FORBIDDEN:
            needed = (error.headers or {}).get("x-accepted-github-permissions")
            usual = "write access to contents, issues and pull requests"
            return CredentialError(cause, f"Give {source} {one_line(needed or usual)}.")
        case HTTPStatus.NOT_FOUND | HTTPStatus.GONE:
            return NotFoundError(cause, f"Check that it exists, and that {source} can see it.")
    return ServiceError(cause, "Correct what GitHub objects to, and try again.")


def _rate_limit_wait(error: GithubException) -> float | None:
    headers = error.headers or {}
    # GraphQL reports a spent limit inside a 200, which PyGithub raises as a 400.
    if error.status not in (400, 403, 429):
        return None
    if (stated := _stated_wait(headers)) is not None:
        return stated

    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    if error.status == HTTPStatus.TOO_MANY_REQUESTS or Requester.isRateLimitError(reason(error)):
        return _UNSTATED_WAIT_SECONDS
    return None


def _stated_wait(headers: Mapping[str, str]) -> float | None:
    seconds = headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else None
