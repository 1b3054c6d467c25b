"""What came of a period's work, from the tallies."""

from collections import Counter
from datetime import date
from typing import Literal, Self

from devbot.core.value import Value
from devbot.store.counting import MICRO, Counts, quantile, under
from devbot.store.tallies import DAY, WEEK, Tallies, start_of

Period = Literal["7d", "30d", "13w", "52w"]
PERIODS: dict[Period, tuple[int, int]] = {
    "7d": (7, DAY),
    "30d": (30, DAY),
    "13w": (13, WEEK),
    "52w": (52, WEEK),
}
"""How many of which span."""

_KINDS = 3


class Figures(Value):
    """Runs count on the day that they began, and pull requests on the day that they were opened."""

    runs: int
    outcomes: dict[str, int]
    pull_requests: int
    merged: int
    closed: int
    merge_rate: float | None
    """Of the pull requests that have been merged or closed."""
    seconds_to_pull_request: float | None
    """The median, within 5%."""
    seconds_to_merge: float | None
    usd_per_merged: float | None
    """The mean, over the merged pull requests for which every agent call reported its cost."""
    merged_at_unknown_cost: int
    usd: float | None
    """What the runs' agents reported. None if no call reported a cost."""
    unpriced_calls: int

    @classmethod
    def of(cls, counts: Counts) -> Self:
        """Work them out."""
        merged, closed, priced = (
            counts[name] for name in ("pull/merged", "pull/closed", "merged_priced")
        )
        return cls(
            runs=counts["runs"],
            outcomes=under(counts, "state"),
            pull_requests=counts["pulls"],
            merged=merged,
            closed=closed,
            merge_rate=merged / (merged + closed) if merged + closed else None,
            seconds_to_pull_request=quantile(under(counts, "to_pr"), 0.5),
            seconds_to_merge=quantile(under(counts, "to_merge"), 0.5),
            usd_per_merged=counts["merged_micro_usd"] / MICRO / priced if priced else None,
            merged_at_unknown_cost=merged - priced,
            usd=counts["micro_usd"] / MICRO if counts["priced_calls"] else None,
            unpriced_calls=counts["unpriced_calls"],
        )


class GateFigures(Value):
    """What one gate did, in runs."""

    gate: str
    judged: int
    caught: int
    """It failed at least once."""
    mended: int
    """It then passed."""
    kinds: dict[str, int]
    """The commonest categories of its findings."""


class Insights(Value):
    """A period, whole and in parts."""

    period: Period
    span_days: int
    total: Figures
    series: dict[date, Figures]
    """By the first day of each span, in UTC."""
    repos: dict[str, Figures]
    agents: dict[str, Figures]
    gates: list[GateFigures]


def insights_of(tallies: Tallies, period: Period, today: date) -> Insights:
    """Sum up the period that ends today."""
    count, span = PERIODS[period]
    last = start_of(span, today.toordinal())
    starts = range(last - (count - 1) * span, last + 1, span)
    series, repos = tallies.series(span, starts[0]), tallies.by("repo", starts[0])
    agents = tallies.by("agent", starts[0])
    total = sum(agents.values(), Counter[str]())
    return Insights(
        period=period,
        span_days=span,
        total=Figures.of(total),
        series={date.fromordinal(day): Figures.of(series.get(day, Counter())) for day in starts},
        repos=_busiest_first(repos),
        agents=_busiest_first(agents),
        gates=sorted(_gates(total), key=lambda each: (-each.caught, each.gate)),
    )


def _busiest_first(groups: dict[str, Counts]) -> dict[str, Figures]:
    names = sorted(groups, key=lambda name: -groups[name]["runs"])
    return {name: Figures.of(groups[name]) for name in names}


def _gates(counts: Counts) -> list[GateFigures]:
    return [
        GateFigures(
            gate=gate,
            judged=judged,
            caught=counts[f"caught/{gate}"],
            mended=counts[f"mended/{gate}"],
            kinds=dict(under(counts, f"kind/{gate}").most_common(_KINDS)),
        )
        for gate, judged in under(counts, "judged").items()
    ]
