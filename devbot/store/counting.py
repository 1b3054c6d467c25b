"""What one task adds to the totals. Counts are whole numbers, so taking them back is exact."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from devbot.store.summary import Summary

Counts = Counter[str]
"""By name: `runs`, `state/delivered`, `caught/tests`, `to_merge/97`, ..."""
Cell = tuple[int, str, str]
"""A day's ordinal in UTC, a repository and an agent."""

MICRO = 1_000_000

# Times are counted in buckets, since medians cannot be added up. This many keep one within 5%.
_BUCKETS_A_DOUBLING = 8


@dataclass(frozen=True)
class Fate:
    """What became of a pull request."""

    state: str
    ended_at: float | None = None


def count_task(runs: Sequence[Summary], fates: Mapping[str, Fate]) -> dict[Cell, Counts]:
    """Count runs on the day that they began, and pull requests on the day that they were opened."""
    cells: dict[Cell, Counts] = defaultdict(Counter)
    for run in runs:
        cells[day_of(run.started), run.repo, run.agent].update(_of_run(run))
    for place, work in enumerate(_by_pull_request(runs)):
        opener = next((run for run in work if run.published), None)
        if not opener or not opener.published:
            continue  # devbot has only followed it up.
        # A ticket's later pull requests answer a change to it, made long after it was written.
        asked = (None if place else work[0].ticket_created) or work[0].started
        counts = cells[day_of(opener.published), opener.repo, opener.agent]
        counts.update(["pulls", f"to_pr/{_bucket(asked, opener.published.timestamp())}"])
        counts.update(_of_fate(fates.get(str(opener.pr_url), Fate("open")), asked, work))
    return cells


def day_of(moment: datetime) -> int:
    """Return the ordinal of a moment's day in UTC."""
    return moment.astimezone(UTC).toordinal()


def under(counts: Counts, prefix: str) -> Counts:
    """Return the counts whose names start with `prefix/`, by the rest of their names."""
    start = f"{prefix}/"
    return Counter({name[len(start) :]: n for name, n in counts.items() if name.startswith(start)})


def quantile(buckets: Counts, share: float) -> float | None:
    """Return the seconds within which this share of the times fall, if there are any."""
    left = buckets.total() * share
    for bucket in sorted(buckets, key=int):
        if (left := left - buckets[bucket]) <= 0:
            return math.exp2(int(bucket) / _BUCKETS_A_DOUBLING)
    return None


def _of_run(run: Summary) -> Counts:
    counts = Counter(["runs", f"state/{run.state}"])
    counts["micro_usd"] = _micro_usd(run)
    counts["priced_calls"], counts["unpriced_calls"] = run.priced_calls, run.unpriced_calls
    counts["tokens"] = run.usage.tokens or 0
    for each in run.gates:
        counts[f"judged/{each.gate}"] = 1
        counts[f"caught/{each.gate}"] = int(each.has_caught)
        counts[f"mended/{each.gate}"] = int(each.is_mended)
        counts.update(f"kind/{each.gate}/{kind}" for kind in each.kinds)
    return +counts


def _of_fate(fate: Fate, asked: datetime, work: Sequence[Summary]) -> Counts:
    counts = Counter([f"pull/{fate.state}"])
    if fate.state == "merged":
        if fate.ended_at is not None:
            counts[f"to_merge/{_bucket(asked, fate.ended_at)}"] = 1
        if not any(run.unpriced_calls for run in work):
            counts["merged_priced"] = 1
            counts["merged_micro_usd"] = sum(map(_micro_usd, work))
    return counts


def _by_pull_request(runs: Sequence[Summary]) -> Iterator[list[Summary]]:
    """Give each pull request the runs that led up to it, and those that went on with it."""
    groups: dict[str, list[Summary]] = {}
    leading: list[Summary] = []
    for run in runs:
        if url := run.pr_url or (next(reversed(groups), None) if run.is_continuation else None):
            groups.setdefault(url, []).extend([*leading, run])
            leading = []
        elif run.state in ("unchanged", "delivered"):
            leading = []  # That was a piece of work of its own, such as a schedule's last.
        else:
            leading.append(run)
    yield from groups.values()


def _micro_usd(run: Summary) -> int:
    return round((run.usage.cost_usd or 0) * MICRO)


def _bucket(since: datetime, until: float) -> int:
    return round(math.log2(max(until - since.timestamp(), 1)) * _BUCKETS_A_DOUBLING)
