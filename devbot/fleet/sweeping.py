"""Removing this host's old worktrees, once their work is in the store."""

import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from filelock import FileLock, Timeout

from devbot.core import events
from devbot.core.errors import DevbotError
from devbot.core.history import History
from devbot.core.secrets import Secrets
from devbot.delivery.confinement import Confinement
from devbot.fleet.log import log
from devbot.fleet.station import Station
from devbot.git.clone import Clone
from devbot.git.worktree import Worktree
from devbot.process.sandbox.enclosure import Enclosure


def sweep(station: Station) -> None:
    """Sweep the workspace's worktrees, and tidy its clones. A direct run's are left alone."""
    home, ttl = station.premises.home, station.workspace.limits.worktrees_ttl_days
    for run_id in {path.name.partition(".")[0] for path in home.worktree("").glob("[!.]*")}:
        try:
            run = station.store.history(run_id)
            is_ours = run.events and run.started.assignment
            if is_ours and datetime.now(UTC) - run.events[-1].at >= timedelta(days=ttl):
                with suppress(Timeout), FileLock(home.lock(run.started.task_id), timeout=0):
                    _remove_if_stored(station, station.store.history(run_id))
        except (DevbotError, OSError) as error:
            log("worktree.kept", logging.WARNING, run=run_id, reason=str(error))

    for repo in station.workspace.repos:
        if home.clone(repo.name).exists():
            # A damaged clone is made again by the next task that needs it.
            with suppress(DevbotError, OSError):
                _clone(station, repo.name).tidy()


def _remove_if_stored(station: Station, run: History) -> None:
    started, home = run.started, station.premises.home
    assert started.assignment
    assert started.origin
    repository = _clone(station, started.assignment.repo).repository
    path, enclosure = home.worktree(started.run_id), _enclosure(station, run)
    worktree = Worktree(path, repository, started.origin, repository.git.env, Secrets(), enclosure)
    if worktree.is_ready and run.home == home.id and not _is_stored(worktree, run):
        reason = "It holds edits that are not in the store."
        log(
            "worktree.kept",
            logging.WARNING,
            run=started.run_id,
            path=str(worktree.path),
            reason=reason,
        )
        return
    worktree.git_dir.remove()
    log("worktree.swept", run=started.run_id, task=started.task_key)


def _enclosure(station: Station, run: History) -> Enclosure | None:
    """A snapshot runs the worktree's git filters, which must be confined if their author was."""
    assert run.started.assignment
    if all(each.sandbox == "none" for each in run.all(events.SandboxChosen)):
        return None
    place = station.premises.place(run.started.assignment.repo, None)
    return Confinement.choose(place, place.installed, "bwrap").enclosure(run.started.run_id)


def _is_stored(worktree: Worktree, run: History) -> bool:
    now = worktree.snapshot()
    is_untouched = now.tree == worktree.start_tree
    return is_untouched or any(saved.snapshot == now for saved in run.all(events.WorkSaved))


def _clone(station: Station, repo: str) -> Clone:
    # Nothing here reaches a remote, and git filters that the agent has set up must see no key.
    env = {name: station.premises.env.get(name, "") for name in ("PATH", "HOME")}
    return Clone(station.premises.home.clone(repo), "", env)
