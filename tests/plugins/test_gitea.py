"""What a real Gitea cannot be made to show. tests/real runs the conformance suites."""

import math

import pytest
from devbot_gitea import devbot_forges, devbot_trackers

from devbot.api import (
    AdapterContext,
    ConfigError,
    CredentialError,
    NewPullRequest,
    NotFoundError,
    OutageError,
    Remote,
    ServiceError,
    limits,
)
from tests.fakes.gitea import BOT, REPORTER, TOKEN, FakeGitea, contract_violations, post
from tests.fakes.server import FakeServer, Reply, route

(FORGE,), (TRACKER,) = devbot_forges(), devbot_trackers()
SITE = "https://git.example.com/code"
REQUEST = NewPullRequest(title="A change", body="Why.", branch="topic", base="main")


class ObjectStore(FakeServer):
    @route("GET", "/file")
    def file(self, request):
        return Reply(200, b"From the store")


@pytest.fixture
def context(tmp_path):
    def build(site=SITE, remote=None, **env):
        env = {"GITEA_URL": site, "GITEA_TOKEN": TOKEN, **env}
        remote = Remote.parse(remote or f"{site}/acme/widgets.git")
        return AdapterContext(env, tmp_path, tmp_path, remote=remote)

    return build


@pytest.fixture
def gitea():
    with FakeGitea() as gitea:
        yield gitea


@pytest.fixture
def tracker(gitea, context):
    return TRACKER.create(context(gitea.home))


@pytest.fixture
def forge(gitea, context):
    return FORGE.create(context(gitea.home))


@pytest.mark.parametrize(
    ("remote", "is_served", "gets_the_token"),
    [
        ("https://git.example.com/code/acme/widgets.git", True, True),
        ("https://me@GIT.example.com:443/code/acme/widgets/", True, True),
        ("git@git.example.com:acme/widgets.git", True, False),
        ("ssh://git@git.example.com:2222/acme/widgets.git", True, False),
        ("http://git.example.com/code/acme/widgets.git", True, False),
        ("https://git.example.com:8443/code/acme/widgets.git", True, False),
        ("https://git.example.com/acme/widgets.git", False, False),
        ("https://git.example.com/codex/acme/widgets.git", False, False),
        ("https://git.example.com.example.org/code/acme/widgets.git", False, False),
        ("git@an-alias:acme/widgets.git", False, False),
    ],
)
def test_remotes_are_known_by_host_and_logged_in_by_origin(
    context, remote, is_served, gets_the_token
):
    found = context(remote=remote)
    forge = FORGE.create(context(remote=remote, DEVBOT_FORGE="gitea"))

    assert FORGE.recognises(found.remote, found) == TRACKER.configured(found) == is_served
    assert TRACKER.recognises("42", found) == is_served
    assert bool(forge.git_login()) == gets_the_token
    assert forge.file_url("abc", "a b.png") == f"{SITE}/acme/widgets/raw/commit/abc/a%20b.png"


@pytest.mark.parametrize(
    "reference",
    [
        "PROJ-42",
        "gh-42",
        "https://git.example.com/acme/widgets/issues/42",
        "https://git.example.org/code/acme/widgets/issues/42",
        f"{SITE}/acme/widgets/pulls/42",
        f"{SITE}/acme/../issues/42",
        "https://[broken/acme/widgets/issues/42",
    ],
)
def test_other_tasks_are_left_to_other_trackers(context, reference):
    assert not TRACKER.recognises(reference, context())
    with pytest.raises(ConfigError, match="does not name an issue on"):
        TRACKER.create(context()).identify(reference)


def test_a_url_names_its_own_repository_wherever_the_code_is(context):
    elsewhere, url = context(remote="/srv/widgets.git"), f"{SITE}/Acme/Plans/issues/7?tab=1#top"

    assert TRACKER.recognises(url, elsewhere)
    assert TRACKER.create(elsewhere).identify(url) == "gitea:git.example.com/code/acme/plans#7"


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({"GITEA_URL": ""}, "GITEA_URL is not set"),
        ({"GITEA_URL": "git.example.com"}, "GITEA_URL is not valid"),
        ({"GITEA_URL": "https://me:pw@git.example.com"}, "GITEA_URL is not valid"),
        ({"GITEA_URL": "https://other.example.com"}, "is not a repository on other.example.com"),
        ({"GITEA_REPO": "acme/.."}, "GITEA_REPO is not a repository's name"),
        ({"GITEA_TOKEN": " "}, "GITEA_TOKEN is not set"),
        ({"GITEA_TOKEN": "one\ntwo"}, "characters that no token has"),
    ],
)
def test_bad_settings_are_named(context, env, said):
    with pytest.raises(ConfigError, match=said):
        FORGE.create(context(**env))


@pytest.mark.parametrize("query", ["lable:bug", "is:issue", "label:", 'label:""'])
def test_a_mistyped_filter_is_refused_before_any_request(gitea, tracker, query):
    with pytest.raises(ConfigError, match="cannot hold"):
        list(tracker.search(query))
    assert not gitea.requests()


@pytest.mark.parametrize("drop", [False, True])
def test_a_write_whose_reply_is_lost_is_sent_once(gitea, tracker, drop):
    task = tracker.fetch("1")
    gitea.lose_reply("POST", "*/comments", drop=drop)

    with pytest.raises(OutageError):
        tracker.add_comment(task, "Once")
    assert len(gitea.writes) == len(gitea.comments) == 1


