"""The fleet as it is now, read from the store with no worker needed."""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from devbot.config.environment import Home
from devbot.config.workspace import Workspace
from devbot.core.errors import ConfigError
from devbot.core.value import Value
from devbot.store.hosts import Host, Hosts
from devbot.store.ledger import Entry, Ledger, Load, State
from devbot.store.shifts import POLL, WATCH, Shift, Shifts
from devbot.store.store import Store
from devbot.trackers.schedule import PREFIX


class HostStatus(Value):
    """A worker."""

    id: str
    name: str
    alive: bool
    silent_seconds: float
    max_concurrency: int


class SourceStatus(Value):
    """A source, or a schedule."""

    name: str
    last: datetime | None = None
    """Its last good poll, or its last occurrence."""
    next: datetime | None = None
    found: int | None = None
    error: str | None = None


class RepoStatus(Value):
    """A repository."""

    name: str
    running: int
    queued: int
    held: int
    open_prs: int
    max_open_prs: int
    error: str | None
    """Why the forge could not be asked."""


class TicketStatus(Value):
    """A ticket that is under way, or needs a person."""

    task: str
    title: str
    url: str | None
    source: str
    repo: str | None
    state: State
    reason: str | None
    run_id: str | None
    retries: int
    retry_at: datetime | None


class FleetStatus(Value):
    """What `workspace status --json` prints."""

    workspace: Path
    error: str | None
    """Why the file is broken. A running worker goes on with the last good one."""
    hosts: tuple[HostStatus, ...]
    sources: tuple[SourceStatus, ...]
    schedules: tuple[SourceStatus, ...]
    repos: tuple[RepoStatus, ...]
    tickets: tuple[TicketStatus, ...]


def fleet_status(home: Home, file: Path) -> FleetStatus:
    """Read the workspace and the store."""
    try:
        workspace, broken = Workspace.read(file), None
    except ConfigError as error:
        if not file.exists():
            raise
        workspace, broken = Workspace(), str(error)

    hosts: list[Host] = []
    shifts: dict[str, Shift] = {}
    loads: dict[str, Load] = {}
    entries: list[Entry] = []
    if home.has_store:
        with Store(home.database) as store:
            ledger = Ledger(store.database)
            hosts, shifts = Hosts(store.database).all(), Shifts(store.database).all()
            loads, entries = ledger.loads(), ledger.unsettled()
    entries = [each for each in entries if each.state not in ("cancelled", "stopped")]

    counts = Counter((entry.repo, entry.state) for entry in entries)
    return FleetStatus(
        workspace=file,
        error=broken,
        hosts=tuple(HostStatus(**dict(host), alive=not host.is_overdue) for host in hosts),
        sources=tuple(shift_status(each.name, POLL, shifts) for each in workspace.sources),
        schedules=tuple(shift_status(each.id, PREFIX, shifts) for each in workspace.schedules),
        repos=tuple(
            RepoStatus(
                name=repo.name,
                running=counts[repo.name, "running"],
                queued=counts[repo.name, "queued"] + counts[repo.name, "ready"],
                held=counts[repo.name, "held"],
                open_prs=loads[repo.name].open_prs if repo.name in loads else 0,
                max_open_prs=workspace.max_open_prs(repo),
                error=shift_status(repo.name, WATCH, shifts).error,
            )
            for repo in workspace.repos
        ),
        tickets=tuple(
            TicketStatus(**dict(each), task=each.key, retry_at=_time(each.due_at))
            for each in entries
        ),
    )


def shift_status(name: str, prefix: str, shifts: dict[str, Shift]) -> SourceStatus:
    """Say how a recurring job stands."""
    if not (seen := shifts.get(f"{prefix}{name}")):
        return SourceStatus(name=name)
    last, due = _time(seen.done_at), _time(seen.due_at)
    return SourceStatus(name=name, last=last, next=due, found=seen.found, error=seen.error)


def _time(seconds: float | None) -> datetime | None:
    return datetime.fromtimestamp(round(seconds), UTC) if seconds else None
