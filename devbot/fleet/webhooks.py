"""An endpoint for webhooks. A delivery only brings a poll forward, so losing one loses nothing."""

import hmac
import json
import logging
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from devbot.core import limits
from devbot.core.errors import ConfigError
from devbot.fleet.log import log

SECRET_VARIABLE = "DEVBOT_WEBHOOK_SECRET"

# GitHub's, Gitea's, Jira's and Linear's. Each is the body's HMAC-SHA256 in hexadecimal.
_SIGNATURES = ("X-Hub-Signature-256", "X-Gitea-Signature", "X-Hub-Signature", "Linear-Signature")
_ABOUT_CODE = ("pull_request", "check_run", "check_suite", "workflow_run", "sha", "commits")
_SHORTEST_SECRET = 16
_MOST_CONNECTIONS = 32
_SECONDS = 10


@dataclass(frozen=True)
class Nudge:
    """Where a delivery says that something has happened. It is a hint, and nothing is read in."""

    repository: str | None = None
    """As `owner/name`, in lower case."""
    is_about_code: bool = False
    """Whether it is about a branch, check or pull request, and so no ticket."""
    commit: str | None = None
    """The commit on which a check has changed."""

    @classmethod
    def of(cls, body: bytes) -> "Nudge":
        """Read what a forge's payload says. Any other is about no place in particular."""
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            payload = json.loads(body)
            on_pull_request = (payload.get("issue") or {}).get("pull_request")
            is_about_code = on_pull_request or any(payload.get(key) for key in _ABOUT_CODE)
            commit = payload.get("sha") or (payload.get("workflow_run") or {}).get("head_sha")
            name = payload["repository"]["full_name"].casefold()
            return cls(name, bool(is_about_code), str(commit)[:64] if commit else None)
        return cls()


def listen(address: str, secret: str | None, on_nudge: Callable[[Nudge], None]) -> str:
    """Serve `[HOST:]PORT` on threads of its own, and return the address that it has."""
    if len(secret or "") < _SHORTEST_SECRET:
        raise ConfigError(
            f"--listen needs {SECRET_VARIABLE}, of {_SHORTEST_SECRET} characters or more.",
            "Make one with `openssl rand -hex 32`, and give the same to each webhook.",
        )
    try:
        parts = urlsplit(f"//{address if ':' in address else ':' + address}")
        if parts.port is None:
            raise ValueError("it has no port")
        server = _Server((parts.hostname or "127.0.0.1", parts.port), str(secret), on_nudge)
    except (ValueError, OSError) as error:
        raise ConfigError(
            f"Cannot listen on '{address}': {error}.", "Give a free port, or HOST:PORT."
        ) from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    host, port = server.socket.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


class _Server(ThreadingHTTPServer):
    def __init__(
        self, address: tuple[str, int], secret: str, on_nudge: Callable[[Nudge], None]
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self.secret, self.on_nudge = secret.encode(), on_nudge
        self._room = threading.BoundedSemaphore(_MOST_CONNECTIONS)
        super().__init__(address, _Handler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._room.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        # One deadline for all of it, since a sender can trickle bytes past any timeout on a read.
        deadline = threading.Timer(_SECONDS, _hang_up, [request])
        deadline.daemon = True
        deadline.start()
        try:
            with suppress(OSError):
                super().finish_request(request, client_address)
        finally:
            deadline.cancel()
            self._room.release()


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        status = self._take()
        if status != HTTPStatus.ACCEPTED:
            log("webhook.refused", logging.WARNING, status=status.value, reason=status.phrase)
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _take(self) -> HTTPStatus:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            return HTTPStatus.LENGTH_REQUIRED
        if len(length) > 12 or int(length) > limits.WEBHOOK_BYTES:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        body = self.rfile.read(int(length))

        expected = hmac.digest(self.server.secret, body, "sha256").hex().encode()
        given = [self.headers.get(name, "").removeprefix("sha256=") for name in _SIGNATURES]
        if not any(hmac.compare_digest(each.encode(errors="replace"), expected) for each in given):
            return HTTPStatus.UNAUTHORIZED
        self.server.on_nudge(Nudge.of(body))
        return HTTPStatus.ACCEPTED
