"""Keeping the fleet's ledger true when a person runs, retries, answers or cancels by hand."""

from devbot.config.workspace import Limits
from devbot.core.errors import ConfigError
from devbot.core.history import History
from devbot.core.text import listed, one_line
from devbot.fleet.settling import Result, settled
from devbot.store.ledger import ACTIVE, Entry, Ledger
from devbot.store.pulls import Pulls, pull_id
from devbot.store.store import Store

_BY_HAND = Limits(max_retries=0)


def record(store: Store, run: History) -> None:
    """Enter a workspace run's outcome. Its pull request counts, and its ticket is watched."""
    started, ledger = run.started, Ledger(store.database)
    if not started.assignment or not run.finished:
        return
    entry = ledger.get(pull_id(run.follow_up.url) if run.follow_up else started.ticket_id)
    if (entry and entry.state in ACTIVE) or (run.follow_up and not entry):
        return  # The worker will find the outcome.
    blank = Entry(
        id=started.ticket_id,
        source=started.assignment.source or "",
        reference=started.reference,
        key=one_line(started.task_key),
        title=one_line(run.fetched.title),
        url=run.fetched.url,
        state=run.finished.status,
    )
    result = Result.of_run(run)
    has_ended = Pulls(store.database).has_ended(result.pr_url)
    changes = settled(blank, result, _BY_HAND, ledger.now(), has_pr_ended=has_ended)
    changes |= {"repo": started.assignment.repo}
    if not entry or run.finished.status == "interrupted":
        # A worker has the flags of its own, so it goes on only with what it began.
        changes |= {"state": run.finished.status, "due_at": None}
    ledger.update(entry, **changes) if entry else ledger.add(blank.model_copy(update=changes))


def named(store: Store, name: str) -> Entry | None:
    """Return the ticket under way that a key, or `REPO:KEY`, names. It never picks one of two."""
    repo, _, key = name.rpartition(":")
    ledger = Ledger(store.database)
    found = [*ledger.named(name), *(each for each in ledger.named(key) if each.repo == repo)]
    under_way = [
        each for each in found if each.state not in ("delivered", "unchanged", "cancelled")
    ]
    if len(under_way) > 1:
        names = listed(each.run_id or f"{each.repo}:{each.key}" for each in under_way)
        raise ConfigError(f"Several tickets are called {name}.", f"Name one of: {names}.")
    return under_way[0] if under_way else None


def withdraw(store: Store, entry: Entry) -> bool:
    """Cancel a ticket that has yet to begin, until it changes."""
    changes = {"state": "cancelled", "reason": "It was cancelled before it began.", "due_at": None}
    return entry.can_be_withdrawn and Ledger(store.database).update(entry, **changes) is not None
