"""Showing the fleet's status."""

from collections.abc import Sequence
from datetime import UTC, datetime

from devbot.cli.outcomes import STATUS_STYLES
from devbot.cli.terminal import Part, Terminal
from devbot.cli.wrapping import hanging
from devbot.core.text import duration, one_line
from devbot.fleet.status import FleetStatus, SourceStatus, TicketStatus

_NEEDING = ("waiting", "incomplete", "failed", "refused", "unrouted")
_MOST_UNDER_WAY = 20
_STYLES = STATUS_STYLES | dict.fromkeys(("ready", "queued", "held", "blocked"), "dim")


def show_status(status: FleetStatus, terminal: Terminal) -> None:
    """Print the fleet, with what needs a person last, where it is seen."""

    def section(title: str, rows: Sequence[tuple[str, Sequence[Part], str | None]]) -> None:
        width = max((len(name) for name, _, _ in rows), default=0) + 2
        if rows:
            terminal.say("\n", (title, "bold"))
        for name, parts, note in rows:
            terminal.say(f"  {name:<{width}}", *parts)
            if note:
                terminal.say(" " * (width + 2), (hanging(note, width + 2, terminal), "dim"))

    terminal.say(("Workspace", "bold"), f" {status.workspace}")
    if status.error:
        terminal.error(f"{status.error}\nA running worker goes on with the last good workspace.")
    if not status.hosts:
        terminal.say(("No worker is running.", "yellow"), " Start one with: devbot worker")

    hosts: list[tuple[str, Sequence[Part], str | None]] = []
    for host in status.hosts:
        silent = (f"silent for {duration(host.silent_seconds)}", "red")
        health = ("alive", "green") if host.alive else silent
        hosts.append((host.name, [health, f", {host.max_concurrency} at once"], None))
    section("Hosts", hosts)
    section("Sources", [(each.name, _polled(each), each.error) for each in status.sources])
    section("Schedules", [(it.name, [f"next {_when(it.next)}"], None) for it in status.schedules])
    section(
        "Repositories",
        [
            (
                each.name,
                [
                    f"{each.running} running, {each.queued} queued, ",
                    (f"{each.held} held, " if each.held else "", "yellow"),
                    f"{each.open_prs} of {each.max_open_prs} pull requests open",
                ],
                each.error,
            )
            for each in status.repos
        ],
    )

    needing = [each for each in status.tickets if _needs_person(each)]
    others = [each for each in status.tickets if not _needs_person(each)]
    others.sort(key=lambda each: each.state != "running")
    section("Under way", [_ticket(each) for each in others[:_MOST_UNDER_WAY]])
    if len(others) > _MOST_UNDER_WAY:
        terminal.say((f"  and {len(others) - _MOST_UNDER_WAY} more", "dim"))
    section("Needs a person", [_ticket(each) for each in needing])


def _needs_person(ticket: TicketStatus) -> bool:
    return ticket.state in _NEEDING and not (ticket.state == "failed" and ticket.retry_at)


def _ticket(ticket: TicketStatus) -> tuple[str, Sequence[Part], str | None]:
    has_wait = ticket.retry_at and ticket.retry_at > datetime.now(UTC) and ticket.state != "refused"
    facts = [ticket.repo, ticket.run_id and f"run {ticket.run_id}"]
    facts += [f"again {_when(ticket.retry_at)}"] if has_wait else []
    about = f" ({', '.join(filter(None, facts))})" if any(facts) else ""
    parts: list[Part] = [
        (f"{ticket.state:<11}", _STYLES.get(ticket.state, "red")),
        one_line(ticket.title, 50),
        (about, "dim"),
    ]
    return one_line(ticket.task, 24), parts, ticket.reason and one_line(ticket.reason, 300)


def _polled(source: SourceStatus) -> list[Part]:
    if source.error:
        return [("failing", "red"), f", tried again {_when(source.next)}"]
    if not source.last:
        return [("not polled yet", "dim")]
    return [f"{source.found} found {_when(source.last)}"]


def _when(time: datetime | None) -> str:
    if time is None:
        return "once a worker has started"
    seconds = (time - datetime.now(UTC)).total_seconds()
    if abs(seconds) > 24 * 3600:
        return f"on {time.astimezone():%b %d at %H:%M}"
    length = f"{abs(seconds):.0f}s" if abs(seconds) < 60 else duration(abs(seconds))
    return f"in {length}" if seconds > 1 else f"{length} ago"
