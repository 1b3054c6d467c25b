"""Putting a run's adapters together."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from devbot.core.events import SandboxChosen, Warned
from devbot.core.history import History
from devbot.core.tracker import Task, Tracker
from devbot.core.work import Workdir
from devbot.delivery.lanes import set_apart
from devbot.delivery.material import task_content
from devbot.delivery.toolkit import Toolkit
from devbot.delivery.workplace import Workplace
from devbot.git.folder import Folder
from devbot.git.worktree import Worktree
from devbot.pipeline.budget import caps_not_held
from devbot.pipeline.policy import Policy
from devbot.pipeline.run import Run
from devbot.pipeline.ticket import Ticket
from devbot.process.launcher import Launcher
from devbot.store.journal import Journal


def ticket_of(journal: Journal, place: Workplace, toolkit: Toolkit, tracker: Tracker) -> Ticket:
    """Return the ticket as the run read it, ready to be written to."""
    history = journal.history
    task = Task.model_validate_json(journal.store.get(history.fetched.task))
    return Ticket(
        tracker,
        task,
        toolkit.configuration.settings.statuses_of(task.project),
        journal,
        Policy(toolkit.registry, journal, place.env),
        writable=history.options.tracker_writes and not history.follow_up,
    )


def workdir_of(place: Workplace, run: History, toolkit: Toolkit) -> Workdir:
    """Return where a run works. A worktree may not have been made yet."""
    started, home = run.started, place.home
    if place.repository and started.origin:
        path, env = home.worktree(started.run_id), toolkit.scrubbed_env
        enclosure = toolkit.confinement.enclosure(started.run_id)
        return Worktree(path, place.repository, started.origin, env, place.secrets, enclosure)
    # A Markdown ticket may be in the folder, and devbot's change of its status is no work.
    ignored = {home.path, Path(started.reference)}
    return Folder(place.root, home.output_dir(started.run_id) / "baseline.json", ignored)


def wire(
    ticket: Ticket,
    place: Workplace,
    toolkit: Toolkit,
    on_activity: Callable[[str], None],
    reconsider: Callable[[], None],
) -> Run:
    """Gather the ticket's material, and build the run."""
    journal, history = ticket.journal, ticket.journal.history
    output_dir = place.home.output_dir(journal.run_id)
    (output_dir / "inputs").mkdir(parents=True, exist_ok=True)
    content = task_content(
        ticket.task,
        journal.store.histories(history.started.task_id, with_follow_ups=True),
        ticket.tracker,
        output_dir / "inputs" / "attachments",
        warn=lambda text: journal.record(Warned(text=text)),
    )

    choice = toolkit.confinement.choice
    enclosure = toolkit.confinement.enclosure(journal.run_id, history.started.reference)
    workdir = workdir_of(place, history, toolkit)
    run = Run(
        journal=journal,
        options=history.options,
        configuration=toolkit.configuration,
        pipeline=toolkit.pipeline,
        policy=ticket.policy,
        ticket=ticket,
        task_content=content,
        output_dir=output_dir,
        workdir=workdir,
        launcher=Launcher(
            toolkit.scrubbed_env, place.secrets, journal.run_id, enclosure, on_exit=workdir.touch
        ),
        roster=toolkit.roster,
        env=place.env,
        set_apart=partial(set_apart, toolkit.confinement),
        upstream=toolkit.upstream,
        forge=toolkit.forge,
        forge_name=toolkit.forge_name,
        uploader=toolkit.uploader,
        on_activity=on_activity,
        reconsider=reconsider,
    )
    run.record(SandboxChosen(sandbox=choice.name))
    run.write("task.md", content)
    if history.summary:  # Another host may have written it.
        run.write("implementation-summary.md", history.summary + "\n")
    for doubt in [*toolkit.pipeline.doubts, *caps_not_held(run), *choice.doubts]:
        run.warn(doubt)
    if run.options.auto_review and all(step.name != "auto-review" for step in run.pipeline.steps):
        run.warn("--auto-review did nothing, since the pipeline has no auto-review step.")
    return run
