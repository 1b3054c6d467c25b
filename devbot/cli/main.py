"""The `devbot` command."""

import atexit
import gc
import os
import re
import sys
from collections.abc import Callable
from copy import copy
from difflib import get_close_matches
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from typer.core import TyperArgument, TyperGroup, TyperOption

from devbot.cli import (
    dashboard,
    demo,
    doctor,
    follow_up,
    init,
    memory,
    pipeline,
    run,
    runs,
    worker,
    workspace,
)
from devbot.core.errors import ConfigError, DevbotError, DiskError

if TYPE_CHECKING:
    from devbot.api import CommandSpec


class _Commands(TyperGroup):
    """Keeps Python's types, such as `<bool>`, out of every command's help."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        commands: list[Any] = [self]
        for command in commands:
            commands += getattr(command, "commands", {}).values()
            for each in command.get_params(ctx):
                if isinstance(each, TyperOption) and each.is_flag:
                    each.metavar = ""
                elif isinstance(each, TyperArgument):
                    # An argument's metavar is its name, and the usage line adds dots of its own.
                    each.metavar = each.display_name_raw.removesuffix("...")
                    vars(each)["display_type_rich"] = lambda ctx: None
        return super().parse_args(ctx, args)


app = typer.Typer(
    name="devbot",
    cls=_Commands,
    help="Turns tracker tickets into pull requests that a reviewer can trust.\n\n"
    "`devbot TASK...` is short for `devbot run TASK...`. To see it work: `devbot demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(run.run)
app.command()(demo.demo)
app.command()(init.init)
app.command()(doctor.doctor)
app.command()(worker.worker)
app.command("follow-up")(follow_up.follow_up)
app.command()(dashboard.dashboard)
app.add_typer(workspace.app)
app.add_typer(pipeline.app)
app.add_typer(runs.app)
app.add_typer(memory.app)

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_OWN_FLAGS = ("-h", "--help", "--version")
_PASSING: dict[str, Any] = {
    "context_settings": {"ignore_unknown_options": True, "allow_extra_args": True},
    "add_help_option": False,
}


@app.command(**_PASSING)
def agent(ctx: typer.Context) -> None:
    """Work with the built-in coding agent. For its flags: `devbot agent --help`."""
    # It is a plugin's command. It is named here so that --help need not load any plugin.
    if not (spec := _plugin_commands().get("agent")):
        raise ConfigError("The plugin devbot_agent is not registered.", "Install devbot again.")
    raise typer.Exit(spec.run(ctx.args) or 0)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"devbot {metadata.version('devbot')}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command line. An expected error prints briefly; any other keeps its traceback."""
    try:
        arguments = _spelled_out(sys.argv[1:])
        _spare_the_collector(arguments)
        _app_for(arguments)(arguments, prog_name="devbot")
    except DevbotError as error:
        _fail(error)
    except OSError as error:
        if found := DiskError.behind(error, "its files"):
            _fail(found)
        raise


def _fail(error: DevbotError) -> NoReturn:
    from devbot.cli.terminal import Terminal

    Terminal().error(str(error))
    sys.exit(2 if isinstance(error, ConfigError) else 1)


def _spare_the_collector(arguments: list[str]) -> None:
    """Most objects come from imports and last to the end, so to look for garbage is waste."""
    atexit.register(gc.freeze)
    if arguments and arguments[0] in ("run", *_OWN_FLAGS):
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def _app_for(arguments: list[str]) -> typer.Typer:
    """typer builds every command that it has, and a delivery needs only `run`."""
    if arguments[:1] != ["run"]:
        return app
    narrowed = copy(app)
    narrowed.registered_groups = []
    narrowed.registered_commands = [it for it in app.registered_commands if it.callback is run.run]
    return narrowed


def _spelled_out(arguments: list[str]) -> list[str]:
    """Put `run` before arguments that name no command, unless they look like a slip for one."""
    first = arguments[0] if arguments else "--help"
    if first in _commands() or first == "--version":
        return arguments
    is_a_word = re.fullmatch(r"[a-z][a-z-]*", first) and not Path(first).exists()
    if is_a_word or first in _OWN_FLAGS:
        _add_plugin_commands(arguments[1:])
    if first in _commands() or first in _OWN_FLAGS:
        return arguments

    if is_a_word and (close := get_close_matches(first, _commands(), n=1, cutoff=0.7)):
        raise ConfigError(
            f"There is no command '{first}'.",
            f"Did you mean 'devbot {close[0]}'? If it is a task: devbot run {first}",
        )
    return ["run", *arguments]


def _commands() -> list[str]:
    named = [
        each.name or each.callback.__name__ for each in app.registered_commands if each.callback
    ]
    groups = [
        each.typer_instance.info.name for each in app.registered_groups if each.typer_instance
    ]
    return [*named, *map(str, groups)]


def _add_plugin_commands(rest: list[str]) -> None:
    points = metadata.entry_points(group="devbot")
    if all(point.dist and point.dist.name == "devbot" for point in points):
        return  # Ours add none, and loading them would slow --help down.

    for spec in _plugin_commands().values():
        if spec.name not in _commands():
            app.command(spec.name, help=spec.help, **_PASSING)(_calling(spec.run, rest))


def _plugin_commands() -> "dict[str, CommandSpec]":
    from devbot.cli.desks import open_desk
    from devbot.delivery.workplace import Workplace

    return Workplace.open(Path.cwd(), os.environ, enable_git=False).installed.commands(open_desk)


def _calling(
    command: Callable[[list[str]], int | None], arguments: list[str]
) -> Callable[[], None]:
    def call() -> None:
        raise typer.Exit(command(arguments) or 0)

    return call
