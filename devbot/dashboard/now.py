"""The present: what needs a person, what is under way, and what the fleet has to work with."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from devbot.config.workspace import Workspace
from devbot.core.errors import ConfigError
from devbot.core.value import Value
from devbot.dashboard.site import Row, Site
from devbot.fleet.status import HostStatus, SourceStatus, shift_status
from devbot.store.attention import Group, first_of
from devbot.store.hosts import Hosts
from devbot.store.ledger import FOLLOW_UP, Entry, Ledger
from devbot.store.searching import Search, find
from devbot.store.shifts import POLL, Shift, Shifts
from devbot.store.spending import Spent, spent_on
from devbot.store.summary import UsageLimit
from devbot.trackers.schedule import PREFIX

_MOST = 30
_LATEST = 5
_DIRECT_RUNS_NEED_FOR = timedelta(days=14)
"""Nobody watches their tickets, so nothing tells when one has been dealt with."""
_LIMITS_SHOW_FOR = timedelta(hours=6)


class Work(Value):
    """A worker's ticket, or a run from a person's own checkout."""

    task: str
    title: str
    url: str | None = None
    repo: str | None
    state: str
    is_follow_up: bool
    reason: str | None
    since: datetime
    due: datetime | None = None
    run: Row | None = None
    withdrawable: str | None = None
    """For a ticket that has yet to begin, the id by which to cancel it."""


class Pile(Value):
    """The first pieces of one kind of work."""

    first: list[Work]
    size: int


class Pressure(Value):
    """A repository's open pull requests, as last seen, against its cap."""

    repo: str
    open_prs: int
    max_open_prs: int


class Now(Value):
    """The fleet at this moment."""

    needing: Pile
    running: Pile
    queued: Pile
    latest: list[Row]
    """The runs that were last delivered."""
    hosts: list[HostStatus]
    sources: list[SourceStatus]
    schedules: list[SourceStatus]
    repos: list[Pressure]
    limits: list[UsageLimit]
    spent: Spent
    """Today, in UTC."""
    daily_budget_usd: float | None
    has_workspace: bool
    workspace_error: str | None


def now_of(site: Site) -> Now:
    """Read the store, and the workspace file if this host has one."""
    database, now = site.store.database, datetime.now(UTC)
    try:
        workspace, broken = Workspace.read(site.workspace), None
    except ConfigError as error:
        workspace, broken = None, str(error) if site.workspace.exists() else None
    known = workspace or Workspace()
    shifts, loads = Shifts(database).all(), Ledger(database).loads()
    unfinished, stuck = _runs(site, Search(state="running")), _runs(site, Search(mark="stuck"))
    recent = [run for run in (*unfinished, *stuck) if now - run.updated < _DIRECT_RUNS_NEED_FOR]
    left = [
        run for run in recent if run.is_direct and not run.replaced_by and run.state != "running"
    ]

    return Now(
        needing=_pile(site, "needing", left),
        running=_pile(site, "running", [run for run in unfinished if run.state == "running"]),
        queued=_pile(site, "queued", []),
        latest=_runs(site, Search(state="delivered"), _LATEST),
        hosts=[HostStatus(**dict(it), alive=not it.is_overdue) for it in Hosts(database).all()],
        sources=_shifts(POLL, shifts, [it.name for it in known.sources] if workspace else None),
        schedules=_shifts(PREFIX, shifts, [it.id for it in known.schedules] if workspace else None),
        repos=[
            Pressure(
                repo=repo.name,
                open_prs=loads[repo.name].open_prs,
                max_open_prs=known.max_open_prs(repo),
            )
            for repo in known.repos
            if repo.name in loads and loads[repo.name].open_prs
        ],
        limits=_limits(site, now),
        spent=spent_on(database, now),
        daily_budget_usd=known.limits.daily_budget_usd,
        has_workspace=site.workspace.exists() or bool(shifts),
        workspace_error=broken,
    )


def _runs(site: Site, search: Search, limit: int = 4 * _MOST) -> list[Row]:
    return site.rows(find(site.store.database, search, limit).runs)


def _pile(site: Site, group: Group, others: list[Row]) -> Pile:
    """Put the ledger's tickets together with the runs that it does not know of."""
    entries, size = first_of(site.store.database, group, 4 * _MOST if group == "running" else _MOST)
    summaries = site.summaries.among([each.run_id for each in entries if each.run_id])
    runs = {run.run_id: run for run in site.rows(list(summaries.values()))}
    # For a moment after a worker's run begins, its ticket has yet to name it.
    known = {(each.key, each.repo) for each in entries}
    rest = [run for run in others if run.run_id not in runs and (run.task, run.repo) not in known]
    work = [_ticket(each, runs.get(each.run_id or "")) for each in entries] + [*map(_run, rest)]
    work.sort(key=lambda each: group == "needing" and each.state != "waiting")
    return Pile(first=work, size=size + len(rest))


def _ticket(entry: Entry, run: Row | None) -> Work:
    due = datetime.fromtimestamp(entry.due_at or 0, UTC)
    if run and entry.state == "running" and run.state != "running":
        run = None  # That was its last run, and the next has yet to begin.
    return Work(
        task=entry.key,
        title=entry.title,
        url=entry.url,
        repo=entry.repo,
        state=entry.state,
        is_follow_up=entry.source == FOLLOW_UP,
        reason=entry.reason,
        since=datetime.fromtimestamp(entry.updated_at, UTC),
        due=due if due > datetime.now(UTC) else None,
        run=run,
        withdrawable=entry.id if entry.can_be_withdrawn and entry.source != FOLLOW_UP else None,
    )


def _run(run: Row) -> Work:
    since = run.started if run.state == "running" else run.updated
    reason = "Its process ended with no outcome." if run.state == "killed" else run.reason
    about = run.model_dump(include={"task", "title", "repo", "state", "is_follow_up"})
    return Work(**about, reason=reason, since=since, run=run)


def _shifts(
    prefix: str, shifts: dict[str, Shift], names: Collection[str] | None
) -> list[SourceStatus]:
    if names is None:
        names = sorted(name.removeprefix(prefix) for name in shifts if name.startswith(prefix))
    return [shift_status(name, prefix, shifts) for name in names]


def _limits(site: Site, now: datetime) -> list[UsageLimit]:
    runs = find(site.store.database, Search(mark="limited"), _MOST).runs
    met = sorted((limit for run in runs for limit in run.limits), key=lambda limit: limit.at)
    latest = {limit.agent: limit for limit in met}.values()
    return [limit for limit in latest if (limit.until or limit.at + _LIMITS_SHOW_FOR) > now]
