import json
import re

from filelock import FileLock
from prometheus_client.parser import text_string_to_metric_families

from devbot.core import events
from devbot.core.options import RunOptions
from devbot.dashboard.diffs import Diff
from devbot.dashboard.transcripts import Transcript
from devbot.store.hosts import Host, Hosts
from devbot.store.ledger import Entry, Ledger
from devbot.store.shifts import Shifts
from tests.dashboard.scene import Journal

FAR = 4e9


def ticket(page, key, state, **more):
    names = dict.fromkeys(["id", "reference", "key", "title"], key)
    Ledger(page.store.database).add(Entry(**names, source="jira", state=state, **more))


def test_empty_pages_say_how_to_begin(page):
    for path in ("/", "/runs", "/insights"):
        assert "devbot demo --fleet" in page.words(path)


def test_now_puts_what_needs_a_person_first_with_its_reason(page):
    ticket(page, "FAIL-1", "failed", reason="The remote refused.", watched_until=FAR)
    ticket(page, "AGAIN-1", "failed", reason="An outage.", watched_until=FAR, due_at=FAR)
    ticket(page, "CLOSED-1", "incomplete")
    ticket(page, "LOST-1", "unrouted", reason="No rule matches.")
    ticket(page, "NEXT-1", "queued")
    Journal(page.store, "MINE-1").end("waiting", "Which colour?")
    Journal(page.store, "DEAD-1")
    Journal(page.store, "OLD-1", ago=15 * 86400).end("failed")
    Journal(page.store, "DONE-1").end("failed")
    Journal(page.store, "DONE-1").deliver()
    live = Journal(page.store, "LIVE-1", ago=0).add(events.StepStarted(step="implement"))
    live.call_begins().call_ends(status="limited").call_begins(agent="b").call_ends(usd=1.25)
    Shifts(page.store.database).claim("source:jira", None, setting="", due_at=1, error="401")

    with FileLock(page.site.home.lock("LIVE-1")):
        now, words = page.json("/api/now"), page.words("/")

    piles = {it: [w["task"] for w in now[it]["first"]] for it in ("needing", "running", "queued")}
    assert piles["needing"][0] == "MINE-1"
    assert set(piles["needing"]) == {"MINE-1", "FAIL-1", "LOST-1", "DEAD-1"}
    assert (piles["running"], piles["queued"]) == (["LIVE-1"], ["NEXT-1", "AGAIN-1"])
    assert re.search("4 tickets need you.*No worker is up.*Which colour.*The remote refused", words)
    assert re.search(r"\$1\.25.*jira failing 401.*Agent limits codex met", words)


def test_a_queued_ticket_can_be_cancelled_once(page):
    ticket(page, "NEXT-1", "queued")
    Hosts(page.store.database).join(Host(id="1", home="h", name="ada", max_concurrency=3), 600)
    assert "ada up, 3 at once" in page.words("/")

    assert "The queue is empty" in page.submit("/tickets/NEXT-1/cancel").text
    assert page.submit("/tickets/NEXT-1/cancel").status_code == 409


def test_filters_stay_in_the_links_between_pages(page):
    for number in range(3):
        Journal(page.store, f"T-{number}", "Fix it", "a&b").end("failed")

    first = page.get("/runs?q=fix&repo=a%26b&limit=2").text
    older = re.search(r'rel="next" href="([^"]+)"', first)[1].replace("&amp;", "&")

    assert re.findall(r"T-\d", first) == ["T-2", "T-1"]
    assert re.findall(r"T-\d", page.words(older)) == ["T-0"]
    assert "q=fix&repo=a%26b" in older


def test_the_timeline_has_loopbacks_costs_and_no_time_for_waiting(page):
    run = Journal(page.store, ago=9000).implement(usd=0.5).gate("tests", "test_a fails")
    run.implement(seconds=30).gate("tests").end("waiting", "Why?")
    run.add(events.Answered(questions="Why?", text="Because."), after=7200)
    run.add(events.RunResumed(options=RunOptions())).add(events.StepStarted(step="finalize"))
    run.attempt(after=600).implement(usd=1).end("incomplete")

    first, second = page.json(f"/api/runs/{run.id}")["attempts"]

    steps = [row for row in first["rows"] if row["kind"] == "step"]
    assert [(s["name"], s["result"], s["is_in_loop"], s["start"], s["end"]) for s in steps] == [
        ("implement", "continue", False, 0, 60),
        ("tests", "fail", False, 60, 61),
        ("implement", "continue", True, 61, 91),
        ("tests", "continue", True, 91, 92),
        ("finalize", "cut short", False, 92, 92),
    ]
    assert (first["seconds"], second["seconds"]) == (92, 60)
    words = page.words(f"/runs/{run.id}")
    assert re.search(r"1m \$0\.50 tests 1s Back to implement test_a fails.*30s unknown", words)
    assert "Waiting, and idle for 2h Answered: Because." in words
    assert "Cost ≥ $1.50" in words


