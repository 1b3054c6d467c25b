from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pytest

from devbot.core import limits
from devbot.core.adapters import AdapterContext
from devbot.core.errors import (
    ConfigError,
    CredentialError,
    NotFoundError,
    OutageError,
    ServiceError,
)
from devbot.testing.tracker_strain import ExtremesConformance, FaultConformance
from devbot.testing.trackers import MARKER, SampleTicket, TrackerConformance
from devbot.trackers.jira.tracker import JiraTracker
from tests.fakes.jira import FakeJiraCloud, FakeJiraDataCenter
from tests.fakes.jira_issues import BOT
from tests.fakes.server import FakeServer, Reply, route

PULL_REQUEST = "https://forge.example/o/r/pull/1"


def context(env):
    return AdapterContext(env, home=Path(), cwd=Path())


@pytest.fixture(params=["cloud", "data center"])
def jira(request):
    with FakeJiraCloud() if request.param == "cloud" else FakeJiraDataCenter("/jira") as fake:
        yield fake


@pytest.fixture
def issue(jira):
    return jira.add_issue("PROJ-1", "Add tea", "It should be hot.", labels=["devbot"])


@pytest.fixture
def tracker(jira):
    return JiraTracker(context(jira.env))


@pytest.fixture
def task(tracker, issue):
    return tracker.fetch(issue.key)


@dataclass
class Outside:
    jira: FakeJiraCloud | FakeJiraDataCenter
    page_size = 3

    def file(self, titles, description):
        self.jira.page_limit = self.page_size
        for number, title in enumerate(titles, 1):
            self.jira.add_issue(f"OPS-{number}", title, description, reporter=None)
        return "project = OPS"

    def comment(self, task, texts):
        self.jira.page_limit = self.page_size
        for text in texts:
            self.jira.issues[task.key].comment(text)

    def rate_limit(self, seconds):
        self.jira.rate_limit("*", "*", seconds)

    def lose_reply(self):
        self.jira.lose_reply("POST", "*")

    def expire_credential(self):
        self.jira.token = "another"


class TestConformance(TrackerConformance, ExtremesConformance, FaultConformance):
    @pytest.fixture
    def people(self, jira):
        return Outside(jira)

    @pytest.fixture
    def faults(self, jira):
        return Outside(jira)

    @pytest.fixture
    def ticket(self, jira, issue):
        jira.add_issue("PROJ-2", "Another")
        issue.attach("the menu.png", b"\x89PNG\r\n\x00")
        return SampleTicket(
            reference="PROJ-1",
            key="PROJ-1",
            title="Add tea",
            description="It should be hot.",
            query="labels = devbot AND status = 'To Do'",
            missing="PROJ-404",
            spellings=["proj-1", f"{jira.base_url}/browse/PROJ-1?focusedCommentId=1"],
            labels=["devbot"],
            attachment=b"\x89PNG\r\n\x00",
        )


def test_every_request_and_reply_meets_the_api_description(jira, tracker, issue):
    jira.page_limit = 1
    jira.add_issue("PROJ-2", reporter=None)
    issue.comment("Green, please.")
    issue.comment("Gone", author=None)
    issue.attach("menu.txt", b"tea")

    task, _ = (tracker.fetch(each.key) for each in tracker.search("project = PROJ"))
    list(tracker.download(task.attachments[0]))
    tracker.statuses()
    tracker.edit_comment(task, tracker.add_comment(task, "# Working"), f"- Done\n\n{MARKER}")
    tracker.move(task, "In Progress")
    tracker.link(task, PULL_REQUEST, "New")
    tracker.link(task, PULL_REQUEST, "Again")
    with pytest.raises(NotFoundError):
        tracker.fetch("PROJ-404")

    assert jira.violations() == []


def test_a_task_says_where_it_came_from(jira, tracker, task):
    assert task.url == f"{jira.base_url}/browse/PROJ-1"
    assert (task.project, task.type, task.author) == ("PROJ", "Task", "Ann")
    assert tracker.check() == f"{BOT} on {jira.base_url}"


@pytest.mark.parametrize("page_limit", [100, 30])
def test_a_null_description_a_deleted_author_and_250_comments_are_read(jira, tracker, page_limit):
    jira.page_limit = page_limit
    issue = jira.add_issue(description=None, reporter=None)
    for number in range(250):
        issue.comment(f"Comment {number}", author=[None, "Ann", BOT][number % 3])

    task = tracker.fetch(issue.key)

    assert (task.description, task.author) == ("", None)
    assert [each.body for each in task.comments] == [f"Comment {n}" for n in range(250)]
    assert [(each.author, each.own_account) for each in task.comments[:3]] == [
        ("Unknown user", False),
        ("Ann", False),
        (BOT, True),
    ]
    assert task.comments[0].created == datetime(2026, 1, 2, 2, 4, 5, 678_000, UTC)


def test_reading_stops_at_the_limit_for_a_ticket(jira, tracker, issue, monkeypatch):
    monkeypatch.setattr(limits, "TICKET_BYTES", 1000)
    for _ in range(250):
        issue.comment("Twenty characters...")

    with pytest.raises(ConfigError, match="PROJ-1 is over the limit"):
        tracker.fetch("PROJ-1")
    assert len(jira.requests("GET", "*/comment")) == 1


def test_a_search_misses_nothing_while_its_results_are_worked_on(jira, tracker):
    keys = [jira.add_issue(f"PROJ-{number}").key for number in range(1, 251)]

    found = []
    for listing in tracker.search("status = 'To Do'"):
        jira.issues[listing.key].move("In Progress")
        found.append(listing.key)

    assert found == keys


def test_a_bad_query_gets_jiras_own_explanation(tracker):
    with pytest.raises(ServiceError, match="Error in the JQL Query"):
        tracker.search("status is odd")


def test_a_transition_is_matched_by_its_destination(jira, tracker, task, issue):
    jira.workflow["To Do"] = {"In Progress": "Done", "Start work": "In Progress"}

    tracker.move(task, "in-progress")

    assert issue.moves == ["In Progress"]


def test_a_status_out_of_reach_lists_those_within_it(tracker, task, issue):
    with pytest.raises(ServiceError, match=r"'In Review'\. Within reach: In Progress, Done"):
        tracker.move(task, "In Review")
    assert issue.moves == []


@pytest.mark.parametrize("drop", [False, True])
def test_a_comment_whose_reply_is_lost_is_sent_once_and_can_be_found(jira, tracker, task, drop):
    jira.lose_reply("POST", "*/comment", drop=drop)

    with pytest.raises(OutageError):
        tracker.add_comment(task, f"Done\n\n{MARKER}")

    assert [each.body for each in tracker.comments(task)] == [f"Done\n\n{MARKER}"]


def test_a_move_and_a_link_are_safe_to_repeat_after_a_lost_reply(jira, tracker, task, issue):
    writes = [
        lambda: tracker.move(task, "In Progress"),
        lambda: tracker.link(task, PULL_REQUEST, "Long title " * 50),
    ]
    for write in writes:
        jira.lose_reply("POST", "*")
        with pytest.raises(OutageError, match="Bad Gateway"):
            write()
        write()

    assert issue.moves == ["In Progress"]
    assert [link["url"] for link in issue.links.values()] == [PULL_REQUEST]


