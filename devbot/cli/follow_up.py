"""`devbot follow-up`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from devbot.cli import flags


def follow_up(
    url: Annotated[
        str, typer.Argument(metavar="PR_URL", help="A pull request that devbot opened.")
    ],
    agent: Annotated[
        str | None, typer.Option(metavar="A[:MODEL],B", help="In place of the one that opened it.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="M", help="The first agent's model.")] = None,
    sandbox: Annotated[
        Literal["auto", "bwrap", "none"] | None,
        typer.Option(metavar="S", help="auto, bwrap or none: what confines code."),
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Start a round past the caps, or past one that is stuck."),
    ] = False,
    repo: flags.Repo = None,
    workspace: flags.Workspace = None,
    json: flags.Json = False,
    verbose: flags.Verbose = False,
    quiet: flags.Quiet = False,
    env_file: flags.EnvFile = None,
) -> None:
    """Answer reviews, failed checks and conflicts on one pull request."""
    from devbot.cli.delivering import Delivering
    from devbot.cli.past import PastRuns
    from devbot.cli.places import places
    from devbot.core.options import RunOptions
    from devbot.delivery.order import Order

    if os.path.isfile(url):  # noqa: PTH113
        url = Path(url).resolve().as_uri()  # The local forge's, which the store knows by its URL.
    if known := PastRuns(env_file).opener_of(url):
        reference, options, place = known
    else:
        reference, options = url, RunOptions()
        place = places(Path.cwd(), os.environ, env_file, options, repo, workspace)(None)

    given = {"agent": agent, "model": model, "sandbox": sandbox}
    changes: dict[str, str | None] = {"model": None, "agent_path": None} if agent else {}
    changes |= {name: value for name, value in given.items() if value}
    options = options.model_copy(update={**changes, "create_pr": True, "force": force})
    order = Order(reference, options, pull_request=url)
    raise typer.Exit(Delivering(as_json=json, verbose=verbose, quiet=quiet).order(order, place))
