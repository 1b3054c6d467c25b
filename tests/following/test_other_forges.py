"""The local forge and GitLab, by hand and beside a worker."""

from types import SimpleNamespace

import pytest

from tests.fakes.gitlab import FakeGitLab
from tests.fakes.local import LocalPeople, file_of
from tests.fleet.scene import Fleet
from tests.following.conversation import hold_conversation

pytestmark = pytest.mark.slow


@pytest.fixture
def gitlab(project):
    with FakeGitLab(project.remote) as gitlab:
        gitlab.on_rerun = lambda commit, name: gitlab.set_check(
            commit, name, "failed", "No LICENCE file."
        )
        yield gitlab


def test_from_an_issue_to_its_merge_on_gitlab(project, gitlab):
    fleet = Fleet(project)
    source = {"name": "gl", "tracker": "gitlab", "task_query": "label:devbot", "repo": "app"}
    fleet.configure(
        repos=[{"name": "app", "remote": gitlab.clone_url, "env": gitlab.env}],
        sources=[source | {"env": gitlab.env}],
    )
    issue = gitlab.add_issue(labels=["devbot"])

    hold_conversation(fleet, gitlab, "gl-1", 1, lambda: issue.labels)


def test_a_review_a_check_and_a_merge_on_the_local_forge(project):
    fleet, people = Fleet(project), LocalPeople(project.home, project.remote)
    people.push("main", {".devbot/settings.json": '{"statuses": {"done": "Done"}}'})
    fleet.ticket("A-1")
    fleet.once()
    entry = fleet.entry("A-1")
    pull = SimpleNamespace(url=entry.pr_url, branch=entry.branch, base="main")
    fleet.agent.on("follow-up", "### Reply 1\nSorted.", write={"sorted.txt": "x"})
    fleet.agent.on("follow-up", "Mended.", write={"mended.txt": "x"})

    people.comment_on_line(pull, "feature.txt", 1, "Sort these.")
    by_path = project.devbot("follow-up", str(file_of(pull)), "--json").outcome
    assert (by_path.task, by_path.status) == ("A-1", "delivered")
    again = project.devbot("follow-up", pull.url, "--json").outcome
    assert (again.task, again.status, again.run_id) == ("A-1", "unchanged", None)
    people.set_check(people.tip(pull.branch), "test", "failed", "3 != 4")
    fleet.once()
    people.merge(pull)
    fleet.once()

    said = [file.read_text() for file in sorted(file_of(pull).parent.glob("1.comment-*"))]
    assert [("Sorted." in each, "Mended." in each) for each in said[1:]] == [(1, 0), (0, 1)]
    assert "status: Done" in (fleet.tickets / "A-1.md").read_text()
    assert [(each.state, each.rounds) for each in fleet.pulls()] == [("merged", 2)]
