"""Opening a checkout, or a halted run's worktree, for a plugin's command."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from devbot.cli.past import PastRuns
from devbot.core.desk import Desk, HaltedRun
from devbot.core.errors import ConfigError
from devbot.core.history import History
from devbot.delivery.confinement import Confinement
from devbot.delivery.holding import holding
from devbot.delivery.workplace import Workplace
from devbot.git.command import unlocated
from devbot.prompts import Prompts
from devbot.store.notes import Notes
from devbot.store.store import Store


@contextmanager
def open_desk(run: str | None = None, env_file: Path | None = None) -> Iterator[Desk]:
    """Open the current checkout, or the worktree of `run` with its task held."""
    history, place = None, Workplace.nearest(Path.cwd(), os.environ, env_file)
    if run is not None:
        past = PastRuns(env_file)
        place = past.place_of(history := past.history(run))

    place.home.create()
    with Store(place.home.database) as store:
        notes, repository = Notes(store.database), place.label
        scrubber = place.scrubber(place.installed)
        desk = Desk(
            place.context(),
            place.root,
            unlocated(scrubber.for_commands()),
            scrubber.for_agent(()),
            notes=lambda: [note.text for note in notes.all(repository)],
            remember=lambda text: notes.add(repository, text, place.secrets),
        )
        if history is None:
            yield desk
            return
        started = history.started
        with holding(place.home, store, started.task_id, started.task_key):
            yield _at_run(desk, store.history(started.run_id), place)


def _at_run(desk: Desk, run: History, place: Workplace) -> Desk:
    run_id, home = run.started.run_id, place.home
    if run.finished and run.finished.status == "delivered":
        raise ConfigError(f"Run {run_id} was delivered.", "Check out its branch to work on it.")

    folder = home.worktree(run_id) if run.started.origin else place.root
    output = home.output_dir(run_id)
    is_elsewhere = home.database_url and run.home != home.id
    if is_elsewhere or not folder.is_dir() or not (output / "task.md").exists():
        raise ConfigError(
            f"The worktree of run {run_id} is not on this host.",
            f"Go to the host that ran it, or have it made again: devbot runs retry {run_id}",
        )

    box = Confinement.choose(place, place.installed, run.options.sandbox).enclosure(run_id)
    reason = run.finished.reason if run.finished else None
    briefing = Prompts().document(
        "takeover",
        task_content=(output / "task.md").read_text("utf-8"),
        status=run.finished.status if run.finished else "interrupted",
        reason=reason,
        summary=run.summary,
    )
    return replace(
        desk,
        working_dir=folder,
        confined=(lambda argv: box.command(argv, folder)) if box else None,
        run=HaltedRun(run_id, run.fetched.title, reason, briefing, output / "inputs"),
    )
