"""Who may ask what. Every request is judged here before any route sees it."""

import hmac
import socket
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address
from secrets import token_urlsafe
from typing import Self
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

from devbot.core import limits
from devbot.core.errors import ConfigError

TOKEN_VARIABLE = "DEVBOT_DASHBOARD_TOKEN"
SESSION_SECONDS = 30 * 24 * 3600

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With `no-referrer`, a browser would send our own forms with the Origin `null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

_SHORTEST_TOKEN = 16
_BODY_BYTES = 256 * limits.KIB
_OPEN_PATHS = ("/healthz", "/sign-in")


@dataclass(frozen=True)
class Access:
    """The names that the dashboard answers to, and its token."""

    token: str = field(repr=False)
    is_private: bool
    """Whether all of it needs the token. If not, only speaking for a person does."""
    names: frozenset[str]

    @classmethod
    def decide(cls, host: str, names: Sequence[str], env: Mapping[str, str]) -> Self:
        """Refuse to be reachable from another machine without a token."""
        token, address = env.get(TOKEN_VARIABLE, "").strip(), _address(host)
        is_local = address.is_loopback if address else host == "localhost"
        making = f"Set {TOKEN_VARIABLE} to what this prints: openssl rand -hex 24"
        if token and len(token) < _SHORTEST_TOKEN:
            raise ConfigError(f"{TOKEN_VARIABLE} is under {_SHORTEST_TOKEN} characters.", making)
        if not token and (names or not is_local):
            where = host if not is_local else names[0]
            raise ConfigError(f"Other machines could reach {where}, so it needs a token.", making)
        own = [] if is_local else [host, socket.gethostname()]
        known = frozenset(filter(None, map(_hostname, ["localhost", *own, *names])))
        return cls(token or token_urlsafe(18), bool(token), known)

    def admit(self, request: Request) -> None:
        """Raise unless a request may go on to its route."""
        host = request.headers.get("host", "")
        # Another site can point a name of its own at this machine, but not an address.
        if (name := _hostname(host)) not in self.names and not _address(name):
            raise HTTPException(
                421, "The dashboard does not answer to this name.\nStart it with --allow-host NAME."
            )
        if request.method not in ("GET", "HEAD"):
            _require_own_page(request, host)
            length = request.headers.get("content-length", "0")
            if "transfer-encoding" in request.headers or int(length) > _BODY_BYTES:
                raise HTTPException(413, "A request needs a Content-Length of at most 256 KiB.")
        path = request.scope["path"]
        is_open = path in _OPEN_PATHS or path.startswith("/static/")
        if self.is_private and not is_open and not self.knows(request):
            raise HTTPException(401, "This needs the token.\nSend: Authorization: Bearer TOKEN")

    def knows(self, request: Request) -> bool:
        """Say whether a request carries the token, or a session that was opened with it."""
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.accepts(bearer)
        session = request.cookies.get(self.cookie, "")
        ends = session.partition(".")[0]
        return _same(session, self._signed(ends)) and int(ends) > time.time()

    def accepts(self, token: str) -> bool:
        """Say whether this is the token."""
        return _same(token.strip(), self.token)

    @property
    def cookie(self) -> str:
        """The session's cookie. Browsers share cookies between ports, so each token has its own."""
        return f"devbot-{self._signed('cookie')[-8:]}"

    def session(self) -> str:
        """Make a session, which proves the token without holding it."""
        return self._signed(str(int(time.time()) + SESSION_SECONDS))

    def _signed(self, text: str) -> str:
        return f"{text}.{hmac.digest(_bytes(self.token), _bytes(text), 'sha256').hex()}"


def _require_own_page(request: Request, host: str) -> None:
    """Let through what our own pages send, and what no page at all could."""
    origin, fetch_site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    if origin is not None:
        is_ours = origin.lower() in (f"http://{host.lower()}", f"https://{host.lower()}")
    else:
        # A page can send JSON to another site only after a preflight, which is never granted.
        is_ours = request.headers.get("content-type", "").startswith("application/json")
    if not is_ours or fetch_site not in (None, "same-origin"):
        raise HTTPException(
            403,
            "This request did not come from the dashboard's own pages.\n"
            "A script must send Content-Type: application/json. A proxy must pass Host on.",
        )


def _hostname(host: str) -> str:
    with suppress(ValueError):
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    return ""


def _address(name: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        return ip_address(name)
    return None


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(_bytes(one), _bytes(other))


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
