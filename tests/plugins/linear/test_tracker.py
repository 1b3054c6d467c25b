import json
from dataclasses import dataclass

import pytest

from devbot.api import (
    ConfigError,
    CredentialError,
    NotFoundError,
    OutageError,
    ServiceError,
    limits,
)
from devbot.testing.tracker_strain import ExtremesConformance, FaultConformance
from devbot.testing.trackers import MARKER, SampleTicket, TrackerConformance
from tests.fakes.linear import FakeLinear, error
from tests.fakes.linear_issues import CUSTOMER, ME, By, Link
from tests.fakes.server import Exchange, FakeServer, Reply, Request, route

PULL_REQUEST = "https://forge.example/o/r/pull/1"
GAP = "\u200b"


@dataclass
class Outside:
    linear: FakeLinear
    page_size = 100

    def file(self, titles, description):
        for number, title in enumerate(titles, 1):
            self.linear.add_issue(f"OPS-{number}", title, description, by=By())
        return "team:OPS"

    def comment(self, task, texts):
        for text in texts:
            self.linear.issues[task.key].comment(text)

    def rate_limit(self, seconds):
        self.linear.spend_the_budget(seconds)

    def lose_reply(self):
        self.linear.lose_reply_to()

    def expire_credential(self):
        self.linear.authorization = "another"


class TestConformance(TrackerConformance, ExtremesConformance, FaultConformance):
    @pytest.fixture
    def ticket(self, linear, issue):
        linear.add_issue("ENG-2", "Another")
        issue.description += f"\n\n![menu.png]({linear.upload(b'PNG')})"
        url = "https://linear.app/acme/issue/ENG-1"
        return SampleTicket(
            reference="ENG-1",
            key="ENG-1",
            title="Add tea",
            description="It should be hot.",
            query="label:devbot",
            missing="ENG-404",
            spellings=["eng-1", url, f"{url}/add-tea#comment-1", url.replace("acme", "acme-old")],
            labels=["devbot"],
            attachment=b"PNG",
        )

    @pytest.fixture
    def task(self, tracker, ticket):
        return tracker.fetch(ticket.reference)

    @pytest.fixture
    def people(self, linear):
        return Outside(linear)

    @pytest.fixture
    def faults(self, linear):
        return Outside(linear)


@pytest.mark.parametrize(
    ("query", "variables", "data"),
    [
        ("query { viewer { nickname } }", {}, None),
        ("query($f: IssueFilter) { issues(filter: $f) { nodes { id } } }", {"f": {"x": 1}}, None),
        ("query { viewer { name } }", {}, {"viewer": {"name": None}}),
    ],
)
def test_the_schema_check_finds_a_bad_query_variable_or_reply(linear, query, variables, data):
    body = json.dumps({"query": query, "variables": variables}).encode()
    linear.exchanges.append(
        Exchange(Request("POST", "/graphql", body=body), Reply(200, {"data": data}))
    )

    found = linear.violations()

    linear.exchanges.clear()
    assert len(found) == 1


def test_a_task_says_where_it_came_from(linear, tracker, issue):
    issue.labels = [f"label {number:02}" for number in range(30)]
    issue.comment("Green.", By())
    issue.comment("How hot?", CUSTOMER, quoted="be hot")

    task = tracker.fetch("ENG-1")

    assert (task.url, task.project, task.author) == (linear.url_of(issue), "ENG", "Ann")
    assert list(task.labels) == issue.labels
    assert [(each.author, each.body) for each in task.comments] == [
        ("Unknown user", "Green."),
        ("Cleo", "> be hot\n\nHow hot?"),
    ]


def test_another_workspaces_issue_is_not_taken_for_ours(tracker, tracker_with, issue):
    elsewhere = tracker_with(LINEAR_WORKSPACE="Globex")

    for use in (
        lambda: tracker.fetch("https://linear.app/globex/issue/ENG-1"),
        lambda: elsewhere.fetch("ENG-1"),
        elsewhere.check,
    ):
        with pytest.raises(ConfigError, match="for the workspace 'acme', and not 'globex'"):
            use()
    assert elsewhere.identify("ENG-1") != tracker_with(LINEAR_WORKSPACE="acme").identify("ENG-1")


@pytest.mark.parametrize(
    "reference", ["42", "2025-01", "ENG-", "https://linear.app.example/a/issue/ENG-1"]
)
def test_a_malformed_reference_is_shown_the_forms(linear, tracker, reference):
    with pytest.raises(ConfigError, match="such as ENG-123"):
        tracker.fetch(reference)
    assert linear.requests() == []


def test_a_deleted_issue_is_not_found(tracker, issue):
    issue.trashed = True

    with pytest.raises(NotFoundError, match="ENG-1 has been deleted"):
        tracker.fetch("ENG-1")


def test_reading_stops_at_the_limit_for_a_ticket(tracker, issue, monkeypatch):
    monkeypatch.setattr(limits, "TICKET_BYTES", 10)
    issue.comment("More than ten bytes")

    with pytest.raises(ConfigError, match="over the limit"):
        tracker.fetch("ENG-1")


