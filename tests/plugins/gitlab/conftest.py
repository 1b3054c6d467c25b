import pytest
from devbot_gitlab.forge import GitLabForge
from devbot_gitlab.tracker import GitLabTracker

from devbot.api import AdapterContext, Remote
from tests.fakes.gitlab import FakeGitLab
from tests.fakes.gitlab_contract import violations


@pytest.fixture
def gitlab():
    with FakeGitLab() as gitlab:
        yield gitlab
        assert violations(gitlab) == []


@pytest.fixture
def context(gitlab, tmp_path):
    remote, statuses = Remote.parse(gitlab.clone_url), ("To Do", "In Progress", "In Review")
    return AdapterContext(gitlab.env, tmp_path, tmp_path, remote=remote, statuses=statuses)


@pytest.fixture
def forge(context):
    return GitLabForge(context)


@pytest.fixture
def tracker(context):
    return GitLabTracker(context)


@pytest.fixture
def pull(gitlab, forge):
    return forge.pull_request(gitlab.add_pull("topic").number)


class Faults:
    def __init__(self, gitlab):
        self._gitlab = gitlab

    def rate_limit(self, seconds):
        wait = {"Retry-After": str(seconds)}
        self._gitlab.fail("*", "*", 429, body=b"Retry later\n", headers=wait)

    def lose_reply(self):
        self._gitlab.lose_reply("P*", "*/v4/*")

    def expire_credential(self):
        self._gitlab.scopes = None


@pytest.fixture
def faults(gitlab):
    return Faults(gitlab)
