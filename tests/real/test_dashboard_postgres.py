"""The read model and the dashboard on a real PostgreSQL."""

import re

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from devbot.store import schema
from devbot.store.migrations import upgrade
from devbot.store.store import Store
from tests.conftest import QuickProject
from tests.dashboard.scene import dashboard
from tests.dashboard.test_read_model import *  # noqa: F403
from tests.fleet.scene import Fleet, until
from tests.real.postgres import PASSWORD, serve


@pytest.fixture(scope="module")
def postgres():
    with serve() as postgres:
        yield postgres


@pytest.fixture
def store(postgres):
    with Store(postgres.database()) as store:
        yield store


def test_the_migrations_make_the_schema_that_a_new_store_gets(postgres):
    engine = sa.create_engine(postgres.database().replace("://", "+psycopg://"))
    with engine.begin() as connection:
        upgrade(connection, None)

        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    engine.dispose()


def test_another_hosts_run_is_watched_cancelled_retried_and_read(postgres, tmp_path, fork_server):
    project, url = QuickProject(tmp_path, fork_server), postgres.database()
    project.env["DEVBOT_DATABASE_URL"] = url
    fleet = Fleet(project)
    fleet.gate(first="echo Thinking")
    fleet.agent.on("implement", write={"far.txt": "away\n"})
    fleet.ticket("A-1")
    worker = fleet.start()

    try:
        with dashboard({"HOME": str(tmp_path / "laptop"), "DEVBOT_DATABASE_URL": url}) as page:
            fleet.until(fleet.at_gate)
            run_id = page.json("/api/now")["running"]["first"][0]["run"]["run_id"]
            assert "running on another host" in page.words(f"/runs/{run_id}")

            assert page.act(run_id, "cancel").json()["run"]["state"] == "cancelled"
            until(lambda: page.act(run_id, "retry").ok)
            until(lambda: page.json("/api/runs?state=delivered")["runs"])

            assert re.search("far.txt.*away", page.words(f"/runs/{run_id}/diff"))
            assert "Done." in page.words(f"/runs/{run_id}/transcript")
    finally:
        worker.kill()


def test_an_outage_is_told_at_once_and_outlived(postgres, tmp_path):
    with dashboard({"HOME": str(tmp_path), "DEVBOT_DATABASE_URL": postgres.database()}) as page:
        postgres.stop()
        try:
            replies = [page.get(path) for path in ("/healthz", "/runs")]
        finally:
            postgres.start()

        assert [(it.status_code, PASSWORD in it.text) for it in replies] == [(503, False)] * 2
        assert page.get("/healthz").ok
