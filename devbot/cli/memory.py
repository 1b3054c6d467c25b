"""`devbot memory`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from devbot.cli import flags
from devbot.core.errors import NotFoundError

if TYPE_CHECKING:
    from devbot.store.notes import Notes

app = typer.Typer(
    name="memory", help="See and delete agents' notes on repositories.", no_args_is_help=True
)


@app.command("list")
def list_notes(json: flags.Json = False, env_file: flags.EnvFile = None) -> None:
    """List the notes, by repository."""
    from devbot.cli.terminal import Terminal

    terminal = Terminal()
    with _opened(env_file) as notes:
        every = sorted(notes.all() if notes else [], key=lambda note: note.repository)
    if json:
        for note in every:
            terminal.json(note)
        return

    if not every:
        terminal.note("There are no notes. The built-in agent writes them as it works.")
    for repository, its_notes in groupby(every, lambda note: note.repository):
        terminal.say((repository, "bold"))
        for note in its_notes:
            source = f"{note.written.astimezone():%Y-%m-%d}, {note.run_id or 'devbot agent'}"
            terminal.say((f"{note.id:>5}  ", "cyan"), note.text, (f"  ({source})", "dim"))


@app.command()
def delete(
    ids: Annotated[list[int], typer.Argument(metavar="ID...", help="As `memory list` shows.")],
    env_file: flags.EnvFile = None,
) -> None:
    """Delete notes, so that no later run is given them."""
    from devbot.cli.terminal import Terminal

    with _opened(env_file) as notes:
        known = {note.id: note for note in notes.all()} if notes else {}
        if not notes or not known.keys() >= set(ids):
            missing = min(set(ids) - known.keys())
            raise NotFoundError(
                f"There is no note {missing}, so none was deleted.", "See: devbot memory list"
            )
        for note in map(known.__getitem__, dict.fromkeys(ids)):
            notes.delete(note)
            Terminal().say(("Deleted ", "dim"), note.text)


@contextmanager
def _opened(env_file: Path | None) -> "Iterator[Notes | None]":
    from devbot.delivery.workplace import Workplace
    from devbot.store.notes import Notes
    from devbot.store.store import Store

    home = Workplace.nearest(Path.cwd(), os.environ, env_file).home
    if not home.has_store:
        yield None
        return
    with Store(home.database) as store:
        yield Notes(store.database)