@pytest.mark.parametrize(
    ("header", "seconds"), [("90", 90), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", None)]
)
def test_a_rate_limit_says_how_long_to_wait(jira, tracker, header, seconds):
    jira.rate_limit("GET", "*", header)

    with pytest.raises(OutageError) as raised:
        tracker.check()

    assert raised.value.retry_after == seconds
    assert len(jira.requests()) == 1


@pytest.mark.parametrize(
    ("status", "kind"),
    [(400, ServiceError), (401, CredentialError), (403, ServiceError), (409, OutageError)],
)
def test_a_refusal_is_an_error_of_its_kind(jira, tracker, task, status, kind):
    jira.fail("POST", "*", status, body={"errors": {"resolution": "It is required."}})

    with pytest.raises(kind, match=rf"move PROJ-1 to 'Done' \({status}\): It is required"):
        tracker.move(task, "Done")


def test_a_silent_site_is_given_up_on(jira, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 0.05)

    with jira.lock, pytest.raises(OutageError, match="no answer in time"):
        JiraTracker(context(jira.env)).check()


def test_a_comment_past_every_limit_is_refused_and_not_cut(tracker, task):
    with pytest.raises(ServiceError, match="32,767"):
        tracker.add_comment(task, "word " * 20_000)


@pytest.mark.parametrize(
    "use",
    [
        JiraTracker.check,
        JiraTracker.statuses,
        lambda tracker: tracker.fetch("PROJ-1"),
        lambda tracker: tracker.search("project = PROJ"),
        lambda tracker: tracker.look_up(["PROJ-1"]),
    ],
)
def test_a_bad_token_is_not_mistaken_for_an_empty_site(jira, issue, use):
    with pytest.raises(CredentialError, match="JIRA_API_TOKEN"):
        use(JiraTracker(context(jira.env | {"JIRA_API_TOKEN": "dummy-expired"})))


def test_the_wrong_kind_of_site_points_at_the_email(jira):
    email = "" if "JIRA_EMAIL" in jira.env else "ann@example.com"

    with pytest.raises(ConfigError, match="JIRA_EMAIL is set for Cloud but not"):
        JiraTracker(context(jira.env | {"JIRA_EMAIL": email})).check()


def test_a_login_page_is_not_taken_for_jira(jira, tracker):
    jira.fail("GET", "*", 200, body=b"<html>Log in</html>")

    with pytest.raises(ServiceError, match="the reply is not Jira's"):
        tracker.check()


def test_a_redirected_write_is_not_taken_for_a_success(jira, tracker, task):
    jira.fail("POST", "*", 302, headers={"Location": f"{jira.base_url}/login?next=1"})

    with pytest.raises(ConfigError, match=r"redirects to \S+/login\."):
        tracker.move(task, "Done")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"JIRA_BASE_URL": ""}, "JIRA_BASE_URL is not set"),
        ({"JIRA_BASE_URL": "jira.example"}, "not a site's address"),
        ({"JIRA_BASE_URL": "https://ann:dummy@jira.example"}, "not a site's address"),
        ({"JIRA_BASE_URL": "https://jira.example/browse/A-1"}, "not a site's address"),
        ({"JIRA_BASE_URL": "https://example.atlassian.net"}, "JIRA_EMAIL is not set"),
        ({"JIRA_API_TOKEN": " "}, "JIRA_API_TOKEN is not set"),
        ({"JIRA_API_TOKEN": "dummy…"}, "a character that no token has"),
    ],
)
def test_bad_settings_are_named_before_any_request(change, message):
    env = {"JIRA_BASE_URL": "https://jira.example", "JIRA_API_TOKEN": "dummy"}

    with pytest.raises(ConfigError, match=message) as raised:
        JiraTracker(context(env | change))
    assert "dummy" not in str(raised.value)


def test_a_reference_must_be_a_ticket_of_this_site():
    env = {"JIRA_BASE_URL": "https://Jira.example:443/", "JIRA_API_TOKEN": "dummy"}
    tracker = JiraTracker(context(env))

    assert tracker.identify("https://jira.example/browse/a-1") == "jira:https://jira.example/A-1"
    with pytest.raises(ConfigError, match=r"is on https://jira\.ex, but JIRA_BASE_URL is"):
        tracker.identify("https://jira.ex/browse/A-1")
    with pytest.raises(ConfigError, match="does not name a Jira ticket"):
        tracker.identify("../myself")


def test_a_scoped_token_gets_links_to_the_site_and_not_the_gateway():
    with FakeJiraCloud("/ex/jira/cloud-id") as jira:
        jira.add_issue("PROJ-1")

        assert JiraTracker(context(jira.env)).fetch("PROJ-1").url == f"{jira.url}/browse/PROJ-1"
        assert jira.violations() == []


def test_each_spelling_of_the_credential_is_redacted(jira):
    given = context(jira.env)
    JiraTracker(given)

    text = given.secrets.redact(f"{jira.token} {jira.authorization}")

    assert text.split()[::2] == ["[redacted]", "[redacted]"]


class FileHost(FakeServer):
    @route("GET", "/file")
    def file(self, request):
        return Reply(200, b"tea")


@pytest.mark.parametrize("by", ["url", "redirect"])
def test_another_origin_gets_no_credential(jira, tracker, issue, by, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login ann password dummy-netrc\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))

    with FileHost() as host:
        issue.attach("menu.txt", b"tea", **{by: f"{host.url}/file"})
        (attachment,) = tracker.fetch("PROJ-1").attachments

        assert b"".join(tracker.download(attachment)) == b"tea"
        assert [request.headers["Authorization"] for request in host.requests()] == [None]


def test_a_download_that_is_not_the_file_is_an_error(jira, tracker, issue):
    issue.attach("menu.txt", b"tea")
    issue.attach("local.txt", b"tea", url="file:///menu.txt")
    menu, local = tracker.fetch("PROJ-1").attachments
    jira.fail("GET", "*", 200, body=b"<html>Log in</html>")

    with pytest.raises(ServiceError, match=r"19 bytes for menu\.txt, which has 3"):
        list(tracker.download(menu))
    with pytest.raises(ServiceError, match="unusable address"):
        list(tracker.download(local))

    issue.attachments.clear()
    with pytest.raises(NotFoundError):
        list(tracker.download(menu))
