"""Holding new tickets back while a repository's reviewers are behind."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial

from devbot.core.errors import ConfigError
from devbot.core.forge import Forge
from devbot.fleet.log import log
from devbot.fleet.station import Station
from devbot.services.retry import patiently
from devbot.store.ledger import Load
from devbot.store.pulls import Pull, Pulls


def recount(station: Station, forge: Forge, pulls: Sequence[Pull]) -> int:
    """Ask a forge that cannot be followed which pull requests are open, if a ticket hangs on it."""
    repo = station.workspace.repo(pulls[0].repo) if pulls else None
    load = station.ledger.loads().get(repo.name) if repo else None
    if not repo or not load or not _is_worth_recounting(load, station.workspace.max_open_prs(repo)):
        return len(pulls)
    count = 0
    for pull in pulls:
        found = patiently(partial(forge.find_pull_request, pull.branch))
        if found and found.state == "open":
            count += 1
        else:
            note_ended(station, pull, found.state if found else "closed", is_watched=False)
    return count


def note_ended(
    station: Station, pull: Pull, state: str, when: datetime | None = None, is_watched: bool = True
) -> None:
    """Record a merge or a close, which makes room for another ticket."""
    station.ledger.note_open(pull.url, is_open=False)
    ended_at = when.timestamp() if when else station.ledger.now()
    pulls = Pulls(station.store.database)
    pulls.update(pull.id, state=state, ended_at=ended_at, is_watched=is_watched)
    log("pull_request.ended", repo=pull.repo, state=state, url=pull.url)


def release_held(station: Station, loads: dict[str, Load], now: float) -> None:
    """Make as many held tickets ready as there is room for."""
    for repo, load in loads.items():
        if not (room := load.states["held"]):
            continue
        with suppress(ConfigError):  # If the repository is gone, their processes will say so.
            cap = station.workspace.max_open_prs(station.workspace.repo(repo))
            room = (
                cap
                - load.open_prs
                - (load.states.total() - load.states["held"] - load.states["refused"])
            )
        for entry in station.ledger.in_states(["held"], repo, limit=room) if room > 0 else []:
            station.ledger.update(entry, state="ready", reason=None, due_at=now)


def _is_worth_recounting(load: Load, cap: int) -> bool:
    """Say whether a ticket may be held back by a pull request that has been merged since."""
    has_new = any(load.states[state] for state in ("ready", "queued", "held"))
    return has_new and load.open_prs > 0 and load.open_prs + load.states.total() > cap
