"""Listening, and keeping the read model up to date meanwhile."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address

import uvicorn

from devbot.core.errors import ConfigError
from devbot.dashboard.access import Access
from devbot.dashboard.app import create_app
from devbot.dashboard.rendering import link
from devbot.dashboard.site import Site

_BATCH = 200
_BREATH_SECONDS = 0.05
_REST_SECONDS = 5

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    """Take the port. With 0, any that is free."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise ConfigError(
            f"The dashboard cannot listen on {host}, port {port}: {cause}.",
            "Name another port, or one of this machine's own addresses.",
        ) from None
    # Or each reply's body would wait 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(site: Site, access: Access, listener: socket.socket) -> Iterator[str]:
    """Serve on threads of its own, and yield the link at which to begin."""
    config = uvicorn.Config(
        create_app(site, access),
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=2,
    )
    server, is_over = uvicorn.Server(config), threading.Event()
    address = _link_to(listener, access)
    threads = [
        threading.Thread(target=server.run, args=([listener],), daemon=True),
        threading.Thread(target=_keep_up, args=(site, is_over), daemon=True),
    ]
    for thread in threads:
        thread.start()
    try:
        yield address
    finally:
        server.should_exit = True
        is_over.set()
        for thread in threads:
            thread.join(5)
        site.store.database.close()


def _link_to(listener: socket.socket, access: Access) -> str:
    host, port = listener.getsockname()[:2]
    name = socket.gethostname() if ip_address(host).is_unspecified else host
    root = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
    # A token that the user chose is theirs to type: this line may end up in a log.
    return f"{root}/" if access.is_private else link(f"{root}/sign-in", token=access.token)


def _keep_up(site: Site, is_over: threading.Event) -> None:
    pause = 0.0
    while not is_over.wait(pause):
        try:
            pause = _REST_SECONDS if site.summaries.catch_up(_BATCH) else _BREATH_SECONDS
        except Exception as error:
            log.warning("Runs could not be indexed: %s", site.secrets.redact(str(error)))
            pause = 12 * _REST_SECONDS
