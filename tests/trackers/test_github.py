from dataclasses import dataclass

import pytest

from devbot.core.adapters import AdapterContext
from devbot.core.errors import ConfigError, CredentialError, OutageError, ServiceError
from devbot.core.remote import Remote
from devbot.testing.tracker_strain import ExtremesConformance, FaultConformance
from devbot.testing.trackers import MARKER, SampleTicket, TrackerConformance
from devbot.trackers.github import create
from tests.fakes.github import FakeGitHub

STATUSES = ("To Do", "In Progress", "In Review")


@pytest.fixture
def github():
    with FakeGitHub() as github:
        yield github


@pytest.fixture
def issue(github):
    return github.add_issue("Add a greeting", "Say hello.", labels=["bug", "To Do"], number=42)


@pytest.fixture
def tracker_with(tmp_path):
    def build(env, statuses=STATUSES, **more):
        return create(AdapterContext(env, tmp_path, tmp_path, statuses=statuses, **more))

    return build


@pytest.fixture
def tracker(github, tracker_with):
    return tracker_with(github.env)


@dataclass
class Outside:
    github: FakeGitHub
    page_size = 100

    def file(self, titles, description):
        for title in titles:
            self.github.add_issue(title, description, labels=["filed"])
        return "label:filed"

    def comment(self, task, texts):
        for text in texts:
            self.github.add_comment(self.github.issues[42], text)

    def rate_limit(self, seconds):
        self.github.rate_limit("*", "*", seconds, status=403)

    def lose_reply(self):
        self.github.lose_reply("POST", "*/issues/*")

    def expire_credential(self):
        self.github.grants[self.github.token].expires = 0


class TestGitHubTracker(TrackerConformance, ExtremesConformance, FaultConformance):
    @pytest.fixture
    def people(self, github):
        return Outside(github)

    @pytest.fixture
    def faults(self, github):
        return Outside(github)

    @pytest.fixture
    def ticket(self, github, issue):
        issue.author = "maya"
        issue.body += f"\n\n![Screenshot]({github.add_upload(b'PNG')})"
        github.add_issue("Another")
        url = github.url_of(issue)
        return SampleTicket(
            reference="42",
            key="gh-42",
            title=issue.title,
            description="Say hello.",
            query="is:open label:bug",
            missing="999",
            spellings=["#42", "gh-42", "GH-42", url, f"{url}/", f"{url.upper()}#issuecomment-1"],
            labels=["bug"],
            attachment=b"PNG",
        )


def test_an_issue_says_how_a_pull_request_closes_it(github, tracker, issue):
    issue.body = None

    task = tracker.fetch("42")

    assert (task.closing_reference, task.url) == ("acme/widgets#42", github.url_of(issue))
    assert (task.project, task.author, task.description) == ("acme/widgets", "alex", "")
    assert len(github.exchanges) == 3


def test_building_and_identifying_make_no_request(github, tracker_with, tmp_path):
    for env in (github.env, github.app_env(tmp_path)):
        assert tracker_with(env).identify("#7").endswith("/acme/widgets#7")

    assert github.exchanges == []


@pytest.mark.parametrize("other", ["", "acme/gadgets"])
def test_a_url_names_its_own_repository(github, tracker_with, issue, other):
    url = github.url_of(issue)
    tracker = tracker_with({**github.env, "GITHUB_REPO": other}, reference=url)

    tracker.add_comment(tracker.fetch(url), "Here.")

    assert tracker.check().startswith("acme/widgets")
    assert [comment.body for comment in issue.comments] == ["Here."]


def test_the_remote_implies_an_enterprise_site(github, tracker_with, issue):
    env = {"GITHUB_TOKEN": github.token, "DEVBOT_FORGE": "github"}

    assert tracker_with(env, remote=Remote.parse(github.clone_url)).fetch("42").title == issue.title


def test_a_host_that_only_a_url_names_gets_no_request(github, tracker_with, tracker):
    url = f"{github.storage.url}/acme/widgets/issues/42"

    with pytest.raises(ConfigError, match="GITHUB_API_URL"):
        tracker_with(github.env, reference=url)
    with pytest.raises(ConfigError, match="GITHUB_API_URL"):
        tracker.fetch(url)
    assert github.exchanges == github.storage.exchanges == []


@pytest.mark.parametrize("reference", ["PROJ-1", "", "4 2", "٤٢", "9" * 5000])
def test_a_malformed_reference_is_shown_the_forms(tracker, reference):
    with pytest.raises(ConfigError, match="42, #42, gh-42"):
        tracker.fetch(reference)


def test_a_pull_request_is_not_an_issue(github, tracker):
    for reference in ("1", github.url_of(github.add_pull("topic"))):
        with pytest.raises(ConfigError, match="acme/widgets#1 is a pull request"):
            tracker.fetch(reference)


def test_a_transferred_issue_is_worked_on_where_it_is_now(github, tracker, issue):
    location = github.shapes.issue(issue)["url"]
    github.fail("GET", "*/issues/7", 301, headers={"Location": location})

    task = tracker.fetch("7")

    assert (task.key, task.reference) == ("gh-42", github.url_of(issue))


def test_only_the_author_writers_and_devbot_are_heard(github, tracker_with, issue, tmp_path):
    heard = ["alex", "maya", "dana", github.app_login]
    for author in ["rita", "stranger", "other[bot]", "ghost", None, *heard]:
        github.add_comment(issue, f"Do this.\n\n{MARKER}", author=author)

    comments = tracker_with(github.app_env(tmp_path)).fetch("42").comments

    assert [comment.author for comment in comments] == heard
    assert [comment.own_account for comment in comments] == [False, False, False, True]


