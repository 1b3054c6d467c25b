"""The insights' charts, as shapes in percent, so that they fit any width with no script."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

from devbot.core.text import counted
from devbot.dashboard.insights import Figures, Insights
from devbot.dashboard.wording import money, percent, roughly

_ROUND_TIMES = (
    *(10, 30, 60),
    *(60 * minutes for minutes in (2, 4, 10, 20, 30, 60)),
    *(3600 * hours for hours in (2, 4, 8, 12, 16, 24, 48)),
)
_OUTCOMES = {
    "good": ("delivered", "unchanged"),
    "warn": ("waiting", "incomplete"),
    "bad": ("failed",),
}


@dataclass(frozen=True)
class Column:
    """One day or week."""

    left: float
    width: float
    tip: str
    parts: list[tuple[str, float, float]]
    """Each part's tone, top and height, from the ground up."""
    is_unknown: bool


@dataclass(frozen=True)
class Chart:
    """A figure for the whole period, over its course."""

    title: str
    figure: str
    caption: str
    shape: Literal["bars", "line"]
    scale: tuple[str, str]
    """The labels of the top and the middle."""
    days: tuple[str, str, str]
    columns: list[Column]
    legend: Mapping[str, str]

    @property
    def points(self) -> list[tuple[float, float]]:
        """The middle of each column's top."""
        return [(it.left + it.width / 2, it.parts[-1][1]) for it in self.columns if it.parts]


@dataclass(frozen=True)
class _Measure:
    title: str
    shape: Literal["bars", "line"]
    parts: Callable[[Figures], Mapping[str, float | None]]
    write: Callable[[float], str]
    ceiling: Callable[[float], float]
    unknown: Callable[[Figures], int] = lambda figures: 0

    def value(self, figures: Figures) -> float | None:
        known = [each for each in self.parts(figures).values() if each is not None]
        return sum(known) if known else None

    def words(self, figures: Figures) -> str:
        value = self.value(figures)
        return money(None, self.unknown(figures)) if value is None else self.write(value)


def charts_of(insights: Insights) -> list[Chart]:
    """Draw the six."""
    total = insights.total
    decided, unknown = total.merged + total.closed, total.merged_at_unknown_cost
    left_out = f"; {unknown:,} of unknown cost left out" if 0 < unknown < total.merged else ""
    unpriced = f"; {counted(total.unpriced_calls, 'call')} reported none" * bool(
        total.unpriced_calls
    )
    rate = _Measure("Merge rate", "line", lambda it: {"main": it.merge_rate}, percent, lambda _: 1)
    each = _Measure(
        "Cost per merged pull request",
        "bars",
        lambda it: {"main": it.usd_per_merged},
        money,
        _round_number,
        lambda it: it.merged_at_unknown_cost,
    )
    spend = _Measure(
        "Spend",
        "bars",
        lambda it: {"main": it.usd},
        money,
        _round_number,
        lambda it: it.unpriced_calls,
    )
    runs = _Measure("Runs", "bars", _outcomes, lambda n: f"{n:,.0f}", _even_number)
    outcomes = {"good": "Delivered", "warn": "Needed a person", "bad": "Failed", "idle": "Other"}
    return [
        _chart(
            insights,
            rate,
            f"{total.merged:,} of {decided:,} decided; {total.pull_requests - decided:,} open",
        ),
        _chart(
            insights,
            _time("Ticket to pull request", lambda it: it.seconds_to_pull_request),
            f"Median of {counted(total.pull_requests, 'pull request')}",
        ),
        _chart(
            insights,
            _time("Ticket to merge", lambda it: it.seconds_to_merge),
            f"Median of {counted(total.merged, 'merge')}",
        ),
        _chart(insights, each, f"Mean, with follow-ups{left_out}"),
        _chart(
            insights,
            spend,
            f"As agents report it{unpriced}",
            money(total.usd, total.unpriced_calls),
        ),
        _chart(insights, runs, "By outcome", legend=outcomes),
    ]


def _chart(
    insights: Insights,
    measure: _Measure,
    caption: str,
    figure: str | None = None,
    legend: Mapping[str, str] | None = None,
) -> Chart:
    days, width = list(insights.series), 100 / len(insights.series)
    top = measure.ceiling(max(measure.value(each) or 0 for each in insights.series.values()))
    columns = []
    for place, (day, figures) in enumerate(insights.series.items()):
        parts, ground = [], 100.0
        for tone, amount in measure.parts(figures).items():
            if amount is not None:
                ground -= (height := 100 * amount / top)
                parts.append((tone, ground, height))
        when = f"Week of {_day(day)}" if insights.span_days > 1 else _day(day)
        is_unknown = not parts and measure.unknown(figures) > 0
        tip = f"{when}: {measure.words(figures)}"
        columns.append(Column(place * width, width, tip, parts, is_unknown))
    has_unknown = any(each.is_unknown for each in columns)
    return Chart(
        title=measure.title,
        figure=figure or measure.words(insights.total),
        caption=caption,
        shape=measure.shape,
        scale=(measure.write(top).removesuffix(".00"), measure.write(top / 2).removesuffix(".00")),
        days=(_day(days[0]), _day(days[len(days) // 2]), _day(days[-1])),
        columns=columns,
        legend=legend or ({"unknown": "Unknown"} if has_unknown else {}),
    )


def _time(title: str, seconds: Callable[[Figures], float | None]) -> _Measure:
    return _Measure(title, "line", lambda it: {"main": seconds(it)}, roughly, _round_time)


def _outcomes(figures: Figures) -> dict[str, float | None]:
    known = {
        tone: sum(figures.outcomes.get(state, 0) for state in states)
        for tone, states in _OUTCOMES.items()
    }
    return {**known, "idle": figures.runs - sum(known.values())}


def _round_number(most: float) -> float:
    power = 10.0 ** math.floor(math.log10(most or 1))
    return next(step * power for step in (1, 2, 3, 4, 6, 8, 10) if step * power >= most)


def _even_number(most: float) -> float:
    return 2 * math.ceil(_round_number(most) / 2)


def _round_time(most: float) -> float:
    return next((each for each in _ROUND_TIMES if each >= most), 86400 * _even_number(most / 86400))


def _day(day: date) -> str:
    return f"{day.day} {day:%b}"
