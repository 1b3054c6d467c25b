"""These run against PostgreSQL too, in tests/real/test_dashboard_postgres.py."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from devbot.dashboard.insights import PERIODS, insights_of
from devbot.store import schema, searching
from devbot.store.searching import Search, find
from devbot.store.store import Store
from devbot.store.summaries import Summaries
from devbot.store.tallies import Tallies
from tests.dashboard.scene import Journal

HOUR, DAY = 3600, 86400


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "devbot.db") as store:
        yield store


def found(store, limit=50, before=None, **search):
    assert Summaries(store.database).catch_up(1000)
    return find(store.database, Search(**search), limit, before)


def keys(store, **search):
    return [run.task for run in found(store, **search).runs]


def insights(store, period="30d", **scope):
    assert Summaries(store.database).catch_up(1000)
    return insights_of(Tallies(store.database, **scope), period, datetime.now(UTC).date())


def model(store):
    tables = (schema.summaries, schema.terms)
    rows = [sorted(map(tuple, store.database.rows(table.select()))) for table in tables]
    return rows, [insights(store, period) for period in PERIODS]


def test_search_finds_the_starts_of_words_in_any_script_and_case(store):
    first = Journal(store, "PAY-12", "Réconcile 100% of the invoices")
    Journal(store, "PAY-123", "Invite people")
    Journal(store, "WEB-1", "請求書を直す")

    assert keys(store, text="inv") == ["PAY-123", "PAY-12"]
    assert keys(store, text="INVOICE reconc") == keys(store, text="pay-12") == ["PAY-12"]
    assert keys(store, text=first.id[:7]) == ["PAY-12"]
    assert keys(store, text="請求") == ["WEB-1"]
    assert keys(store, text="voices") == keys(store, text="%") == keys(store, text="inv web") == []


def test_filters_follow_a_run_as_it_changes(store):
    run = Journal(store, "A-1", repo="App").implement("claude").gate("tests", "It broke.")
    Journal(store, "B-1", repo="app").implement("codex").gate("tests").end("failed")
    assert keys(store, state="running", repo="App", agent="claude", gate="tests") == ["A-1"]

    run.end("failed")

    assert keys(store, state="running") == []
    assert keys(store, state="failed") == ["B-1", "A-1"]
    assert keys(store, state="failed", repo="app") == ["B-1"]
    assert keys(store, gate="tests") == ["A-1"]


@pytest.mark.parametrize("search", [{}, {"text": "red green"}])
def test_paging_meets_each_match_once_though_a_page_looks_only_so_far(store, monkeypatch, search):
    monkeypatch.setattr(searching, "STRETCH", 3)
    titles = ["red green", *["red", "green"] * 4, *["red green"] * 4]
    for number, title in enumerate(titles):
        Journal(store, f"T-{number}", title)

    pages = [found(store, 2, **search)]
    while pages[-1].older:
        pages.append(found(store, 2, pages[-1].older, **search))

    wanted = [f"T-{n}" for n, title in enumerate(titles) if search.get("text", title) == title]
    assert [run.task for page in pages for run in page.runs] == wanted[::-1]
    assert any(page.is_cut_short for page in pages) == bool(search)


def test_a_pull_request_costs_all_the_runs_that_led_to_it_or_went_on_with_it(store):
    Journal(store, "A-1", ago=DAY, age=HOUR).implement(usd=1).end("incomplete")
    opener = Journal(store, "A-1", ago=DAY - HOUR).implement(usd=2, seconds=HOUR).deliver()
    Journal(store, "A-1", ago=HOUR, continues=True).implement(usd=0.5).end("unchanged")
    assert insights(store).total.merge_rate is None

    opener.pull_ends("merged", after=7 * HOUR)
    Journal(store, "B-1", repo="web").implement(usd=4).deliver().pull_ends("closed")

    total, app = insights(store).total, insights(store, repo="app").total
    assert (total.runs, total.pull_requests, total.merge_rate) == (4, 2, 0.5)
    assert (total.usd, total.usd_per_merged) == (7.5, 3.5)
    assert app.seconds_to_pull_request == pytest.approx(3 * HOUR, rel=0.05)
    assert app.seconds_to_merge == pytest.approx(10 * HOUR, rel=0.05)


def test_a_cost_that_was_not_reported_is_never_taken_for_zero(store):
    Journal(store, "A-1").implement("claude", usd=3).deliver().pull_ends("merged")
    Journal(store, "B-1").implement("codex").deliver().pull_ends("merged")

    seen = insights(store)

    assert (seen.total.usd_per_merged, seen.total.merged_at_unknown_cost) == (3, 1)
    assert (seen.agents["codex"].usd, seen.agents["codex"].usd_per_merged) == (None, None)


def test_gates_count_the_runs_that_they_caught_and_those_then_repaired(store):
    Journal(store, "A-1").gate("guard", "A key.", "secret").gate("guard", "Again.").gate("guard")
    Journal(store, "B-1").gate("guard", "A key.", "Secret").end("incomplete")
    Journal(store, "C-1").gate("guard")

    (guard,) = insights(store).gates

    assert (guard.judged, guard.caught, guard.mended, guard.kinds) == (3, 2, 1, {"secret": 2})


def test_every_period_holds_exactly_its_days_whatever_day_it_ends_on(store):
    now, ages = datetime.now(UTC), [0, 3, 6, 7, 13, 22, 29, 30, 60, 88, 91, 200, 360, 370]
    for age in ages:
        Journal(store, f"T-{age}", ago=age * DAY)
    days = [run.started.date() for run in found(store).runs]

    for ahead in range(28):
        for period in PERIODS if ahead % 9 == 0 else ["30d"]:
            today = (now + timedelta(days=ahead)).date()
            seen = insights_of(Tallies(store.database), period, today)
            expected = sum(day >= min(seen.series) for day in days)
            assert seen.total.runs == sum(each.runs for each in seen.series.values()) == expected


def test_readers_that_catch_up_at_once_and_often_make_what_a_rebuild_makes(store):
    summaries, runs = Summaries(store.database), [Journal(store, f"T-{n % 3}") for n in range(5)]
    stages = [
        lambda run: run.implement("claude", usd=0.1).gate("tests", "Broken."),
        lambda run: run.implement("codex").gate("tests").deliver(runs.index(run)),
        lambda run: run.pull_ends("closed"),
        lambda run: run.pull_ends("merged"),
    ]
    with ThreadPoolExecutor(3) as readers:
        reads = []
        for stage in stages:
            for run in runs:
                reads += [readers.submit(summaries.catch_up, 2) for _ in range(2)]
                stage(run)
    assert all(read.exception() is None for read in reads)
    assert insights(store).total.merged == 5
    piecemeal = model(store)

    summaries.forget()
    assert summaries.backlog() == 5
    assert summaries.catch_up(1000)

    assert model(store) == piecemeal


def test_a_damaged_journal_hides_no_other(store):
    damaged, _ = Journal(store, "A-1"), Journal(store, "B-1").end("failed")
    its_events = schema.events.update().where(schema.events.c.run_id == damaged.id)
    store.database.change(its_events.values(body="{"))

    assert [run.state for run in found(store).runs] == ["failed", "unreadable"]
