"""`devbot dashboard`."""

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated

import typer

from devbot.cli import flags

HOST, PORT = "127.0.0.1", 8765

Host = Annotated[
    str,
    typer.Option(
        "--host",
        metavar="H",
        help="The dashboard's address. Any but loopback needs DEVBOT_DASHBOARD_TOKEN.",
    ),
]
Port = Annotated[
    int,
    typer.Option(
        "--port", metavar="N", min=0, max=65535, help="The dashboard's port, or 0 for any."
    ),
]
Names = Annotated[
    list[str] | None,
    typer.Option(
        "--allow-host", metavar="NAME", help="Another name for the dashboard, such as a proxy's."
    ),
]


def dashboard(
    host: Host = HOST,
    port: Port = PORT,
    names: Names = None,
    reindex: Annotated[
        bool, typer.Option("--reindex", help="Make the lists and charts again from the journal.")
    ] = False,
    workspace: flags.Workspace = None,
    env_file: flags.EnvFile = None,
) -> None:
    """Serve a web page of what the fleet is doing, what it costs, and what needs you."""
    from devbot.cli.terminal import Terminal
    from devbot.core.errors import ConfigError
    from devbot.delivery.batch import stop_on_signals
    from devbot.delivery.workplace import Workplace

    if workspace and not workspace.is_file():
        raise ConfigError(f"There is no workspace file {workspace}.", "Check --workspace.")
    env = Workplace.nearest(Path.cwd(), os.environ, env_file).env
    is_stopped = threading.Event()
    stop_on_signals(is_stopped.set)
    files = {"workspace": workspace, "env_file": env_file}
    with opened(env, dict(os.environ), host, port, names or (), reindex=reindex, **files) as link:
        Terminal().note("The dashboard is at ", (link, "bold"), "\nStop it with Ctrl-C.")
        is_stopped.wait()


def opened(
    env: Mapping[str, str],
    process: Mapping[str, str],
    host: str,
    port: int,
    names: Sequence[str] = (),
    *,
    workspace: Path | None = None,
    env_file: Path | None = None,
    reindex: bool = False,
) -> AbstractContextManager[str]:
    """Check the address and take it. Return what serves the dashboard there and gives its link."""
    from devbot.dashboard.access import Access
    from devbot.dashboard.serving import listen, serving
    from devbot.dashboard.site import Site

    access, listener = Access.decide(host, names, env), listen(host, port)
    site = Site.open(env, process, workspace, env_file)
    if reindex:
        site.summaries.forget()
    return serving(site, access, listener)
