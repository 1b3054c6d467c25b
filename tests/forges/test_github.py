import os
import shutil
import subprocess
from base64 import b64encode

import pytest

from devbot.core.adapters import AdapterContext
from devbot.core.errors import CredentialError, OutageError, ServiceError
from devbot.core.forge import CommitStatus, NewPullRequest
from devbot.core.remote import Remote
from devbot.forges.github import create
from devbot.services.retry import patiently
from devbot.testing.forge_strain import ForgeFaultConformance
from devbot.testing.forges import ForgeConformance
from tests.fakes.github import FakeGitHub

GIT = shutil.which("git")
REQUEST = NewPullRequest(title="Add a greeting", body="Hello.", branch="topic", base="main")


@pytest.fixture
def github():
    with FakeGitHub() as github:
        github.branches.add("topic")
        yield github


@pytest.fixture
def forge_with(github, tmp_path):
    def build(env, remote=github.clone_url):
        return create(AdapterContext(env, tmp_path, tmp_path, remote=Remote.parse(remote)))

    return build


@pytest.fixture
def forge(github, forge_with):
    return forge_with(github.env)


class Maya:
    reviewers = ("maya", "acme/core")

    def __init__(self, github):
        self._github = github

    def push(self, branch):
        self._github.branches.add(branch)

    def close(self, pull):
        self._github.close(self._record(pull))

    def merge(self, pull):
        self._github.merge(self._record(pull))

    def comment(self, pull, markdown):
        self._github.add_comment(self._record(pull), markdown)

    def labels_on(self, pull):
        return self._record(pull).labels

    def tip(self, branch):
        return self._github.tips()[branch]

    def statuses_on(self, commit):
        return [(each["context"], each["state"]) for each in self._github.statuses[commit]]

    def reviewers_of(self, pull):
        return self._record(pull).reviewers + [f"acme/{team}" for team in self._record(pull).teams]

    def rate_limit(self, seconds):
        self._github.rate_limit("*", "*", seconds, status=403)

    def lose_reply(self):
        self._github.lose_reply("POST", "*/repos/*")

    def expire_credential(self):
        self._github.grants[self._github.token].expires = 0

    def _record(self, pull):
        return self._github.issues[pull.number]


class TestGitHubForge(ForgeConformance, ForgeFaultConformance):
    @pytest.fixture
    def faults(self, maintainer):
        return maintainer

    @pytest.fixture
    def maintainer(self, github):
        return Maya(github)


@pytest.mark.parametrize("drop", [False, True])
def test_a_lost_reply_leaves_one_pull_request(github, forge, drop):
    github.lose_reply("POST", "*/pulls", drop=drop)

    with pytest.raises(OutageError):
        forge.open_pull_request(REQUEST)
    assert len(github.writes) == 1

    assert forge.open_pull_request(REQUEST) == forge.find_pull_request("topic")
    assert len(github.pulls) == 1


def test_a_rate_limit_repeats_only_the_request_that_met_it(github, forge):
    forge.check()
    github.exchanges.clear()
    github.rate_limit("POST", "*/pulls", status=403)

    patiently(lambda: forge.open_pull_request(REQUEST))

    assert [exchange.reply.status for exchange in github.exchanges] == [403, 201]
    assert len(github.pulls) == 1


@pytest.mark.parametrize("available", [True, False])
def test_a_draft_is_a_normal_pull_request_where_there_are_none(github, forge, available):
    github.drafts_available = available

    opened = forge.open_pull_request(REQUEST.model_copy(update={"draft": True}))

    assert opened.draft is available
    assert [pull.draft for pull in github.pulls] == [available]


@pytest.mark.parametrize("field", ["base", "branch"])
def test_an_unknown_branch_is_named(github, forge, field):
    with pytest.raises(ServiceError, match=r"nowhere.*(base|head) is invalid"):
        forge.open_pull_request(REQUEST.model_copy(update={field: "nowhere", "draft": True}))

    assert len(github.writes) == 1


def test_a_body_past_the_limit_is_refused_with_the_limit(forge):
    with pytest.raises(ServiceError, match="maximum is 65536 characters"):
        forge.open_pull_request(REQUEST.model_copy(update={"body": "x" * 100_000}))


def test_a_long_title_is_cut(forge):
    opened = forge.open_pull_request(REQUEST.model_copy(update={"title": "x" * 300}))

    assert opened.title == "x" * 255 + "…"


@pytest.mark.parametrize("fork", ["stranger/widgets", "acme/widgets-copy"])
def test_a_forks_branch_of_the_same_name_is_not_ours(github, forge, fork):
    theirs = github.add_pull("topic", fork=fork)

    assert forge.find_pull_request("topic") is None
    assert forge.open_pull_request(REQUEST).number != theirs.number


