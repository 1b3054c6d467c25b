"""Delivering from the command line: progress on stderr, outcomes on stdout, and the exit code."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from devbot.cli.outcomes import show_outcome, show_preview
from devbot.cli.places import Places
from devbot.cli.progress import Progress
from devbot.cli.terminal import Terminal
from devbot.core.errors import ConfigError, DevbotError
from devbot.core.options import RunOptions
from devbot.core.outcome import Outcome
from devbot.delivery.batch import deliver_all, stop_on_signals
from devbot.delivery.case import TaskName
from devbot.delivery.deliver import deliver, refused
from devbot.delivery.order import Order
from devbot.delivery.preview import preview
from devbot.delivery.workplace import Workplace
from devbot.services.retry import patiently
from devbot.store.store import Store


class Delivering:
    """One command's deliveries."""

    def __init__(self, *, as_json: bool, verbose: bool = False, quiet: bool = False) -> None:
        self._as_json, self._verbose, self._quiet = as_json, verbose, quiet
        self.outcomes: list[Outcome] = []

    def tasks(
        self,
        references: Sequence[str],
        options: RunOptions,
        places: Places,
        *,
        query: str | None = None,
        jobs: int = 1,
        dry_run: bool = False,
    ) -> int:
        """Deliver or preview the tasks that are named or that match a query."""
        with _stdout_reserved() as terminal:
            try:
                placed = [_placed(each, places) for each in references]
                placed += _search(query, places(None)) if query is not None else []
            except DevbotError as error:
                if self._as_json:
                    for reference in references:
                        terminal.json(refused(reference, error))
                raise

            if query is not None and len(placed) == len(references):
                terminal.note("No ticket matches the query.")
            orders = [(Order(each, options), place) for each, place in _distinct(placed)]
            if dry_run:
                return self._preview(orders, terminal)
            return self._deliver(orders, terminal, jobs)

    def order(self, order: Order, place: Workplace) -> int:
        """Deliver one order."""
        with _stdout_reserved() as terminal:
            return self._deliver([(order, place)], terminal, jobs=1)

    def _deliver(self, orders: list[tuple[Order, Workplace]], terminal: Terminal, jobs: int) -> int:
        is_batch = len(orders) > 1
        progress = Progress(terminal, is_batch=is_batch, verbose=self._verbose, quiet=self._quiet)
        watchers = [progress.watch(order.reference) for order, _ in orders]
        outcomes: dict[int, Outcome] = {}
        with progress:
            if is_batch:
                ended = deliver_all(orders, watchers, jobs=jobs, tick=progress.refresh)
                for position, outcomes[position] in ended:
                    watchers[position].ended(outcomes[position])
            elif orders:
                stop_on_signals()
                outcomes[0] = deliver(*orders[0], watchers[0])

        self.outcomes = [outcomes[position] for position in range(len(orders))]
        for outcome, (_, place) in zip(self.outcomes, orders, strict=True):
            self._show(outcome, place, terminal, is_batch)
            if place.assignment and outcome.run_id:
                _tell_fleet(place, outcome.run_id)
        return next((each.exit_code for each in self.outcomes if each.exit_code), 0)

    def _preview(self, orders: list[tuple[Order, Workplace]], terminal: Terminal) -> int:
        codes = []
        for order, place in orders:
            try:
                plan = preview(order, place)
            except DevbotError as error:
                outcome = refused(order.reference, error, place.secrets)
                self._show(outcome, place, terminal, len(orders) > 1)
                codes.append(outcome.exit_code)
            else:
                terminal.json(plan) if self._as_json else show_preview(plan, terminal)
        return codes[0] if codes else 0

    def _show(self, outcome: Outcome, place: Workplace, terminal: Terminal, is_batch: bool) -> None:
        is_error = not outcome.run_id and outcome.status != "unchanged"
        if is_error and outcome.reason:
            terminal.error(f"{outcome.task}: {outcome.reason}" if is_batch else outcome.reason)
        if self._as_json:
            terminal.json(outcome)
        elif not is_error or not outcome.reason:
            show_outcome(outcome, place.home, terminal)


def _placed(reference: str, places: Places) -> tuple[str, Workplace]:
    place = places(reference)
    # A workspace's paths start at its file, and this one was typed here.
    is_a_file = place.assignment and Path(reference).is_file()
    return str(Path(reference).absolute()) if is_a_file else reference, place


def _search(query: str, place: Workplace) -> list[tuple[str, Workplace]]:
    if not query.strip():
        raise ConfigError("--query is empty.", "Give JQL, a GitHub search, or status=todo.")
    spec = place.tracker_for(None)
    tracker = place.tracker(spec, statuses=place.configuration().settings.status_names)
    found = patiently(lambda: list(tracker.search(query)))
    place = place.with_tracker(spec.name)
    return [(each.reference, place) for each in found]


def _distinct(placed: list[tuple[str, Workplace]]) -> list[tuple[str, Workplace]]:
    """Keep the first spelling of each task."""
    if len(placed) < 2:
        return placed
    first: dict[str, tuple[str, Workplace]] = {}
    for reference, place in placed:
        try:
            first.setdefault(TaskName.of(reference, place).task_id, (reference, place))
        except DevbotError:
            first.setdefault(reference, (reference, place))  # Its delivery will say what is wrong.
    return list(first.values())


def _tell_fleet(place: Workplace, run_id: str) -> None:
    from devbot.fleet.direct import record

    with Store(place.home.database) as store:
        record(store, store.history(run_id))


@contextmanager
def _stdout_reserved() -> Iterator[Terminal]:
    """Send what plugins and their children print to stderr, and keep stdout for outcomes."""
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace") as stdout:
        os.dup2(2, 1)
        try:
            yield Terminal(stdout)
        finally:
            sys.stdout.flush()
            os.dup2(stdout.fileno(), 1)
