"""`devbot init`."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from devbot.cli import flags

if TYPE_CHECKING:
    from devbot.cli.terminal import Terminal
    from devbot.onboarding.initialising import Initialised
    from devbot.onboarding.toolchains import Commands

_NONE = "-"
_INDENT = 12


def init(
    yes: Annotated[
        bool, typer.Option("-y", "--yes", help="Ask nothing, and take the commands as found.")
    ] = False,
    template: Annotated[
        Literal["quick", "standard", "thorough"] | None,
        typer.Option(metavar="NAME", help="quick, standard (the default) or thorough."),
    ] = None,
    json: flags.Json = False,
) -> None:
    """Write `.devbot/`, with a pipeline that runs this project's tests. Overwrites nothing."""
    from devbot.cli.terminal import Terminal
    from devbot.onboarding.initialising import initialise

    terminal = Terminal(sys.stdout)
    asks = not yes and not json and sys.stdin.isatty() and sys.stderr.isatty()
    with redirect_stdout(sys.stderr):
        done = initialise(Path.cwd(), os.environ, _reviewed if asks else None, template)
    terminal.json(done) if json else _show(done, terminal)


def _reviewed(found: "Commands") -> "Commands":
    from devbot.core.text import plain
    from devbot.onboarding.toolchains import Commands

    def ask(question: str, default: str | None) -> str | None:
        answer = str(typer.prompt(question, default=plain(default or _NONE), err=True)).strip()
        return None if answer in (_NONE, "") else answer

    print("These commands will run in a fresh worktree, where nothing is installed.")
    print(f"Press Enter to accept one, type another, or type {_NONE} for none.\n")
    setup = ask("setup", found.setup)
    answers = {name: ask(name, each) for name, each in (found.checks or {"tests": ""}).items()}
    print()
    return Commands(setup, {name: command for name, command in answers.items() if command})


def _show(done: "Initialised", terminal: "Terminal") -> None:
    from devbot.cli.wrapping import hanging

    def row(label: str, text: str | None, style: str = "dim") -> None:
        if text:
            terminal.say((f"  {label}".ljust(_INDENT), style), hanging(text, _INDENT, terminal))

    terminal.say((str(done.root), "bold"))
    row("Found", ", ".join(done.found))
    row("Set-up", done.setup)
    row("Tests", "\n".join(done.checks.values()))
    row("Gates", ", ".join(done.gates))
    for file in done.files:
        style = "yellow" if file.action == "kept" else "green"
        row(file.action.capitalize(), str(file.path), style)
        row("", file.note)
    for text in done.warnings:
        row("Warning", text, "yellow")

    terminal.say("\n", ("Next", "bold"))
    terminal.say("  1. Put your tracker's and forge's credentials in .devbot/.env")
    terminal.say("  2. Check the set-up:  ", ("devbot doctor", "bold"))
    terminal.say("  3. Commit .devbot/, which shares the settings and not the credentials")
    terminal.say("  4. Deliver a ticket:  ", ("devbot PROJ-123 --create-pr", "bold"))
