"""The fleet's figures for Prometheus. They come from the store, so any one host has them all."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric

from devbot.dashboard.now import now_of
from devbot.dashboard.site import Site
from devbot.store.counting import MICRO, Counts, under
from devbot.store.tallies import Tallies

_TOTALS = (
    ("devbot_agent_cost_usd", "What agents have reported as their cost.", "micro_usd", MICRO),
    ("devbot_agent_unpriced_calls", "Agent calls that reported no cost.", "unpriced_calls", 1),
    ("devbot_agent_tokens", "Input and output tokens that agents have reported.", "tokens", 1),
)
_PARTS = (
    ("devbot_runs", "Runs, by how they stand now.", "state", "state"),
    ("devbot_pull_requests", "Pull requests, as last seen.", "pull", "state"),
    ("devbot_gate_judged_runs", "Runs that a gate has judged.", "judged", "gate"),
    ("devbot_gate_caught_runs", "Runs in which a gate has failed.", "caught", "gate"),
)


@dataclass(frozen=True)
class Metrics:
    """A collector."""

    site: Site

    def collect(self) -> Iterator[Metric]:
        """Read the store."""
        unread = self.site.catch_up()
        yield GaugeMetricFamily("devbot_unread_runs", "Runs that these figures lack.", unread)
        yield from _totals(Tallies(self.site.store.database).by("repo"))
        yield from self._present()

    def _present(self) -> Iterator[Metric]:
        now = now_of(self.site)
        piles = {"needs_person": now.needing, "running": now.running, "queued": now.queued}
        work = {name: pile.size for name, pile in piles.items()}
        yield _gauge("devbot_work", "Tickets and direct runs that are not over.", "stage", work)

        alive = [host for host in now.hosts if host.alive]
        hosts = {"alive": len(alive), "silent": len(now.hosts) - len(alive)}
        yield _gauge("devbot_hosts", "Workers.", "state", hosts)
        slots = sum(host.max_concurrency for host in alive)
        yield GaugeMetricFamily("devbot_slots", "Tasks that live workers can run at once.", slots)

        failing = {each.name: int(each.error is not None) for each in now.sources}
        yield _gauge("devbot_source_failing", "Whether the last poll failed.", "source", failing)
        polled = {each.name: int(each.last.timestamp()) for each in now.sources if each.last}
        name = "devbot_source_last_poll_timestamp_seconds"
        yield _gauge(name, "When the last good poll was.", "source", polled)

        yield GaugeMetricFamily("devbot_spent_today_usd", "Reported today, in UTC.", now.spent.usd)
        if now.daily_budget_usd is not None:
            yield GaugeMetricFamily("devbot_daily_budget_usd", "The cap.", now.daily_budget_usd)


def _totals(repos: dict[str, Counts]) -> Iterator[Metric]:
    for name, meaning, key, unit in _TOTALS:
        counter = CounterMetricFamily(name, meaning, labels=["repo"])
        for repo, counts in repos.items():
            counter.add_metric([repo], counts[key] / unit)
        yield counter
    for name, meaning, prefix, label in _PARTS:
        gauge = GaugeMetricFamily(name, meaning, labels=["repo", label])
        for repo, counts in repos.items():
            for part, count in under(counts, prefix).items():
                gauge.add_metric([repo, part], count)
        yield gauge


def _gauge(name: str, meaning: str, label: str, values: dict[str, int]) -> Metric:
    gauge = GaugeMetricFamily(name, meaning, labels=[label])
    for each, value in values.items():
        gauge.add_metric([each], value)
    return gauge
