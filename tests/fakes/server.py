"""The base of every fake service: routes, a log of exchanges, and faults on demand.

class FakeShop(FakeServer):
    @route("POST", "/orders/{customer}")
    def order(self, request, customer):
        self.orders.append((customer, request.json))
        return Reply(201, {"id": len(self.orders)})

with FakeShop() as shop:
    shop.lose_reply("POST", "/orders/*")
"""

import json
import re
import socketserver
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, unquote, urlsplit


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    """As it was sent: still percent-encoded."""
    query: dict[str, list[str]] = field(default_factory=dict)
    headers: Message = field(default_factory=Message)
    body: bytes = b""

    @property
    def json(self):
        return json.loads(self.body) if self.body else None

    @property
    def is_write(self):
        return self.method not in ("GET", "HEAD")

    def arg(self, name, default=None):
        return self.query.get(name, [default])[-1]


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: object = None
    """Bytes are sent as they are, None as no body, and anything else as JSON."""
    headers: dict[str, str] = field(default_factory=dict)


DROP = Reply(0)
"""Closes the connection without a word."""


class RefusedError(Exception):
    """Raised in a route or in `admit` to answer with an error."""

    def __init__(self, status, body=None, headers=None):
        self.reply = Reply(status, body, headers or {})


@dataclass(frozen=True)
class Exchange:
    request: Request
    reply: Reply
    injected: bool = False
    """The reply came from a fault, not from the service's own logic."""


@dataclass
class _Fault:
    method: str
    path: str
    reply: Reply
    times: float
    after_effect: bool


def route(method, template):
    """Serve `template` with this method. `{name}` is one path segment, `{name*}` several.

    The method gets the request and the decoded segments, and returns a `Reply` or a body.
    """
    pattern = re.sub(r"\\{(\w+)\\}", r"(?P<\1>[^/]+)", re.escape(template))
    pattern = re.sub(r"\\{(\w+)\\\*\\}", r"(?P<\1>.+)", pattern)

    def mark(handler):
        handler.routes = [*getattr(handler, "routes", []), (method, re.compile(pattern))]
        return handler

    return mark


class FakeServer:
    """A service that listens inside a `with` block. Routes run one at a time."""

    prefix = ""
    """What stands before every route's path, such as `/api/v3`."""
    port = 0
    """By default, any that is free."""

    def __init__(self):
        self.exchanges = []
        self.before_effect = lambda request: None
        """Called as a request arrives. It may return a `Reply`, such as `DROP`, to prevent it."""
        self.after_effect = lambda request: None
        """Called when a request has had its effect. It may return a `Reply` to send instead."""
        self.lock = threading.RLock()
        self._faults = []
        self._crashes = []
        self._server = _Server(("127.0.0.1", self.port), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        # A client sees a bug in a fake as an outage, which it may well survive.
        if self._crashes:
            raise self._crashes[0]

    def admit(self, request):
        """Override to raise `RefusedError` for bad credentials, before any route is looked up."""

    def error_body(self, message):
        """Override to word an error as the service does."""
        return {"message": message}

    # A fault's `path` is a glob, such as `*/comment`. `times` may be `math.inf`.

    def fail(self, method, path, status=503, *, times=1, body=None, headers=None):
        """Refuse the request, which has no effect."""
        body = self.error_body("Injected fault") if body is None else body
        self._faults.append(_Fault(method, path, Reply(status, body, headers or {}), times, False))

    def rate_limit(self, method, path, retry_after=0, *, times=1, status=429):
        """Refuse the request, and say when to come back."""
        body, headers = self.error_body("Rate limit exceeded"), {"Retry-After": str(retry_after)}
        self.fail(method, path, status, times=times, body=body, headers=headers)

    def lose_reply(self, method, path, *, times=1, drop=False):
        """Let the request have its effect, then answer 502 or drop the connection."""
        reply = DROP if drop else Reply(502, b"<html><h1>502 Bad Gateway</h1></html>")
        self._faults.append(_Fault(method, path, reply, times, True))

    def requests(self, method="*", path="*"):
        """The requests so far that match two globs."""
        every = [exchange.request for exchange in self.exchanges]
        return [request for request in every if _matches(request, method, path)]

    @property
    def writes(self):
        return [request for request in self.requests() if request.is_write]

    def answer(self, request):
        try:
            exchange = self._exchange(request)
        except Exception as crash:
            self._crashes.append(crash)
            exchange = Exchange(request, Reply(500, self.error_body(repr(crash))), injected=True)
        self.exchanges.append(exchange)
        return exchange.reply

    def _exchange(self, request):
        if instead := self.before_effect(request) or self._fault(request, after_effect=False):
            return Exchange(request, instead, injected=True)

        with self.lock:
            reply = self._dispatch(request)
            # The body may be live state, and the log must keep what was sent.
            if not isinstance(reply.body, bytes):
                reply = Reply(reply.status, json.loads(json.dumps(reply.body)), reply.headers)

        if instead := self.after_effect(request) or self._fault(request, after_effect=True):
            return Exchange(request, instead, injected=True)
        return Exchange(request, reply)

    def _fault(self, request, after_effect):
        with self.lock:
            for fault in self._faults:
                due = fault.times > 0 and fault.after_effect == after_effect
                if due and _matches(request, fault.method, fault.path):
                    fault.times -= 1
                    return fault.reply
        return None

    def _dispatch(self, request):
        try:
            self.admit(request)
            handler, segments = self._route(request)
            result = handler(request, **segments)
        except RefusedError as refusal:
            return refusal.reply
        return result if isinstance(result, Reply) else Reply(200, result)

    def _route(self, request):
        path = request.path[len(self.prefix) :] if request.path.startswith(self.prefix) else ""
        found = [
            (name, match.groupdict())
            for cls in type(self).__mro__
            for name, member in vars(cls).items()
            for method, pattern in getattr(member, "routes", [])
            if method == request.method and (match := pattern.fullmatch(path))
        ]
        if not found:
            raise RefusedError(404, self.error_body("Not Found"))
        name, segments = min(found, key=lambda candidate: len(candidate[1]))
        return getattr(self, name), {key: unquote(value) for key, value in segments.items()}


def _matches(request, method, path):
    return fnmatchcase(request.method, method) and fnmatchcase(request.path, path)


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def serve(self):
        target = urlsplit(self.path)
        query = parse_qs(target.query, keep_blank_values=True)
        length = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(length)) < length:
            return  # The client was killed before it had sent the body.
        request = Request(self.command, target.path, query, self.headers, body)

        reply = self.server.fake.answer(request)
        if reply is not DROP:
            self.send(reply)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve  # noqa: N815

    def send(self, reply):
        if reply.body is None or isinstance(reply.body, bytes):
            content, headers = reply.body or b"", {}
        else:
            content = json.dumps(reply.body).encode()
            headers = {"Content-Type": "application/json; charset=utf-8"}

        self.send_response(reply.status)
        for name, value in {"Content-Length": len(content), **headers, **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def handle(self):
        # Crash tests kill the client in the middle of a request.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass
