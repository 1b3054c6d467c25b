"""What people do while a round is under way."""

import pytest

from tests.forking import wait_for


@pytest.fixture
def meanwhile(project, github, pr):
    """Start a round, do something while its agent works, and return its result."""

    def run(action):
        reached, gate = project.folder / "reached", project.folder / "gate"
        wait = f"touch {reached}; until [ -e {gate} ]; do sleep 0.05; done"
        project.agent.on("follow-up", write={"more.txt": "x"}, run=wait)
        github.comment(pr.pull, "@devbot do more")
        command = project.start("follow-up", pr.url, "--json")
        wait_for(reached)
        action()
        gate.touch()
        return command.wait()

    return run


@pytest.mark.parametrize("end", ["merge", "close"])
def test_nothing_is_pushed_to_a_pull_request_that_has_ended(project, github, pr, meanwhile, end):
    def end_it():
        getattr(github, end)(pr.pull)
        project.remote_git("branch", "-D", pr.branch)

    project.settings(statuses={"done": "Done"})

    assert meanwhile(end_it).outcome.status == "cancelled"
    assert (project.pushed_branches, pr.said(), len(github.pulls)) == ([], [], 1)

    assert pr.follow_up().outcome.reason == f"The pull request was {end}d."
    assert project.ticket().status == ("Done" if end == "merge" else "In Review")
    assert list((project.home / "worktrees").glob("[!.]*")) == []
    project.deliver()
    assert len(github.pulls) == 1


def test_a_persons_commit_is_kept(github, pr, meanwhile):
    assert meanwhile(lambda: github.push(pr.branch, {"theirs.txt": "x"})).code == 0
    assert (pr.show("theirs.txt"), pr.show("more.txt")) == ("x", "x")


def test_commits_that_a_person_took_out_do_not_come_back(project, github, pr, meanwhile):
    other = github.push("other")

    result = meanwhile(lambda: project.remote_git("branch", "-f", pr.branch, other))

    assert ("Someone rewrote" in result.outcome.reason, pr.head) == (True, other)