def test_calls_that_overlap_get_lanes_of_their_own(page):
    run = Journal(page.store).add(events.StepStarted(step="panel"))
    run.call_begins("panel", branch="security").call_begins("panel", branch="style", after=5)
    run.call_ends("panel", branch="style", usd=1, after=5, printed="Tidy.")
    run.call_ends("panel", branch="security", usd=2, after=10, printed="Safe.").step_ends("panel")

    (panel,) = page.json(f"/api/runs/{run.id}")["attempts"][0]["rows"]

    lanes = [(call["branch"], call["start"], call["end"]) for call in panel["calls"]]
    assert lanes == [("security", 0, 20), ("style", 5, 10)]
    assert "panel 20s $3.00 security 20s $2.00 style 5s $1.00" in page.words(f"/runs/{run.id}")
    assert page.get(f"/api/runs/{run.id}/transcripts/1").text == "Safe."


def test_a_live_transcript_is_this_hosts_file_and_another_hosts_is_said_to_lag(page):
    run = Journal(page.store).add(events.StepStarted(step="implement")).call_begins()

    with FileLock(page.site.home.lock(run.key)):
        assert "running on another host, so this page lags" in page.words(f"/runs/{run.id}")
        page.site.home.output_dir(run.id).mkdir(parents=True)
        (page.site.home.output_dir(run.id) / "a.log").write_bytes(b"old\n" * 30_000 + b"new \xff")
        assert re.search(
            "Earlier output is left out.*old new \ufffd", page.words(f"/runs/{run.id}")
        )


def test_the_events_of_known_agents_are_read_and_other_lines_kept():
    tool = {"type": "tool_use", "name": "Bash", "input": {"command": "make"}}
    command = {"type": "command_execution", "command": "ls", "aggregated_output": "a.py"}
    printed = [
        {"type": "system", "subtype": "init"},
        {"type": "assistant", "message": {"content": [{"type": "text", "text": "Hi"}, tool]}},
        {"type": "user", "message": {"content": [{"type": "tool_result", "content": "ok"}]}},
        {"type": "item.started", "item": command},
        {"type": "item.completed", "item": command},
        {"type": "tool_use", "part": {"tool": "edit", "state": {"input": {"filePath": "b.py"}}}},
        {"type": "tool_use", "tool_name": "read_file", "parameters": {"file_path": "c.py"}},
        *({"type": "text", "text": piece} for piece in ("All ", "done")),
        {"approved": True},
    ]

    lines = Transcript("\n".join([*map(json.dumps, printed), "\x1b[31m{oops"])).lines

    assert [(line.kind, line.text) for line in lines] == [
        *[("said", "Hi"), ("did", "make"), ("result", "ok"), ("did", "ls"), ("result", "a.py")],
        *[("did", "b.py"), ("did", "c.py"), ("said", "All done")],
        ("printed", '{"approved": true}\n{oops'),
    ]


def test_a_diff_hides_nothing_and_no_line_passes_for_a_header():
    text = (
        "diff --git a/a b.py b/a b.py\n--- a/a b.py\t\n+++ b/a b.py\t\n@@ -7,2 +7,2 @@\n"
        "--- a comment\n+diff --git a/x b/x\r\n if \u202eadmin\n\\ No newline at end of file\n"
        "diff --git a/old b/new\nsimilarity index 100%\nrename from old\nrename to new\n"
    )

    edited, renamed = Diff(text).files()

    assert (edited.path, edited.added, edited.removed) == ("a b.py", 1, 1)
    assert [(line.text, line.old, line.new) for line in edited.lines[1:]] == [
        ("-- a comment", 7, None),
        ("diff --git a/x b/x", None, 7),
        ("if <U+202E>admin", 8, 8),
    ]
    assert (renamed.path, renamed.notes) == ("new", ["renamed from old"])


def test_artifacts_belong_to_their_attempts(page):
    run = Journal(page.store).artifact("notes", "text/markdown", b"# First").end("incomplete")
    run.attempt().artifact("notes", "text/plain", b"Second")

    assert "<h3>First</h3>" in page.get(f"/runs/{run.id}/artifacts/1").text
    assert re.search("in attempt 1.*Replaced by notes", page.words(f"/runs/{run.id}/artifacts/1"))
    assert re.search("Second.*in attempt 2", page.words(f"/runs/{run.id}/artifacts"))


def test_insights_show_unknown_cost_as_unknown(page):
    Journal(page.store).implement("codex").deliver().pull_ends("merged", after=7200)

    for period in ("7d", "52w"):
        words = page.words(f"/insights?period={period}&agent=codex")
        assert re.search("Merge rate 100%.*Cost per merged pull request unknown", words)
        assert "Spend unknown" in words
        assert "$0.00" not in words


def test_metrics_parse_and_the_api_describes_itself(page):
    Journal(page.store, repo='a"b').implement(usd=1.5).gate("tests", "No.").end("incomplete")

    families = text_string_to_metric_families(page.get("/metrics").text)

    samples = {(it.name, *it.labels.values()): it.value for f in families for it in f.samples}
    assert samples["devbot_runs", 'a"b', "incomplete"] == 1
    assert samples["devbot_agent_cost_usd_total", 'a"b'] == 1.5
    assert samples["devbot_work", "needs_person"] == 1
    assert "Story" in page.json("/api/openapi.json")["components"]["schemas"]
    assert "/api/insights" in page.words("/api")
