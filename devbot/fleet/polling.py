"""One poll of one source: bringing the ledger in line with what its tracker says."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from hashlib import sha256

from devbot.config.configuration import Configuration, Sources
from devbot.config.freezing import needed_files
from devbot.config.workspace import Source
from devbot.core.errors import ConfigError, DevbotError, OutageError
from devbot.core.secrets import Secrets
from devbot.core.text import listed, one_line
from devbot.core.tracker import Listing
from devbot.delivery.cancelling import can_go_on
from devbot.delivery.workplace import short_hash
from devbot.fleet.log import log
from devbot.fleet.news import news
from devbot.fleet.routing import Route, rank, route, same_priority
from devbot.fleet.station import Station
from devbot.services.retry import patiently
from devbot.store.ledger import UNBEGUN, Entry

_GONE = "The tracker no longer has this ticket, or does not show it."


class Poll:
    """Searches once, looks up the watched tickets once, and reads only those that have changed."""

    def __init__(self, station: Station, source: Source, secrets: Secrets) -> None:
        self._station, self._source, self._secrets = station, source, secrets
        self._premises, self._ledger = station.premises, station.ledger
        self._source_tracker = self._premises.source_tracker(source.name, secrets)
        self._tracker = self._source_tracker.tracker()
        self._now = self._ledger.now()
        self._last_rank = 0
        self._configuration_of = cache(self._configuration)

    def run(self) -> int:
        """Poll, and return how many tickets match."""
        query = self._source.task_query or ""
        found = self._by_id(patiently(lambda: list(self._tracker.search(query))))
        self._adopt_orphans()
        watched = []
        for entry in self._ledger.unsettled(self._source.name):
            if entry.id in found:
                continue
            if entry.can_be_withdrawn:
                self._withdraw(entry, "It no longer matches the query.")
            elif entry.watched_until or entry.state in ("refused", "blocked", "unrouted"):
                watched.append(entry)

        tickets = self._look_up(watched) | found
        entries = self._ledger.among(list(tickets))
        for ticket_id, ticket in sorted(tickets.items(), key=lambda pair: _order(pair[1])):
            try:
                self._consider(ticket_id, ticket, entries.get(ticket_id), ticket_id in found)
            except OutageError:
                raise
            except DevbotError as error:
                reason = self._secrets.redact(str(error))
                log("ticket.unreadable", logging.WARNING, task=ticket.key, reason=reason)
        return len(found)

    def _adopt_orphans(self) -> None:
        """Take on this tracker's tickets whose source has been renamed or removed."""
        for entry in self._ledger.unsettled(except_sources=self._station.origins):
            with suppress(DevbotError):
                if short_hash(self._tracker.identify(entry.reference)) == entry.id:
                    self._ledger.update(entry, source=self._source.name)

    def _look_up(self, watched: Sequence[Entry]) -> dict[str, Listing]:
        if not watched:
            return {}
        references = [entry.reference for entry in watched]
        tickets = self._by_id(patiently(lambda: list(self._tracker.look_up(references))))
        for entry in watched:
            if entry.id not in tickets and entry.reason != _GONE:
                self._ledger.update(entry, reason=_GONE)
        return tickets

    def _by_id(self, tickets: Sequence[Listing]) -> dict[str, Listing]:
        return {short_hash(self._tracker.identify(each.reference)): each for each in tickets}

    def _consider(
        self, ticket_id: str, ticket: Listing, entry: Entry | None, matches: bool
    ) -> None:
        if entry is None:
            if not ticket.closed:
                self._offer(ticket_id, ticket, None, self._route(ticket, None))
            return
        is_anothers = entry.source != self._source.name and self._premises.workspace.source(
            entry.source
        )
        if is_anothers or entry.state == "running":
            return

        if ticket.closed and entry.can_be_withdrawn:
            self._withdraw(entry, "It was closed.")
        elif ticket.closed or entry.state not in UNBEGUN:
            self._consider_ended(ticket, entry, matches)
        else:
            self._consider_unbegun(ticket, entry)

    def _consider_unbegun(self, ticket: Listing, entry: Entry) -> None:
        where = self._route(ticket, entry)
        tried = self._configuration_of(entry.repo) if entry.state == "refused" else entry.tried
        is_as_it_was = (where.repo, ticket.version, tried) == (
            entry.repo,
            entry.version,
            entry.tried,
        )
        if entry.state in ("unrouted", "blocked") or not is_as_it_was:
            self._offer(entry.id, ticket, entry, where, tried)
        elif same_priority(entry.rank, rank(ticket)):
            self._last_rank = max(self._last_rank, entry.rank)

    def _consider_ended(self, ticket: Listing, entry: Entry, matches: bool) -> None:
        if ticket.version != entry.version:
            if change := news(self._station, self._source_tracker, ticket, entry, matches=matches):
                self._offer(entry.id, ticket, entry, self._route(ticket, entry), change)
                return
            unwatched = {"watched_until": None} if ticket.closed else {}
            if not self._ledger.update(entry, version=ticket.version, **unwatched):
                return
        if matches and not ticket.closed and entry.state in ("incomplete", "failed", "waiting"):
            # It may have ended so because it was sent to the wrong repository.
            where = self._route(ticket, entry)
            if where.repo not in (None, entry.repo):
                self._offer(entry.id, ticket, entry, where)

    def _route(self, ticket: Listing, entry: Entry | None) -> Route:
        """Go by the rules, unless the ticket has work in a repository already."""
        workspace = self._premises.workspace
        where = route(workspace, self._source, ticket)
        if entry and entry.run_id and where.repo != entry.repo:
            run = self._station.store.history(entry.run_id)
            if entry.pr_open or (can_go_on(run) and run.has_edited):
                with suppress(ConfigError):
                    return Route(workspace.repo(entry.repo).name)
        return where

    def _offer(
        self,
        ticket_id: str,
        ticket: Listing,
        entry: Entry | None,
        where: Route,
        tried: str | None = None,
    ) -> None:
        """Make a ticket ready, or record why it is not."""
        state, reason = ("ready", None) if where.repo else ("unrouted", where.reason)
        if where.repo and (blockers := patiently(partial(self._tracker.blockers, ticket))):
            state, reason = "blocked", f"It is blocked by {listed(blockers)}."
        if entry and state != "ready" and (entry.state, entry.reason) == (state, reason):
            return

        # Ranks are coarse, so one is put behind that of an older ticket that would share it.
        self._last_rank = max(rank(ticket), self._last_rank + 1)
        facts = described(ticket, self._source.name, where.repo) | {
            "rank": self._last_rank,
            "state": state,
            "reason": reason,
            "tried": tried,
            "due_at": self._now if state == "ready" else None,
        }
        if entry and where.repo != entry.repo:
            facts["run_id"] = None
        elif entry and entry.state in ("ready", "held", "queued"):
            facts["retries"] = entry.retries

        if self._ledger.put(ticket_id, entry, facts):
            level = logging.WARNING if state == "unrouted" else logging.INFO
            about = {"source": self._source.name, "repo": where.repo, "reason": reason}
            log(f"ticket.{state}", level, task=ticket.key, **about)

    def _withdraw(self, entry: Entry, reason: str) -> None:
        if self._ledger.forget(entry):
            log("ticket.withdrawn", task=entry.key, reason=reason)

    def _configuration(self, name: str | None) -> str:
        """Stand for all that configures a repository's tasks, as far as it can be read."""
        workspace, digest = self._premises.workspace, sha256()
        with suppress(DevbotError, OSError):
            place = self._premises.place(name or "", self._source.name)
            own = place.env.items() - self._premises.env.items()
            digest.update(ascii([sorted(own), workspace.model_dump()]).encode())
            for file in filter(None, [place.repository_file, place.defaults_file]):
                with suppress(ConfigError, OSError):
                    digest.update(file.read_bytes())
                    alone = Configuration.read(Sources(root=place.root, repository_file=file))
                    for each in sorted(needed_files(alone, place.home.path)):
                        digest.update(each.read_bytes())
            digest.update(place.base_commit().encode())
        return digest.hexdigest()


def described(ticket: Listing, source: str, repo: str | None) -> dict[str, object]:
    """Return the fields of an entry whose ticket is to be started afresh."""
    return {
        "source": source,
        "reference": ticket.reference,
        "key": one_line(ticket.key),
        "title": one_line(ticket.title),
        "url": ticket.url,
        "repo": repo,
        "rank": rank(ticket),
        "version": ticket.version,
        "retries": 0,
    }


def _order(ticket: Listing) -> tuple[int, datetime]:
    return rank(ticket), (ticket.created or datetime.now(UTC)).astimezone(UTC)
