"""`devbot workspace`."""

import os
import shlex
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from devbot.cli import flags

if TYPE_CHECKING:
    from devbot.config.environment import Home

app = typer.Typer(
    name="workspace", help="Create and edit workspace.toml; see the fleet.", no_args_is_help=True
)


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


@app.command()
def init(
    tracker: Annotated[str | None, _text("NAME", "The tracker to poll.")] = None,
    query: Annotated[str | None, _text("Q", "Which of its tickets to take.")] = None,
    workspace: flags.Workspace = None,
    json: flags.Json = False,
) -> None:
    """Write a commented workspace.toml. Overwrites nothing."""
    from devbot.cli.terminal import Terminal
    from devbot.onboarding.workspaces import create_workspace

    home, file = _located(workspace)
    home.create()
    is_new = create_workspace(file, {"tracker": tracker, "task_query": query})
    if json:
        print(dumps({"workspace": str(file), "created": is_new}))
        return
    terminal = Terminal()
    if not is_new:
        terminal.say(("Kept", "yellow"), f" {file}, which was there already.")
        return
    flag = f" --workspace {shlex.quote(str(workspace))}" if workspace else ""
    steps = [
        *([] if query else ["Set tracker and task_query in it"]),
        f"Put the tracker's, forge's and agent's credentials in {home.path / '.env'}",
        f"Add a repository:  devbot workspace add NAME REMOTE{flag}",
        f"Try it:            devbot worker --once{flag}",
    ]
    terminal.say(("Wrote", "green"), f" {file}\n\n", ("Next", "bold"))
    for number, step in enumerate(steps, 1):
        terminal.say(f"  {number}. {step}")


@app.command()
def add(
    first: Annotated[
        str, typer.Argument(metavar="[NAME]", help="By default, the end of the remote's address.")
    ],
    remote: Annotated[str | None, typer.Argument(metavar="REMOTE", help="A URL or a path.")] = None,
    default_branch: Annotated[str | None, _text("NAME", "The base of its tasks.")] = None,
    pipeline_file: Annotated[
        Path | None, _text("FILE", "A pipeline that outranks the repository's own.")
    ] = None,
    max_open_prs: Annotated[int | None, _text("N", "In place of the default.")] = None,
    project: Annotated[list[str] | None, _text("KEY", "Route this project's tickets here.")] = None,
    label: Annotated[list[str] | None, _text("NAME", "Route only those with this label.")] = None,
    workspace: flags.Workspace = None,
    json: flags.Json = False,
) -> None:
    """Add a repository, and with `--project` or `--label` a routing rule. Comments are kept."""
    from devbot.cli.terminal import Terminal
    from devbot.onboarding.workspaces import add_repo, located

    _, file = _located(workspace)
    url, suggested = located(remote or first, Path.cwd())
    name = first if remote else suggested
    repo = {
        "name": name,
        "remote": url,
        "default_branch": default_branch,
        "pipeline_file": pipeline_file and os.path.relpath(pipeline_file, file.parent),
        "max_open_prs": max_open_prs,
    }
    edited = add_repo(file, repo, {"project": project, "labels": label})

    routed = {edited.repo(each.repo).name for each in edited.routing.rules}
    routed |= {edited.repo(each.repo).name for each in edited.sources if each.repo}
    routed |= {edited.repo(each.repo).name for each in edited.schedules}
    unrouted = [each.name for each in edited.repos if each.name not in routed]
    unrouted = unrouted if len(edited.repos) > 1 else []
    if json:
        print(dumps({"workspace": str(file), "repo": name, "unrouted": unrouted}))
        return
    Terminal().say(("Added", "green"), f" {name} to {file}")
    if unrouted:
        text = f"No ticket can reach {', '.join(unrouted)}. Add [[routing.rules]] to that file."
        Terminal().note(("warning: ", "yellow"), text)


@app.command()
def status(
    workspace: flags.Workspace = None, json: flags.Json = False, env_file: flags.EnvFile = None
) -> None:
    """Show the hosts, sources and repositories, and each ticket that is not done with."""
    from devbot.cli.fleet import show_status
    from devbot.cli.terminal import Terminal
    from devbot.fleet.status import fleet_status

    found = fleet_status(*_located(workspace, env_file))
    Terminal().json(found) if json else show_status(found, Terminal())
    raise typer.Exit(2 if found.error else 0)


def _located(file: Path | None, env_file: Path | None = None) -> "tuple[Home, Path]":
    from devbot.config.environment import Home, layered

    cwd = Path.cwd()
    home = Home.of(layered(os.environ, cwd=cwd, root=None, env_file=env_file), cwd)
    return home, cwd / file if file else home.workspace