def test_a_reopened_pull_request_wins_over_a_later_closed_one(github, forge):
    reopened = github.add_pull("topic")
    github.add_pull("topic", state="closed")

    assert forge.find_pull_request("topic").number == reopened.number


def test_the_author_among_the_reviewers_does_not_cost_the_others(github, forge):
    forge.request_reviews(forge.open_pull_request(REQUEST), ["Dana", "@maya", "@acme/core"])

    assert (github.pulls[0].reviewers, github.pulls[0].teams) == (["maya"], ["core"])


def test_an_unknown_reviewer_is_named(forge):
    with pytest.raises(ServiceError, match=r"nobody.*only be requested from collaborators"):
        forge.request_reviews(forge.open_pull_request(REQUEST), ["nobody"])


def test_a_token_that_cannot_write_is_told_what_it_needs(github, forge):
    github.grants[github.token].can_write = False

    with pytest.raises(CredentialError, match="Give GITHUB_TOKEN write access"):
        forge.open_pull_request(REQUEST)


def test_a_renamed_repository_is_written_to_under_its_new_name(github, forge_with):
    github.former_names.append("old-owner/gadgets")
    forge = forge_with({**github.env, "GITHUB_REPO": "old-owner/gadgets"})

    opened = forge.open_pull_request(REQUEST)

    assert [pull.number for pull in github.pulls] == [opened.number]
    assert forge.find_pull_request("topic") == opened


def test_git_gets_a_login_only_for_http_on_this_site(github, forge_with):
    others = [
        "git@127.0.0.1:acme/widgets.git",
        "/srv/widgets.git",
        f"{github.storage.url}/acme/widgets.git",
        github.clone_url.replace("http:", "https:"),
    ]

    assert forge_with(github.env).git_login().password == github.token
    assert [forge_with(github.env, remote).git_login() for remote in others] == [None] * 4


def test_an_apps_login_pushes_a_branch_that_is_then_merged(github, forge_with, tmp_path):
    def git(*arguments, login=None):
        basic = b64encode(f"{login.username}:{login.password}".encode()).decode() if login else ""
        env = {
            "PATH": os.defpath,
            "HOME": str(tmp_path),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "http.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {basic}" if login else "",
        }
        argv = [GIT, "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)

    github.bare = tmp_path / "widgets.git"
    forge = forge_with(github.app_env(tmp_path))
    git("init", "--bare", "widgets.git")
    git("init")
    for message in ("Start", "Greet"):
        git("commit", "--allow-empty", "-m", message)
    push = ["push", github.clone_url, "HEAD~:refs/heads/main", "HEAD:refs/heads/topic"]
    stale = forge.git_login()
    github.expire_tokens()

    assert git(*push).returncode != 0
    assert git(*push, login=stale).returncode != 0
    assert git(*push, login=forge.git_login()).returncode == 0

    forge.open_pull_request(REQUEST)
    github.merge(github.pulls[0])
    git("fetch", github.clone_url, "main", login=forge.git_login())
    assert git("log", "-1", "--format=%s", "FETCH_HEAD^2").stdout == "Greet\n"
    with pytest.raises(ServiceError, match="No commits between main and topic"):
        forge.open_pull_request(REQUEST)


def test_requests_and_replies_fit_githubs_description(github, forge_with, tmp_path):
    github.drafts_available = False
    for env in (github.env, github.app_env(tmp_path)):
        forge = forge_with(env)
        forge.check()
        pull = forge.open_pull_request(REQUEST.model_copy(update={"draft": True}))
        forge.edit_body(pull, "Edited.")
        forge.add_labels(pull, ["bot"])
        forge.request_reviews(pull, ["maya", "acme/core"])
        forge.edit_comment(pull, forge.add_comment(pull, "One"), "Two")
        forge.comments(pull)

    assert github.contract_violations() == []


def test_a_status_is_cut_to_what_github_takes_and_survives_a_lost_reply(github, forge):
    commit = github.tips()["topic"]
    status = CommitStatus(context="c", state="success", description="🎉é" * 200, url="file:///a")
    github.lose_reply("POST", "*/statuses/*")

    patiently(lambda: forge.set_status(commit, status))

    assert len(github.statuses[commit]) == 1
    assert github.contract_violations() == []


def test_a_token_that_may_not_set_a_status_is_told_what_it_lacks(github, forge):
    github.grants[github.token].lacks = ("statuses",)

    with pytest.raises(CredentialError, match="Give GITHUB_TOKEN statuses"):
        forge.set_status("a" * 40, CommitStatus(context="c", state="success", description=""))
