import pytest

from tests.fakes.github import FakeGitHub
from tests.fleet.scene import Fleet


@pytest.fixture
def github(project):
    with FakeGitHub(project.remote) as github:
        project.env |= github.env | {"DEVBOT_FORGE": "github"}
        yield github


@pytest.fixture
def fleet(project, github):
    fleet = Fleet(project)
    fleet.configure(repos=[{"name": "app", "remote": github.clone_url, "env": github.env}])
    return fleet


class Opened:
    """A pull request that a direct run has opened."""

    branch = "devbot/task-1"

    def __init__(self, project, github, *flags):
        self.project, self.github = project, github
        self.url = project.deliver("--skip-clarity-check", *flags).outcome.pr_url
        [self.pull] = github.pulls

    def follow_up(self, *flags):
        return self.project.devbot("follow-up", self.url, "--json", *flags)

    @property
    def head(self):
        return self.github.tip(self.branch)

    def said(self, thread=None):
        """What devbot's account has said, less the evidence."""
        posts = self.github.said_in(self.pull, thread)
        ours = [body for author, body in posts if author == self.github.login]
        return [body for body in ours if not body.startswith("### Evidence")]

    def show(self, path):
        return self.project.remote_git("show", f"{self.branch}:{path}")


@pytest.fixture
def open_pr(project, github):
    return lambda *flags: Opened(project, github, *flags)


@pytest.fixture
def pr(open_pr):
    return open_pr()
