from pathlib import Path

import pytest
from devbot_linear import devbot_trackers

from devbot.api import AdapterContext
from tests.fakes.linear import FakeLinear


@pytest.fixture
def linear():
    with FakeLinear() as linear:
        yield linear


@pytest.fixture
def tracker_with(linear):
    (spec,) = devbot_trackers()
    return lambda **env: spec.create(AdapterContext(linear.env | env, Path(), Path()))


@pytest.fixture
def tracker(tracker_with):
    return tracker_with()


@pytest.fixture
def issue(linear):
    return linear.add_issue("ENG-1", "Add tea", "It should be hot.", labels=["devbot"])


@pytest.fixture
def task(tracker, issue):
    return tracker.fetch(issue.key)
