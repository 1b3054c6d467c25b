import sys
import time

import devbot_gitlab
import pytest
from devbot_gitlab.site import Site

from devbot.api import AdapterContext, ConfigError, OutageError, Remote
from tests.fakes.server import Reply

[FORGE], [TRACKER] = devbot_gitlab.devbot_forges(), devbot_gitlab.devbot_trackers()
OWN = {"GITLAB_URL": "https://example.com/git"}


@pytest.fixture
def context_of(tmp_path):
    def build(remote, env):
        return AdapterContext(env, tmp_path, tmp_path, remote=Remote.parse(remote))

    return build


@pytest.mark.parametrize(
    ("remote", "env", "project", "has_login"),
    [
        ("https://gitlab.com/a/b/c.git", {}, "a/b/c", True),
        ("git@gitlab.com:a/b.git", {}, "a/b", False),
        ("ssh://git@altssh.gitlab.com:443/a/b.git", {}, "a/b", False),
        ("https://example.com/git/a/b/c", OWN, "a/b/c", True),
        ("http://example.com/git/a/b", OWN, "a/b", False),
        ("git@alias:a/b/c.git", OWN | {"DEVBOT_FORGE": "gitlab"}, "a/b/c", False),
    ],
)
def test_remotes_are_known_by_host_and_logged_in_by_origin(
    context_of, remote, env, project, has_login
):
    context = context_of(remote, env | {"GITLAB_TOKEN": "dummy"})

    assert FORGE.recognises(context.remote, context)
    assert Site.required(context).project(context) == project
    assert bool(FORGE.create(context).git_login()) == has_login


@pytest.mark.parametrize(
    ("remote", "env"),
    [("git@github.com:a/b", {}), ("/srv/a/b", {}), ("https://gitlab.com/a/b", OWN)],
)
def test_other_remotes_and_their_issues_are_left_to_others(context_of, remote, env):
    context = context_of(remote, env)

    assert not FORGE.recognises(context.remote, context)
    assert not TRACKER.configured(context)
    for reference in ("42", "PROJ-1", "https://github.com/a/b/issues/1"):
        assert not TRACKER.recognises(reference, context)


@pytest.mark.parametrize(
    ("remote", "env", "said"),
    [
        ("git@gitlab.com:a/b", {"GITLAB_TOKEN": ""}, "GITLAB_TOKEN is not set.\n.*scope api"),
        ("git@gitlab.com:a/b", {"GITLAB_TOKEN": "a\nb"}, "characters that no token has"),
        ("git@gitlab.com:a/b", {"GITLAB_URL": "gitlab.com"}, "GITLAB_URL is not valid"),
        ("git@gitlab.com:a/b", {"GITLAB_REPO": "a/../b"}, "GITLAB_REPO is not a project's path"),
        ("git@gitlab.example.com:a/b", {}, "GITLAB_URL is not set"),
        ("git@example.com:a/b", {"DEVBOT_FORGE": "gitlab", "GITLAB_REPO": "a/b"}, "URL is not set"),
    ],
)
def test_bad_settings_are_named_before_any_request(context_of, remote, env, said):
    context = context_of(remote, {"GITLAB_TOKEN": "dummy"} | env)

    assert FORGE.recognises(context.remote, context)
    with pytest.raises(ConfigError, match=said):
        FORGE.create(context)


def test_an_issue_on_another_instance_is_refused_before_any_request(gitlab, context):
    url = f"{gitlab.storage.url}/a/b/-/issues/1"

    assert TRACKER.recognises(url, context)
    with pytest.raises(ConfigError, match="set GITLAB_URL to another"):
        TRACKER.create(context).fetch(url)
    assert gitlab.storage.requests() == gitlab.requests() == []


def test_a_missing_extra_is_named(context, monkeypatch):
    monkeypatch.setitem(sys.modules, "gitlab", None)

    for spec in (FORGE, TRACKER, *devbot_gitlab.devbot_uploaders()):
        with pytest.raises(ConfigError, match="pip install 'python-gitlab"):
            spec.create(context)


def test_a_page_that_is_not_the_api_is_named(gitlab, forge):
    gitlab.before_effect = lambda request: Reply(200, b"<html>Sign in</html>")

    for use in (forge.check, lambda: forge.find_pull_request("topic")):
        with pytest.raises(ConfigError, match="not what GitLab's API sends"):
            use()


def test_a_write_that_is_redirected_is_not_taken_for_a_success(gitlab, forge, pull):
    elsewhere = {"Location": f"{gitlab.home}/api/v4/projects/77/merge_requests/1"}
    gitlab.fail("PUT", "*", 302, headers=elsewhere)

    with pytest.raises(ConfigError, match="redirected"):
        forge.edit_body(pull, "New.")


@pytest.mark.parametrize(("resets_in", "wait"), [(600, 600), (None, 60)])
def test_a_rate_limit_with_no_retry_after_still_says_how_long(gitlab, forge, resets_in, wait):
    headers = {"RateLimit-Reset": str(int(time.time()) + resets_in)} if resets_in else {}
    gitlab.fail("*", "*", 429, headers=headers)

    with pytest.raises(OutageError) as raised:
        forge.check()

    assert raised.value.retry_after == pytest.approx(wait, abs=50)
