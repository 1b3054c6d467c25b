import textwrap

import pytest

from devbot.testing import Project
from tests.forking import ForkServer

LONG_RUNS = (
    "examples/",
    "tests/compatibility/",
    "tests/delivery/test_crashes.py",
    "tests/following/",
    "tests/git/test_hooks.py",
    "tests/git/test_repository_kinds.py",
    "tests/orchestration/",
    "tests/plugins/test_otel.py",
    "tests/plugins/test_s3.py",
    "tests/steps/test_prove.py",
)
"""Where a test runs devbot many times, starts many processes, or imports a large library."""


class QuickProject(Project):
    """The kit's project, with commands that are forked and can be signalled."""

    def __init__(self, folder, server):
        super().__init__(folder)
        self._server = server
        self.started = []

    def start(self, *arguments, cwd=None):
        self.started.append(self._server.start(arguments, cwd or self.checkout, self.env))
        return self.started[-1]

    def devbot(self, *arguments, cwd=None):
        return self.start(*arguments, cwd=cwd).wait()

    def hook(self, name, script):
        self.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})

    def plugin(self, source, name="plugin.py"):
        """Write a plugin that has all of the API's names, and return its path for `plugins`."""
        path = f".devbot/plugins/{name}"
        self.write({path: "from devbot.api import *\n" + textwrap.dedent(source)})
        return path

    def worktree(self, result):
        return self.home / "worktrees" / result.outcome.run_id


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as slow each test that has a fleet, which takes seconds to start, or long runs."""
    for item in items:
        has_long_runs = "project" in item.fixturenames and item.nodeid.startswith(LONG_RUNS)
        if "fleet" in item.fixturenames or has_long_runs:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def fork_server(tmp_path_factory):
    server = ForkServer(tmp_path_factory.mktemp("commands"))
    yield server
    server.close()


@pytest.fixture
def project(tmp_path, fork_server):
    project = QuickProject(tmp_path, fork_server)
    yield project
    for command in project.started:
        command.kill()
