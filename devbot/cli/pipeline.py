"""`devbot pipeline`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from devbot.cli import flags
from devbot.core.errors import ConfigError

if TYPE_CHECKING:
    from devbot.cli.terminal import Terminal
    from devbot.delivery.workplace import Workplace
    from devbot.onboarding.rehearsal import Outline, Rehearsal

app = typer.Typer(name="pipeline", help="Show and check the pipeline.", no_args_is_help=True)

_LISTED = 3


@app.command()
def show(
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Print a Mermaid flowchart.")] = False,
    repo: flags.Repo = None,
    workspace: flags.Workspace = None,
    json: flags.Json = False,
    env_file: flags.EnvFile = None,
) -> None:
    """Show the steps that would run, their options, and where they came from."""
    from devbot.cli.terminal import Terminal
    from devbot.onboarding import diagram

    with _rehearsal(repo, workspace, env_file) as rehearsal:
        outline = rehearsal.outline()
    if json:
        Terminal().json(outline)
    elif mermaid:
        sys.stdout.write(diagram.mermaid(rehearsal.pipeline))
    else:
        _show(outline, Terminal())


@app.command()
def check(
    repo: flags.Repo = None,
    workspace: flags.Workspace = None,
    json: flags.Json = False,
    env_file: flags.EnvFile = None,
) -> None:
    """Validate settings, plugins and steps, with no agent or credential. Exits with 2 if wrong."""
    from devbot.cli.terminal import Terminal

    try:
        with _rehearsal(repo, workspace, env_file) as rehearsal:
            rehearsal.refuse_doubts()
    except ConfigError as error:
        if json:
            print(dumps({"valid": False, "error": error.cause, "fix": error.fix}))
        raise
    if json:
        print(dumps({"valid": True, "error": None, "fix": None}))
    else:
        Terminal().say(("✓", "green"), f" The pipeline is valid.\n  {rehearsal.summary}")


@app.command()
def schema(
    repo: flags.Repo = None, workspace: flags.Workspace = None, json: flags.Json = False
) -> None:
    """Print the JSON Schema of settings.json, with the steps of this project's plugins."""
    from devbot.cli.terminal import Terminal
    from devbot.onboarding.schema import as_text, schema_of, settings_schema

    def warn(text: str) -> None:
        Terminal().note(("warning: ", "yellow"), text)

    with redirect_stdout(sys.stderr):
        if repo or workspace:
            with _rehearsal(repo, workspace, None) as rehearsal:
                found = settings_schema(rehearsal.registry.steps)
        else:
            found = schema_of(Path.cwd(), os.environ, warn)
    sys.stdout.write(dumps(found) + "\n" if json else as_text(found))


@contextmanager
def _rehearsal(
    repo: str | None, workspace: Path | None, env_file: Path | None
) -> Iterator["Rehearsal"]:
    """Resolve the pipeline. What its plugins print goes to stderr."""
    from devbot.cli.places import check_workspace_flags
    from devbot.delivery.workplace import Workplace
    from devbot.onboarding.rehearsal import rehearse

    check_workspace_flags(repo, workspace)
    place = (
        _in_workspace(repo, workspace, env_file)
        if repo
        else Workplace.nearest(Path.cwd(), os.environ, env_file)
    )
    with redirect_stdout(sys.stderr), rehearse(place) as rehearsal:
        yield rehearsal


def _in_workspace(repo: str, workspace: Path | None, env_file: Path | None) -> "Workplace":
    from devbot.delivery.premises import Premises

    return Premises.open(workspace, Path.cwd(), os.environ, env_file).place(repo, None)


def _show(outline: "Outline", terminal: "Terminal") -> None:
    from devbot.cli.wrapping import hanging

    if outline.file is None:
        terminal.say(("The built-in pipeline", "bold"), ", since the settings give none")
    else:
        which = ", which lists no steps, so the default ones run" if outline.default_steps else ""
        terminal.say(("The pipeline", "bold"), f" from {outline.file}{which}")
    terminal.say()

    indent = max(len(step.id) for step in outline.steps) + 6

    def row(number: str, name: str, text: str, style: str = "") -> None:
        label = (name.ljust(indent - 4), "bold")
        terminal.say((f"{number:>2}  ", "dim"), label, (hanging(text, indent, terminal), style))

    if outline.setup:
        row("", "setup", _written(outline.setup))
    for number, step in enumerate(outline.steps, 1):
        kind = [step.use] * (step.use != step.id) + ["gate"] * step.gate
        row(str(number), step.id, step.about + (f" ({', '.join(kind)})" if kind else ""))
        for key, value in step.options.items():
            if value != step.about:
                row("", "", f"{key}: {_written(value)}", "cyan")
        usual = [f"{key}: {_briefly(it)}" for key, it in step.defaults.items() if _is_set(it)]
        for line in filter(None, [", ".join(usual), step.plugin and f"from {step.plugin}"]):
            row("", "", line, "dim")

    if publish := outline.publish:
        shown = ", ".join(f"{each.key} ({each.presentation})" for each in publish.select)
        uploader = f"; uploader: {publish.uploader}" if publish.uploader else ""
        terminal.say(f"\nPublished with the pull request: {shown or 'nothing'}{uploader}")
    for text in outline.warnings:
        terminal.note(("warning: ", "yellow"), text)


def _is_set(default: object) -> bool:
    if isinstance(default, dict):
        return any(map(_is_set, default.values()))
    return default not in (None, [])


def _briefly(default: object) -> str:
    """Cut a long list, which would bury the steps. `--json` has all of it."""
    if isinstance(default, list) and len(default) > _LISTED:
        return f"{_written(default[:_LISTED])} and {len(default) - _LISTED} more"
    return _written(default)


def _written(value: object) -> str:
    is_plain = isinstance(value, str) and value.isprintable()
    return str(value) if is_plain else dumps(value, ensure_ascii=False)
