"""What Linear's errors mean. Most come inside a 200 or a 400, so the status says little."""

import time
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import requests
from pydantic import ValidationError

from devbot.api import (
    ConfigError,
    CredentialError,
    DevbotError,
    NotFoundError,
    OutageError,
    ServiceError,
)
from devbot_linear import KEY
from devbot_linear.replies import Reply

_PASSING = ("internal error", "network error", "lock timeout", "bootstrap error")
_BUDGETS = ("Requests", "Endpoint-Requests", "Complexity")
# The budgets refill steadily, so there is room long before the hour that the headers name.
_REFILL_SECONDS = 60


class _Extensions(Reply):
    type: str = ""
    code: str = ""
    user_presentable_message: str | None = None


class _Error(Reply):
    message: str = ""
    extensions: _Extensions = _Extensions()


def refusal(failed: str, reply: requests.Response, body: Mapping[str, Any]) -> DevbotError:
    """Explain a reply that has errors, or a bad status."""
    try:
        error = _Error.model_validate(body["errors"][0])
    except (LookupError, TypeError, ValidationError):
        error = _Error()
    status, kind, code = reply.status_code, error.extensions.type, error.extensions.code
    said = " ".join((error.extensions.user_presentable_message or error.message).split())
    cause = f"{failed}: {said[:400].rstrip('.') or f'HTTP {status}'}."

    if code == "RATELIMITED" or kind == "ratelimited" or status == HTTPStatus.TOO_MANY_REQUESTS:
        wait = _wait(reply.headers)
        return OutageError(cause, f"Try again in {wait:.0f} s.", retry_after=wait)
    if kind == "authentication error" or status == HTTPStatus.UNAUTHORIZED:
        return CredentialError(cause, f"Replace {KEY}: it is wrong, expired or revoked.")
    if kind == "forbidden" or status == HTTPStatus.FORBIDDEN:
        return CredentialError(cause, f"Give {KEY} Read and Write, and access to the team.")
    # It has the type of any other bad input, and only this wording tells.
    if error.message.startswith("Entity not found") or status == HTTPStatus.NOT_FOUND:
        return NotFoundError(cause, f"Check that it exists, and that {KEY} can see it.")
    if kind in _PASSING or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return OutageError(cause, "Try again later.")
    if reply.is_redirect:
        return ConfigError(f"{failed}: the request was redirected.", "Check LINEAR_API_URL.")
    return ServiceError(cause, "Correct what Linear objects to, and try again.")


def _wait(headers: Mapping[str, str]) -> float:
    if (stated := headers.get("Retry-After", "")).isdecimal():
        return int(stated)
    resets = [headers.get(f"X-RateLimit-{budget}-Reset", "") for budget in _BUDGETS]
    waits = [int(each) / 1000 - time.time() for each in resets if each.isdecimal()]
    return min(max(1, *waits), _REFILL_SECONDS) if waits else _REFILL_SECONDS
