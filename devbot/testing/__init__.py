"""Fixtures and conformance suites for testing plugins.

With `pytest_plugins = ["devbot.testing"]` in a conftest.py, tests get `devbot_project`.
"""

from pathlib import Path

import pytest

from devbot.testing.project import Project, Result
from devbot.testing.scripted import ScriptedAgent, verdict

_SUITES = ("agents", "following", "forges", "forge_strain", "trackers", "tracker_strain")
pytest.register_assert_rewrite(*(f"{__name__}.{suite}" for suite in _SUITES))

__all__ = ["Project", "Result", "ScriptedAgent", "devbot_project", "verdict"]


@pytest.fixture
def devbot_project(tmp_path: Path) -> Project:
    """A repository with a local remote, a Markdown ticket and a scripted agent."""
    return Project(tmp_path)
