"""`devbot worker`."""

import os
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from devbot.cli import dashboard, flags
from devbot.cli.run import parse_task_args
from devbot.core.errors import ConfigError

if TYPE_CHECKING:
    from devbot.fleet.station import Setup


def worker(
    once: Annotated[
        bool, typer.Option("--once", help="Poll once, finish what that finds, and exit.")
    ] = False,
    listen: Annotated[
        str | None,
        typer.Option(metavar="[HOST:]PORT", help="Take webhooks, by default on loopback alone."),
    ] = None,
    workspace: flags.Workspace = None,
    json: Annotated[bool, typer.Option("--json", help="Log JSON lines, on stdout.")] = False,
    verbose: Annotated[
        bool, typer.Option("-v", "--verbose", help="Log every poll, step and agent call too.")
    ] = False,
    env_file: flags.EnvFile = None,
    ui: Annotated[bool, typer.Option("--ui", help="Serve the dashboard too.")] = False,
    host: dashboard.Host = dashboard.HOST,
    port: dashboard.Port = dashboard.PORT,
    names: dashboard.Names = None,
) -> None:
    """Deliver a workspace's tickets as they come, until it is stopped."""
    from devbot.core.secrets import Secrets
    from devbot.fleet.log import log, start_logging
    from devbot.fleet.nursery import Nursery

    if not ui and (names or (host, port) != (dashboard.HOST, dashboard.PORT)):
        raise ConfigError("--host, --port and --allow-host are the dashboard's.", "Add --ui.")
    secrets, process = Secrets(), dict(os.environ)
    nursery = Nursery(process)
    if once:
        nursery.warm_up()  # Its imports then run beside ours.
    from devbot.fleet.worker import work

    start_logging(sys.stdout if json else sys.stderr, secrets, as_json=json, verbose=verbose)
    load = partial(_setup, workspace, process, env_file)
    with ExitStack() as beside:
        if ui:
            premises = load().premises
            files = {"workspace": premises.workspace.file, "env_file": premises.env_file}
            page = dashboard.opened(
                premises.env, process, host, port, names or (), reindex=False, **files
            )
            log("dashboard.started", url=beside.enter_context(page))
        ending = work(load, nursery, secrets, once=once, address=listen)

    sys.stdout.flush()
    if ending == "expelled":
        # Its jobs have passed to others, and the queue knows a process by one name only.
        os.execve(sys.executable, [sys.executable, "-P", "-m", "devbot", *sys.argv[1:]], process)
    # The threads of unfinished jobs never return, so that those stay pending for the next worker.
    os._exit(1 if ending in ("poll-failed", "disk") else 0)


def _setup(file: Path | None, process: dict[str, str], env_file: Path | None) -> "Setup":
    from devbot.delivery.confinement import require_sandbox_or_waiver
    from devbot.delivery.premises import Premises
    from devbot.fleet.station import Setup

    premises = Premises.open(file, Path.cwd(), process, env_file)
    workspace = premises.workspace
    if not workspace.repos:
        raise ConfigError(
            f"{workspace.file} has no repository.", "Add one: devbot workspace add NAME REMOTE"
        )
    if not workspace.sources and not workspace.schedules:
        raise ConfigError(
            f"{workspace.file} does not say which tickets to take.",
            "Set tracker and task_query in [defaults], or add [[sources]] or [[schedules]].",
        )
    options = parse_task_args(workspace.defaults.worker_task_args, workspace.file)
    for repo in workspace.repos:
        try:
            place = premises.place(repo.name, None)
        except ConfigError:
            continue  # Its own tasks report that, and the other repositories can go on.
        require_sandbox_or_waiver(place, options)
    return Setup(premises, options)
