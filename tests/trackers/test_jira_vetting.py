from pathlib import Path

import pytest

from devbot.core.adapters import AdapterContext
from devbot.core.errors import OutageError
from devbot.core.tracker import Vetting
from devbot.trackers.jira.tracker import JiraTracker
from tests.fakes.jira import FakeJiraCloud, FakeJiraDataCenter
from tests.fakes.jira_issues import Change

# Ann is a member. Cleo and Uma are customers, and Uma's account is an ordinary one.


@pytest.fixture(params=[FakeJiraCloud, FakeJiraDataCenter])
def jira(request):
    with request.param() as fake:
        yield fake


def tracker_of(jira):
    return JiraTracker(AdapterContext(jira.env, home=Path(), cwd=Path()))


def vet(jira):
    tracker = tracker_of(jira)
    return tracker.vet(tracker.fetch("PROJ-1"))


@pytest.mark.parametrize(
    ("history", "doubted"),
    [
        ("Ann writes", None),
        ("Cleo writes", "Cleo"),
        ("Uma writes", "Uma"),
        ("Cleo writes, Ann labels", None),
        ("Cleo writes, Uma labels", "Cleo"),
        ("Cleo writes, Ann unlabels", "Cleo"),
        ("Cleo writes, Ann description", "Cleo"),
        ("Cleo writes, Ann labels, Cleo summary", "Cleo"),
        ("Cleo writes, Ann labels, Ann description", None),
        ("Cleo writes, Ann labels, Cleo description, Ann description", "Cleo"),
        ("Ann writes, Uma description", "Uma"),
    ],
)
def test_a_request_is_doubted_by_its_history(jira, history, doubted):
    (author, _), *acts = map(str.split, history.split(", "))
    issue = jira.add_issue(reporter=author, labels=("old",), project_type="service_desk")
    for who, does in acts:
        if does.endswith("labels"):
            issue.relabel(*["devbot"] * (does == "labels"), by=who)
        else:
            issue.edit(does, "Other words", by=who)

    doubt = vet(jira).doubt

    assert doubted in doubt if doubted else doubt is None


@pytest.mark.parametrize(
    "people", [{"creator": "Ann", "reporter": "Cleo"}, {"creator": "Cleo"}, {"reporter": None}]
)
def test_the_creator_and_the_reporter_both_count(jira, people):
    jira.add_issue(**people)

    assert vet(jira).doubt


def test_comments_and_files_are_weighed_through_every_page(jira):
    jira.page_limit = 1
    issue = jira.add_issue(description="Hot.", reporter="Cleo", project_type="service_desk")
    seen = issue.comment("Seen.", "Cleo")
    edited = issue.comment("Harmless.", "Cleo")
    issue.attach("seen.txt", b"1", author="Cleo")
    issue.relabel("devbot", by="Ann")
    issue.edit("summary", "Add green tea", by="Ann")
    edited.edit("Less so.", by="Cleo")
    late, file = issue.comment("More.", "Uma"), issue.attach("late.txt", b"2", author="Cleo")
    issue.comment("Go on.", "Ann")

    assert vet(jira) == Vetting(
        untrusted_comments={edited.id, late.id},
        untrusted_attachments={file.id},
        vouched_comments={seen.id},
    )
    assert len(jira.requests("GET", "*/user")) == (2 if jira.version == "3" else 3)
    assert jira.violations() == []


def test_cloud_asks_about_people_only_where_customers_can_write():
    with FakeJiraCloud() as jira:
        issue = jira.add_issue()
        assert vet(jira) == Vetting()
        assert not jira.requests("GET", "*/user")

        issue.reporter = "Uma"
        issue.changes.append(Change("Ann", "project", "Help desk", "Product"))
        issue.relabel("devbot", by="Automation for Jira")
        assert "Uma" in vet(jira).doubt


@pytest.mark.parametrize("path", ["*/user", "*/issue/PROJ-1"])
def test_a_refusal_is_a_doubt_and_an_outage_is_raised(jira, path):
    jira.add_issue(project_type="service_desk")
    tracker = tracker_of(jira)
    task = tracker.fetch("PROJ-1")

    jira.fail("GET", path, 403)
    assert "(403)" in tracker.vet(task).doubt

    jira.fail("GET", path, 503)
    with pytest.raises(OutageError):
        tracker.vet(task)