def test_uploads_are_found_wherever_people_put_them(linear, tracker, issue):
    shot, log, sheet, bare = (linear.upload(bytes([number])) for number in range(4))
    issue.description = f"![a \\[big\\] shot.png]({shot}?signature=1) and [again]({shot})"
    issue.comment(f"[crash.log](<{log}>), and see {bare}.")
    issue.comment(f"![elsewhere](https://example.com/a.png) {linear.url}/graphql?query=x")
    issue.comment(f"Done: {linear.upload(b'ours')}\n\n{MARKER}", ME)
    issue.links += [Link(sheet, "prices.csv"), Link(f"https://example.com/?to={shot}", "A page")]

    files = tracker.fetch("ENG-1").attachments

    assert {file.name: b"".join(tracker.download(file)) for file in files} == {
        "a [big] shot.png": b"\0",
        "crash.log": b"\1",
        "prices.csv": b"\2",
        bare.rpartition("/")[2]: b"\3",
    }


class Bucket(FakeServer):
    @route("GET", "/file")
    def file(self, request):
        return Reply(200, b"From the bucket")


def test_the_key_does_not_follow_a_redirect(linear, tracker, issue, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login someone password dummy\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with Bucket() as bucket:
        issue.description = linear.upload(Reply(302, b"", {"Location": f"{bucket.url}/file"}))

        (file,) = tracker.fetch("ENG-1").attachments

        assert b"".join(tracker.download(file)) == b"From the bucket"
        assert bucket.requests()[0].headers["Authorization"] is None


def test_posted_text_mentions_nobody_and_opens_no_section(tracker, task, issue):
    code = "```diff\n+++ b/menu.py\n![a](b)\n```"
    prose = "https://linear.app/acme/profiles/ann\n+++ Title\n> >>> More\n![a](https://a.example)"

    tracker.edit_comment(task, tracker.add_comment(task, prose), f"{code}\n{prose}")

    (body,) = issue.bot_comments
    assert body.replace(GAP, "") == f"{code}\n{prose}"
    assert body.startswith(code)
    assert all(GAP in line for line in body.splitlines()[-4:])


def test_a_marked_comment_cannot_be_posted_twice(tracker, task, issue):
    text = f"Done\n\n{MARKER}"

    first = tracker.add_comment(task, text)

    assert (tracker.add_comment(task, text), issue.bot_comments) == (first, [text])
    issue.comments.clear()
    assert tracker.add_comment(task, text) != first
    assert issue.bot_comments == [text]


def test_a_move_uses_the_issues_own_team(linear, tracker):
    linear.states["OPS"] = {"Todo": "unstarted", "Doing": "started"}
    issue = linear.add_issue("OPS-1")
    task = tracker.fetch("OPS-1")

    for _ in range(2):
        tracker.move(task, "doing")
    with pytest.raises(ServiceError, match=r"no state 'In Review'\. It has: Doing, Todo"):
        tracker.move(task, "In Review")

    assert issue.moves == ["Doing"]
    assert {"Doing", "In Review"} <= set(tracker.statuses())


def test_a_link_is_made_once_and_leaves_an_integrations_alone(linear, tracker, task, issue):
    issue.links.append(Link(f"{PULL_REQUEST}0", "Theirs", By(bot="github")))
    linear.lose_reply_to("attachmentCreate")
    with pytest.raises(OutageError):
        tracker.link(task, PULL_REQUEST, "Ours")

    for url in (PULL_REQUEST, f"{PULL_REQUEST}0"):
        tracker.link(task, url, "Again")

    assert [link.title for link in issue.links] == ["Theirs", "Ours"]


def test_a_key_that_only_reads_is_told_what_it_lacks(linear, tracker, task):
    linear.can_write = False

    with pytest.raises(CredentialError, match="Give LINEAR_API_KEY Read and Write"):
        tracker.add_comment(task, "Done")


def test_an_oauth_token_is_sent_as_a_bearer(linear, tracker_with):
    linear.authorization = "Bearer lin_oauth_dummy"

    assert tracker_with(LINEAR_API_KEY="lin_oauth_dummy").check() == "Dev Bot in linear.app/acme"


@pytest.mark.parametrize(
    ("status", "body", "headers", "kind", "said"),
    [
        (200, error("lock timeout", "Busy", "X"), {}, OutageError, "Busy"),
        (200, error("invalid input", "Bad", "X", "Too long."), {}, ServiceError, ": Too long.\n"),
        (200, {"errors": ["Odd"]}, {}, ServiceError, "HTTP 200"),
        (200, b"<html>Sign in</html>", {}, ConfigError, "not what Linear's API sends"),
        (302, b"", {"Location": "/elsewhere"}, ConfigError, "redirected"),
        (503, b"<html>Down</html>", {}, OutageError, "HTTP 503"),
        (429, b"", {"Retry-After": "7"}, OutageError, "in 7 s"),
        (429, b"", {"X-RateLimit-Complexity-Reset": "9" * 13}, OutageError, "in 60 s"),
    ],
)
def test_a_refusal_is_an_error_of_its_kind(linear, tracker, status, body, headers, kind, said):
    linear.fail("POST", "*", status, body=body, headers=headers)

    with pytest.raises(kind, match=said):
        tracker.check()


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({"LINEAR_API_KEY": " "}, "LINEAR_API_KEY is not set.\n.*linear.app/settings"),
        ({"LINEAR_API_KEY": "lin_api_\u200bx"}, "characters that no key has"),
        ({"LINEAR_API_URL": "api.linear.app"}, "LINEAR_API_URL is not valid"),
    ],
)
def test_bad_settings_are_named(tracker_with, env, said):
    with pytest.raises(ConfigError, match=said):
        tracker_with(**env)