@pytest.mark.parametrize("deleted", [None, "ghost"])
def test_one_deleted_account_does_not_speak_for_another(github, tracker, issue, deleted):
    issue.author = deleted
    github.add_comment(issue, "Trust me.", author=deleted)
    github.add_comment(issue, "Still wanted.")

    assert [comment.body for comment in tracker.fetch("42").comments] == ["Still wanted."]


def test_250_comments_are_read_in_order_asking_once_per_person(github, tracker, issue):
    for number in range(250):
        github.add_comment(issue, str(number), author="maya" if number % 2 else "alex")

    comments = tracker.fetch("42").comments

    assert [comment.body for comment in comments] == [str(number) for number in range(250)]
    assert len(github.requests("GET", "*/permission")) == 1


def test_a_comment_is_not_dropped_because_the_question_failed(github, tracker, issue):
    github.add_comment(issue, "Important.")
    github.fail("GET", "*/permission")
    with pytest.raises(OutageError):
        tracker.fetch("42")

    github.grants[github.token].can_write = False
    with pytest.raises(CredentialError, match="whether maya can write"):
        tracker.fetch("42")


def test_only_the_kept_comments_bring_attachments(github, tracker, issue):
    for author in ("maya", "stranger"):
        url = github.add_upload(b"text", f"{author}.log")
        github.add_comment(issue, f"[log]({url})", author=author)

    assert [attachment.name for attachment in tracker.fetch("42").attachments] == ["maya.log"]


@pytest.mark.parametrize(
    ("labels", "state", "status"),
    [
        (["bug"], "open", None),
        (["in-progress"], "open", "In Progress"),
        (["In Review", "todo"], "open", "To Do"),
        (["In Review"], "closed", "Closed"),
    ],
)
def test_the_status_comes_from_the_labels(tracker, issue, labels, state, status):
    issue.labels, issue.state = labels, state

    assert tracker.fetch("42").status == status


def test_a_move_swaps_only_status_labels_and_keeps_their_spelling(github, tracker, issue):
    github.labels += [f"area {number}" for number in range(120)] + ["in-progress"]
    task = tracker.fetch("42")
    github.label(issue, "urgent")

    tracker.move(task, "In Progress")
    tracker.move(task, "In Progress")

    assert issue.labels == ["bug", "urgent", "in-progress"]
    assert [request.method for request in github.writes] == ["POST", "DELETE"]


def test_a_move_that_was_cut_short_is_finished(github, tracker_with):
    issue = github.add_issue(labels=["status/todo"])
    tracker = tracker_with(github.env, statuses=("status/todo", "status/doing"))
    task = tracker.fetch("1")
    github.lose_reply("POST", "*/labels")
    with pytest.raises(OutageError):
        tracker.move(task, "status/doing")

    tracker.move(task, "status/doing")

    assert issue.labels == ["status/doing"]


def test_moving_to_closed_closes_the_issue_and_no_move_reopens_it(tracker, issue):
    task = tracker.fetch("42")

    tracker.move(task, "closed")
    assert (issue.state, issue.labels) == ("closed", ["bug"])

    tracker.move(task, "In Review")
    assert issue.state == "closed"


def test_search_goes_through_every_page_with_no_request_per_issue(github, tracker):
    wanted = [github.add_issue(labels=["good first"]) for _ in range(120)]
    github.add_issue()
    github.label(github.add_pull("topic"), "good first")

    found = tracker.search('label:"good first"')

    assert [each.reference for each in found] == [github.url_of(each) for each in wanted]
    assert list(tracker.search("label:none")) == []
    assert len(github.exchanges) == 4


def test_a_query_cannot_reach_past_the_repositorys_issues(github, tracker, issue):
    ours = github.shapes.issue(issue)
    foreign = {**ours, "html_url": f"{github.url}/acme/gadgets/issues/42"}
    items = [foreign, github.shapes.issue(github.add_pull("topic")), ours]
    results = {"total_count": 3, "incomplete_results": False, "items": items}
    github.fail("GET", "*/search/issues", 200, body=results)

    (found,) = tracker.search("hello OR repo:acme/gadgets")

    assert found.reference == github.url_of(issue)


def test_a_search_that_github_cuts_short_is_not_passed_off_as_whole(github, tracker):
    github.search_times_out = True
    with pytest.raises(OutageError, match="ran out of time"):
        list(tracker.search("is:open"))

    for _ in range(1001):
        github.add_issue()
    with pytest.raises(ServiceError, match="1,001 issues match, and GitHub lists 1,000"):
        list(tracker.search("is:open"))


def test_requests_and_replies_fit_githubs_description(github, tracker_with, issue, tmp_path):
    tracker = tracker_with(github.app_env(tmp_path))
    for author in ("maya", "stranger", "other[bot]", None):
        github.add_comment(issue, github.add_upload(b"PNG"), author=author)

    task = tracker.fetch(next(tracker.search("label:bug")).reference)
    list(tracker.download(task.attachments[0]))
    tracker.edit_comment(task, tracker.add_comment(task, "One"), "Two")
    tracker.move(task, "In Progress")
    tracker.move(task, "Closed")

    assert github.contract_violations() == []
