import threading

import pytest

from devbot.core import limits
from devbot.core.errors import ConfigError, NotFoundError, OutageError, ServiceError
from tests.fakes.server import DROP

SECONDARY = {"message": "You have exceeded a secondary rate limit. Please wait a few minutes."}


@pytest.mark.parametrize("drop", [False, True])
def test_a_comment_whose_reply_is_lost_is_posted_once(github, client, drop):
    issue = github.add_issue()
    github.lose_reply("POST", "*/comments", drop=drop)

    with pytest.raises(OutageError, match="comment on acme/widgets#1"):
        client.add_comment(issue.number, "Done.")

    assert [(each.body, each.own_account) for each in client.comments(1)] == [("Done.", True)]


@pytest.mark.parametrize(
    ("status", "body", "headers", "wait"),
    [
        (403, SECONDARY, {"Retry-After": "17"}, 17),
        (403, SECONDARY, {}, 60),
        (429, b"Slow down", {"Retry-After": "soon"}, 60),
        (503, b"<html>Unavailable</html>", {"Retry-After": "5"}, 5),
        (500, b"", {}, None),
        (200, b'{"id": 1, "full_na', {}, None),
    ],
)
def test_a_passing_fault_is_an_outage_after_one_request(
    github, client, status, body, headers, wait
):
    github.fail("GET", "*", status, body=body, headers=headers)

    with pytest.raises(OutageError) as raised:
        client.describe()

    assert raised.value.retry_after == wait
    assert len(github.exchanges) == 1


def test_a_spent_primary_limit_says_when_it_resets(github, client):
    github.requests_left = 0

    with pytest.raises(OutageError, match="API rate limit exceeded") as raised:
        client.describe()

    assert raised.value.retry_after == pytest.approx(github.limit_resets_in, rel=0.1)


def test_a_silent_server_is_given_up_on(github, client_with, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_SECONDS", 1)
    given_up = threading.Event()
    github.before_effect = lambda request: given_up.wait(30) and DROP

    with pytest.raises(OutageError, match="Timeout"):
        client_with(github.env).describe()
    given_up.set()


def test_a_missing_repository_is_named(github, client_with):
    with pytest.raises(NotFoundError, match=r"(?s)acme/typo.*GITHUB_TOKEN can see it"):
        client_with(github.env, "acme/typo").describe()


def test_a_page_in_place_of_the_api_points_at_the_variable(github, client):
    github.fail("GET", "*", 200, body=b"<html>Sign in</html>")

    with pytest.raises(ConfigError, match="GITHUB_API_URL"):
        client.describe()


def test_the_token_does_not_follow_a_link_to_another_server(github, client):
    client.describe()
    link = f'<{github.storage.url}/api/v3/more>; rel="next"'
    github.fail("GET", "*/comments", 200, body=[{"id": 1}], headers={"Link": link})

    with pytest.raises(ConfigError, match="leads elsewhere"):
        client.comments(1)
    assert github.storage.exchanges == []


def test_a_list_past_the_limit_of_pages_is_given_up_on(github, client, monkeypatch):
    monkeypatch.setattr(limits, "PAGES", 1)
    issue = github.add_issue()
    for _ in range(101):
        github.comment(issue, "Again.")

    with pytest.raises(ServiceError, match="more than 1 pages"):
        client.comments(issue.number)
