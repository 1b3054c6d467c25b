"""`devbot demo`."""

import os
import re
import tempfile
import threading
from pathlib import Path
from typing import Annotated

import typer

from devbot.cli import dashboard, flags
from devbot.core.errors import ConfigError, DevbotError


def demo(
    agent: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Use a real agent in place of the scripted one."),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--dir", metavar="DIR", help="Where to build it. By default, a new folder."),
    ] = None,
    json: flags.Json = False,
    fleet: Annotated[
        bool, typer.Option("--fleet", help="Run a worker over a dozen tickets, with the dashboard.")
    ] = False,
    host: dashboard.Host = dashboard.HOST,
    port: dashboard.Port = dashboard.PORT,
) -> None:
    """Deliver a ticket on a sample project and a local remote. Needs no account, key or network."""
    if fleet and (agent or json):
        raise ConfigError("--fleet is scripted, and prints no JSON.", "Drop --agent and --json.")
    if not fleet and (host, port) != (dashboard.HOST, dashboard.PORT):
        raise ConfigError("--host and --port are the dashboard's.", "Add --fleet.")
    folder = folder or Path(tempfile.mkdtemp(prefix="devbot-demo-"))
    if fleet:
        _run_fleet(folder, host, port)
    else:
        _deliver_one(folder, agent, json)


def _run_fleet(folder: Path, host: str, port: int) -> None:
    from devbot.cli.terminal import Terminal
    from devbot.delivery.batch import stop_on_signals
    from devbot.demo.fleet import SampleFleet
    from devbot.demo.stage import Stage

    terminal, is_stopped = Terminal(), threading.Event()
    stop_on_signals(is_stopped.set)
    fleet = SampleFleet(Stage.clear(folder, os.environ))
    fleet.build()
    with dashboard.opened(fleet.env, fleet.env, host, port) as link, fleet.working() as worker:
        terminal.note(f"Two sample repositories and a dozen tickets are in {fleet.stage.folder}.")
        terminal.note(
            "The agent, its prices and the reviewer are ",
            ("scripted", "bold"),
            ": no model is called. The rest is real.",
        )
        terminal.note("\nThe dashboard is at ", (link, "bold"))
        terminal.note("Answer BILL-12, approve SHOP-42 and retry SHOP-44. Stop with Ctrl-C.")
        while not is_stopped.wait(1):
            if worker.poll() is not None:
                raise DevbotError("The worker has stopped.", f"See why in {folder}/worker.log")
            fleet.review()


def _deliver_one(folder: Path, agent: str | None, json: bool) -> None:
    from rich.markdown import Markdown
    from rich.rule import Rule
    from rich.syntax import Syntax

    from devbot.cli.delivering import Delivering
    from devbot.cli.places import places
    from devbot.cli.terminal import Terminal
    from devbot.core.options import RunOptions
    from devbot.demo.stage import TICKET, Stage

    terminal = Terminal()
    stage = Stage.build(folder, os.environ)
    terminal.note(f"A sample project, its remote and a ticket are in {stage.folder}.")
    if agent is None:
        terminal.note(
            "The agent is ", ("scripted", "bold"), ": no model is called. The rest is real."
        )
    terminal.note("\n", (f"$ devbot {TICKET} --create-pr", "bold"))

    delivering = Delivering(as_json=json)
    options = RunOptions(create_pr=True, agent=agent or "command")
    env = stage.env(scripted=agent is None)
    code = delivering.tasks([TICKET], options, places(stage.checkout, env, None, options))

    outcome = delivering.outcomes[0]
    if outcome.pr_url and outcome.branch and not json:
        title, body, comments = stage.pull_request(outcome.branch)
        terminal.say()
        terminal.out.print(Rule("The pull request"))
        terminal.out.print(Markdown(f"# {title}\n\n{body}"), soft_wrap=False)
        terminal.out.print(Rule("Its diff"))
        terminal.out.print(Syntax(stage.diff(outcome.branch), "diff", theme="ansi_dark"))
        for comment in comments:
            terminal.out.print(Rule("devbot's comment on it"))
            terminal.out.print(Markdown(re.sub("</?sub>", "", comment)), soft_wrap=False)
    raise typer.Exit(code)
