"""A pull request from its issue to its merge, on a real Gitea."""

import pytest

from tests.conftest import QuickProject
from tests.fleet.scene import Fleet
from tests.following.conversation import hold_conversation
from tests.real.gitea import serve


@pytest.fixture
def project(tmp_path, fork_server):
    project = QuickProject(tmp_path, fork_server)
    yield project
    for command in project.started:
        command.kill()


def test_from_an_issue_to_its_merge(project):
    with serve() as gitea:
        repository, fleet = gitea.repository(private=True), Fleet(project)
        project.env |= {"GITEA_URL": gitea.url, "GITEA_TOKEN": gitea.bot.token}
        fleet.configure(
            defaults={"tracker": "gitea", "task_query": "label:devbot", "poll_interval": 0.5},
            repos=[{"name": "app", "remote": f"{repository.url}.git"}],
        )
        issue = repository.issue(labels=[repository.label("devbot")])

        merge, *parents = hold_conversation(
            fleet, repository, f"gitea-{issue}", issue + 1, lambda: repository.labels_on(issue)
        )

        commit = repository("GET", f"/git/commits/{merge}")
        assert [each["sha"] for each in commit["parents"]] == parents
        [status] = repository("GET", f"/commits/{merge}/statuses")
        assert (status["context"], status["status"]) == ("devbot/evidence", "success")
