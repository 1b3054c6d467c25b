"""Every release's store still opens, in another place, and its work goes on."""

import json

import pytest

from devbot.core.events import Warned
from tests.compatibility import sample


@pytest.mark.parametrize("release", sorted(each.name for each in sample.STORES.iterdir()))
def test_a_waiting_run_resumes_and_an_open_pull_request_is_followed(project, release):
    with sample.workspace(project) as github:
        sample.restore(sample.STORES / release, project, github)
        delivered, waiting = project.history("gh-1"), project.history("gh-2")
        (pull,), issue = github.pulls, github.issues[2]
        assert (waiting.finished.status, pull.state) == ("waiting", "open")

        github.add_comment(issue, "Oolong.").created = "2030-01-01T00:00:00Z"
        github.review(pull, "Say it in French.").created = "2030-01-01T00:00:00Z"
        ended = project.devbot("worker", "--once")
        assert ended.code == 0, ended.stderr

    resumed = project.history("gh-2")
    assert (resumed.started, resumed.finished.status) == (waiting.started, "delivered")
    assert not resumed.all(Warned)
    assert project.agent.calls("gh-2") == ["implement", "verify"]
    assert all(it in project.agent.prompts("implement")[0] for it in (sample.QUESTION, "Oolong."))
    assert project.pushed_files("devbot/gh-2") == ["cup.txt", "feature.txt"]
    assert project.pushed_files("devbot/gh-1") == ["follow-up.txt", "greeting.txt"]
    assert [each.branch for each in github.pulls] == ["devbot/gh-1", "devbot/gh-2"]
    for run in (delivered, waiting):
        audit = project.devbot("runs", "audit", run.started.run_id, "--json")
        assert json.loads(audit.stdout)["intact"]