@pytest.mark.parametrize(
    ("status", "body", "error", "said"),
    [
        (200, b"<html>A proxy's page</html>", ConfigError, "not what Gitea's API sends"),
        (301, b"", ConfigError, "has moved to /git/elsewhere"),
        (401, None, CredentialError, "Replace GITEA_TOKEN"),
        (403, None, CredentialError, "needs the scopes"),
        (404, b"Not JSON", NotFoundError, "HTTP 404"),
        (423, {"message": "repo is\narchived"}, ServiceError, r"repo is archived \(423\)"),
        (503, None, OutageError, "Try again"),
    ],
)
def test_a_refusal_says_what_to_do(gitea, forge, status, body, error, said):
    gitea.fail("POST", "*/pulls", status, body=body, headers={"Location": "/git/elsewhere"})

    with pytest.raises(error, match=said):
        forge.open_pull_request(REQUEST)
    assert not gitea.requests(path="*/elsewhere")


def test_gitea_repo_names_the_repository_where_no_remote_does(gitea, context):
    named = context(gitea.home, "git@elsewhere.example:acme/code.git", GITEA_REPO="acme/widgets")

    assert TRACKER.configured(named)
    assert TRACKER.recognises("1", named)
    assert not FORGE.recognises(named.remote, named)
    assert [each.project for each in TRACKER.create(named).search("")] == ["acme/widgets"]


@pytest.mark.parametrize(
    ("numbers", "requests"),
    [([1], 1), (range(451, 501), 1), (range(301, 501), 4), ([1, 2], 4), ([500, 499, 9999], 2)],
)
def test_a_look_up_reads_pages_only_while_they_save_requests(gitea, tracker, numbers, requests):
    gitea.add_issues(499)

    found = [each.key for each in tracker.look_up([*map(str, numbers)])]

    assert sorted(found) == sorted(f"gitea-{number}" for number in numbers if number <= 500)
    assert len(gitea.requests()) == requests


def test_pages_that_never_end_are_given_up_on(gitea, forge, monkeypatch):
    monkeypatch.setattr(limits, "PAGES", 3)
    gitea.fail("GET", "*/pulls", 200, times=math.inf, body=[gitea.add_pull("another")])

    with pytest.raises(ServiceError, match="more than 3 pages"):
        forge.find_pull_request("topic")


def test_a_pull_request_is_gone_only_if_its_repository_can_be_seen(gitea, forge):
    gitea.fail("GET", "*/pulls/1", 404, times=math.inf)
    gitea.fail("GET", "*/widgets", 404)
    with pytest.raises(NotFoundError):
        forge.pulses([1])

    gitea.fail("GET", "*/widgets", 200, body={})
    assert forge.pulses([1]) == []


def test_a_rate_limit_says_how_long(gitea, tracker):
    gitea.rate_limit("GET", "*", retry_after=7)

    with pytest.raises(OutageError) as raised:
        tracker.fetch("1")
    assert raised.value.retry_after == 7


def test_no_credential_follows_a_redirect_or_comes_from_netrc(
    gitea, tracker, tmp_path, monkeypatch
):
    (tmp_path / "netrc").write_text("default login me password from-netrc\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with ObjectStore() as store:
        onward = {"Location": f"{store.url}/file", "Set-Cookie": "session=1; Path=/"}
        gitea.attachment = Reply(302, None, onward)

        content = b"".join(tracker.download(tracker.fetch("1").attachments[0]))

    assert content == b"From the store"
    assert not {"Authorization", "Cookie"} & set(store.requests()[0].headers)


def test_the_sign_in_page_is_not_taken_for_an_attachment(gitea, tracker):
    gitea.attachment = Reply(303, None, {"Location": "/git/user/login"})

    with pytest.raises(CredentialError, match="asks for a sign-in"):
        list(tracker.download(tracker.fetch("1").attachments[0]))


def test_imported_comments_and_those_of_deleted_accounts_are_not_heard(gitea, tracker):
    gitea.comments += [
        post(1, "Filed under the importer", BOT, original_author="stranger"),
        post(2, "From a deleted account", {"id": -1, "login": "Ghost"}),
        post(3, "From the author", REPORTER),
    ]

    assert [comment.body for comment in tracker.fetch("1").comments] == ["From the author"]


def test_runs_that_create_one_label_at_once_settle_on_one(gitea, tracker):
    def another_run_comes_first(request):
        if request.is_write and not gitea.labels:
            gitea.labels.append({"id": 1, "name": "In Progress"})

    gitea.before_effect = another_run_comes_first

    tracker.move(tracker.fetch("1"), "In Progress")

    assert gitea.labels == gitea.issue_labels == [{"id": 1, "name": "In Progress"}]


def test_every_open_pull_request_is_searched_but_only_recent_closed_ones(gitea, forge):
    for state in ("open", "closed"):
        for number in range(501):
            gitea.add_pull(f"{state}-{number}", state=state)

    assert forge.find_pull_request("open-0")
    assert forge.find_pull_request("closed-1")
    assert not forge.find_pull_request("closed-0")


def test_requests_and_replies_keep_to_the_contract(gitea, tracker, forge):
    task = tracker.fetch("1")
    tracker.move(task, "In Progress")
    tracker.add_comment(task, "Done")
    assert forge.open_pull_request(REQUEST) == forge.open_pull_request(REQUEST)

    assert contract_violations(gitea.exchanges) == []


@pytest.mark.parametrize("path", ["*/timeline", "*/assignees"])
def test_a_refusal_to_tell_who_wrote_is_a_doubt_and_an_outage_is_raised(gitea, tracker, path):
    gitea.fail("GET", path, 403)
    vetting = tracker.vet(tracker.fetch("1"))
    assert "(403)" in vetting.doubt
    assert vetting.untrusted_attachments == {"a-uuid"}

    gitea.fail("GET", path, 503)
    with pytest.raises(OutageError):
        tracker.vet(tracker.fetch("1"))
