"""`devbot demo`."""

import os
import re
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from devbot.cli import flags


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
) -> None:
    """Deliver a ticket on a sample project and a local remote. Needs no account, key or network."""
    from rich.markdown import Markdown
    from rich.rule import Rule
    from rich.syntax import Syntax

    from devbot.cli.delivering import Delivering
    from devbot.cli.places import places
    from devbot.cli.terminal import Terminal
    from devbot.core.options import RunOptions
    from devbot.demo.stage import TICKET, Stage

    terminal = Terminal()
    stage = Stage.build(folder or Path(tempfile.mkdtemp(prefix="devbot-demo-")), os.environ)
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
