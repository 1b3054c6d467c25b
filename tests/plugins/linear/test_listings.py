import pytest

from devbot.api import ConfigError
from tests.fakes.linear import points
from tests.fakes.linear_issues import ME


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ("", "ENG-1 ENG-2 OPS-1"),
        ("team:eng label:DEVBOT", "ENG-1 ENG-2"),
        ('label:devbot label:"a, b"', "ENG-2"),
        ("label:devbot,bug -label:bug", "ENG-1 ENG-2"),
        ("label:unknown", ""),
        ('state:"To Do"', "ENG-1 OPS-1"),
        ("Status:inprogress,done", "ENG-2 ENG-3"),
        ("is:closed", "ENG-3"),
        ("is:all team:ENG", "ENG-1 ENG-2 ENG-3"),
        ("project:menu priority:urgent cycle:current", "ENG-1"),
        ("priority:none", "ENG-2 OPS-1"),
        ("assignee:me", "ENG-1"),
        ("assignee:none creator:ann@example.com", "OPS-1"),
        ("assignee:ann", "ENG-2"),
        ('"GREEN tea" add', "ENG-2"),
        (' {"number": {"in": [3]}}', "ENG-3"),
    ],
)
def test_a_query_finds_what_it_says_oldest_first(linear, tracker, query, keys):
    planned = {"project": "Menu", "priority": 1, "in_cycle": True, "assignee": ME.user}
    linear.add_issue("ENG-1", labels=["devbot"], **planned)
    begun = {"state": "In Progress", "assignee": "Ann"}
    linear.add_issue("ENG-2", "Add green tea", labels=["devbot", "a, b"], **begun)
    linear.add_issue("ENG-3", labels=["devbot"], state="Done")
    linear.add_issue("ENG-4", labels=["devbot"], archived=True)
    linear.add_issue("OPS-1", labels=["bug"])

    assert [listing.key for listing in tracker.search(query)] == keys.split()


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("lable:devbot", "cannot hold 'lable:devbot'"),
        ("label: devbot", "cannot hold 'label:'"),
        ('label:"open end', "cannot hold"),
        ("label:a,", "cannot hold"),
        ("is:mine", "cannot hold 'is:mine'"),
        ("-state:Done", "cannot hold"),
        ("state:Tod", "Did you mean 'Todo'"),
        ("priority:hihg", "Did you mean 'high'"),
        ("{labels: 1}", "is not JSON"),
    ],
)
def test_a_mistyped_query_is_refused_and_not_widened(tracker, query, said):
    with pytest.raises(ConfigError, match=said):
        tracker.search(query)


def test_a_listing_has_what_routing_and_ordering_need(linear, tracker):
    for priority in range(5):
        linear.add_issue(f"ENG-{priority + 1}", priority=priority, project="Menu")

    found = [*tracker.search("")]

    assert [listing.priority for listing in found] == [3, 1, 2, 3, 4]
    assert (found[0].project, found[0].components) == ("ENG", ("Menu",))


def test_each_change_is_a_new_version(tracker, issue):
    changes = [
        lambda: None,
        lambda: issue.comment("One"),
        lambda: issue.comment("Two"),
        lambda: issue.comments[0].edit("Three"),
        lambda: issue.describe("Cold."),
    ]

    versions = {(change(), next(tracker.look_up(["ENG-1"])).version)[1] for change in changes}

    assert len(versions) == len(changes)


def test_an_archived_issue_is_closed_and_a_deleted_one_is_gone(linear, tracker):
    linear.add_issue("ENG-1", archived=True)
    linear.add_issue("ENG-2", trashed=True)
    linear.add_issue("OPS-1")
    linear.add_issue("OPS-2", state="Duplicate")

    found = tracker.look_up(["ENG-1", "ENG-2", "OPS-2"])

    assert [(each.key, each.closed) for each in found] == [("ENG-1", True), ("OPS-2", True)]


@pytest.mark.parametrize(("related", "requests"), [(0, 1), (5, 2)])
def test_only_open_issues_that_block_are_blockers(linear, tracker, issue, related, requests):
    others = [{}, {"state": "Done"}, {"state": "Canceled"}, {"trashed": True}]
    for number, fields in enumerate(others, 1):
        issue.relations.append(("blocks", linear.add_issue(f"OPS-{number}", **fields)))
    issue.relations += [("related", linear.add_issue("OPS-9"))] * related

    (listing,) = tracker.search("team:ENG")

    assert (tracker.blockers(listing), len(linear.requests())) == (["OPS-1"], requests)


def test_a_page_of_a_poll_costs_what_the_docs_say(linear, tracker):
    tracker.search("")

    assert points(linear.requests()[0].json["query"]) < 2600
