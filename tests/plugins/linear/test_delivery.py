"""The real command against the fake Linear."""

import re
from pathlib import Path

import pytest

from devbot.delivery.workplace import Workplace


@pytest.fixture(autouse=True)
def on_linear(project, linear):
    project.env |= linear.env
    del project.env["DEVBOT_TASKS_DIR"]


def test_an_issue_becomes_a_pull_request_once(project, linear, issue):
    issue.comment(f"Green, as in ![menu.txt]({linear.upload(b'Sencha')})")
    project.agent.on("implement", "Added tea.", run="env > feature.txt")
    linear.lose_reply_to("commentCreate")

    result = project.deliver(task="eng-1")

    assert (result.code, result.outcome.warnings) == (0, ()), result.stderr
    assert issue.moves == ["In Progress", "In Review"]
    assert [link.url for link in issue.links] == [result.outcome.pr_url]
    (comment,) = issue.bot_comments
    assert "Added tea." in comment
    (prompt,) = project.agent.prompts("implement")
    assert "It should be hot." in prompt
    assert Path(re.search(r"menu.txt: `(.*)`", prompt)[1]).read_bytes() == b"Sencha"
    assert "LINEAR_API_KEY" not in project.remote_git("show", "devbot/eng-1:feature.txt")

    writes = len(linear.writes)
    assert project.deliver(task=linear.url_of(issue)).outcome == result.outcome
    assert len(linear.writes) == writes


def test_a_url_without_a_key_says_where_to_get_one(project, linear, issue):
    del project.env["LINEAR_API_KEY"]

    result = project.deliver(task=linear.url_of(issue))

    assert result.code == 2
    assert "LINEAR_API_KEY is not set" in result.stderr


def test_a_query_goes_to_linear_though_the_remote_is_on_github(project, issue):
    project.git("remote", "set-url", "origin", "git@github.com:acme/widgets.git")
    place = Workplace.open(project.checkout, project.env)

    assert place.tracker_for(None).name == "linear"
