import math
from pathlib import Path

import pytest

from devbot.core import limits
from devbot.core.adapters import AdapterContext
from devbot.core.errors import OutageError, ServiceError
from devbot.trackers.jira.tracker import JiraTracker
from tests.fakes.jira import FakeJiraCloud, FakeJiraDataCenter

ICONS = "https://jira.example/images/icons/priorities"


@pytest.fixture(params=[FakeJiraCloud, FakeJiraDataCenter])
def jira(request):
    with request.param() as fake:
        yield fake


@pytest.fixture
def tracker(jira):
    return JiraTracker(AdapterContext(jira.env, home=Path(), cwd=Path()))


def test_a_poll_signs_in_searches_and_looks_up_and_no_more(jira, tracker):
    jira.add_issue("PROJ-1", components=["web"], inward=[("Blocks", "PROJ-2")])
    jira.add_issue("PROJ-2", status="In Progress", priority={"id": "2", "name": "High"})
    jira.add_issue("PROJ-3", status="Done")

    found = [*tracker.search("status = 'To Do'"), *tracker.look_up(["PROJ-2", "PROJ-3"])]

    assert [(each.components, each.closed, tracker.blockers(each)) for each in found] == [
        (("web",), False, ["PROJ-2"]),
        ((), False, []),
        ((), True, []),
    ]
    assert found[0].created < found[1].created
    assert len(jira.exchanges) == 3
    assert tracker.fetch("PROJ-3").closed
    assert jira.violations() == []


def test_finished_tickets_and_other_links_do_not_block(jira, tracker):
    jira.add_issue("PROJ-1", inward=[("Blocks", "PROJ-2"), ("Relates", "PROJ-3")])
    jira.add_issue("PROJ-2", status="Done")
    jira.add_issue("PROJ-3")

    assert tracker.blockers(next(tracker.look_up(["PROJ-1"]))) == []


@pytest.mark.parametrize(
    "scheme", ["Highest High Medium Low Lowest", "Blocker Critical Major Minor Trivial"]
)
def test_both_standard_schemes_keep_their_order(jira, tracker, scheme):
    for level, name in enumerate(scheme.split(), 1):
        jira.add_issue(f"PROJ-{level}", priority={"id": str(level), "name": name})

    assert [each.priority for each in tracker.search("project = PROJ")] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("priority", "level"),
    [
        ({"id": "10000", "name": "Critical"}, 1),
        ({"id": "10001", "name": "P1 - Soon"}, 2),
        ({"id": "10002", "name": "Nice to have", "iconUrl": f"{ICONS}/lowest_new.svg"}, 5),
        ({"id": "4", "name": "Niedrig"}, 4),
        ({"id": "10003", "name": "Gold", "iconUrl": "https://jira.example/1.png"}, 3),
        (None, 3),
    ],
)
def test_a_custom_priority_goes_by_its_name_icon_or_id(jira, tracker, priority, level):
    jira.add_issue(priority=priority)

    assert next(tracker.look_up(["PROJ-1"])).priority == level


def test_a_look_up_follows_a_move_and_passes_over_a_deletion(jira, tracker):
    keys = [jira.add_issue(f"PROJ-{number}").key for number in range(1, 150)]
    jira.add_issue("SHOP-7", former_keys=["PROJ-150"])

    found = tracker.look_up(["PROJ-404", *keys, "PROJ-150"])

    assert [each.key for each in found] == [*keys, "SHOP-7"]
    assert len(jira.exchanges) == 3


@pytest.mark.parametrize("jira", [FakeJiraCloud], indirect=True)
def test_a_ticket_that_cloud_fails_to_read_is_not_taken_for_deleted(jira, tracker):
    errors = [{"id": "10000", "errorMessage": "Try again"}]
    jira.fail("POST", "*/bulkfetch", 200, body={"issues": [], "issueErrors": errors})

    with pytest.raises(OutageError, match="could not read every ticket"):
        tracker.look_up(["PROJ-1"])


def test_pages_that_never_end_are_given_up_on(jira, tracker, monkeypatch):
    monkeypatch.setattr(limits, "PAGES", 3)
    jira.add_issue("PROJ-1")
    jira.fail("GET", "*/search*", 200, times=math.inf, body={"issues": [], "nextPageToken": "a"})
    endless = {"comments": [{"id": "1"}], "total": 10**9}
    jira.fail("GET", "*/comment", 200, times=math.inf, body=endless)

    with pytest.raises(ServiceError, match="more than 3 pages"):
        tracker.search("project = PROJ")
    with pytest.raises(ServiceError, match="more than 3 pages"):
        tracker.fetch("PROJ-1")
