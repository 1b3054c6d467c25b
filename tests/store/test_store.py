import sqlite3
from contextlib import nullcontext

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from devbot.core import events
from devbot.core.errors import ConfigError, DevbotError
from devbot.core.secrets import Secrets
from devbot.store import schema
from devbot.store.journal import Journal
from devbot.store.migrations import upgrade
from devbot.store.schema import metadata
from devbot.store.shifts import Shifts
from devbot.store.store import BranchTakenError, Store

NAMES = dict.fromkeys(["task_id", "ticket_id", "task_key", "reference", "tracker", "topic"], "x")


@pytest.fixture
def database(tmp_path):
    with Store(tmp_path / "devbot.db") as store:
        journal = Journal(store, "run", Secrets())
        journal.record(events.RunStarted(**NAMES, repository="/", origin=None))
        for number in range(2, 6):
            journal.record(events.Warned(text=f"Warning {number}"))
        store.put(b"content")
    return tmp_path / "devbot.db"


def tamper(database, statement):
    with sqlite3.connect(database) as connection:
        connection.executescript(statement)


def test_the_migrations_make_the_schema_that_a_new_store_gets():
    with sa.create_engine("sqlite://").begin() as connection:
        upgrade(connection, None)
        migrated = MigrationContext.configure(connection)

        assert migrated.get_current_revision() == schema.REVISION
        assert compare_metadata(migrated, schema.metadata) == []


def test_a_store_from_a_newer_devbot_is_refused(database):
    tamper(database, "UPDATE alembic_version SET version_num = '9999'")

    with pytest.raises(ConfigError, match="newer devbot"):
        Store(database)


@pytest.mark.parametrize(
    ("statement", "faults"),
    [
        ("SELECT 1", []),
        ("UPDATE events SET body = replace(body, 'Warning 3', 'Fine')", ["Entry 3 was altered."]),
        ("UPDATE events SET type = 'run.reported' WHERE seq = 3", ["Entry 3 was altered."]),
        ("DELETE FROM events WHERE seq = 1", ["Entry 1 is missing."]),
        ("DELETE FROM events WHERE seq = 3", ["Entry 3 is missing."]),
        ("DELETE FROM events WHERE seq = 5", ["Entry 5 is missing."]),
        (
            "DELETE FROM events WHERE seq = 4; UPDATE events SET seq = 4 WHERE seq = 5;"
            "UPDATE runs SET last_seq = 4",
            ["Entry 3 was altered."],
        ),
    ],
)
def test_audit(database, statement, faults):
    tamper(database, statement)

    with Store(database) as store:
        assert store.audit("run") == faults


def test_altered_content_is_refused(database):
    with Store(database) as store:
        digest = store.put(b"content")
        tamper(database, "UPDATE blobs SET content = x'00'")

        with pytest.raises(DevbotError, match="altered"):
            store.get(digest)


def test_text_that_utf_8_cannot_hold_is_stored(database):
    with Store(database) as store:
        Journal(store, "run", Secrets()).record(events.Warned(text="caf\udce9"))

        assert store.history("run").events[-1].text == "caf?"


def test_a_store_of_the_first_schema_opens_whole(database):
    later = [table for table in metadata.tables if table not in ("runs", "events", "blobs")]
    tamper(database, "".join(f"DROP TABLE {table};" for table in later))
    tamper(database, "DROP INDEX ix_runs_behind; ALTER TABLE runs DROP COLUMN summary_seq")
    tamper(database, "UPDATE alembic_version SET version_num = '0001'")

    with Store(database) as store:
        assert (len(store.history("run").events), store.audit("run")) == (5, [])
        assert Shifts(store.database).all() == {}


def test_only_one_of_the_hosts_that_find_a_round_due_claims_it(database):
    with Store(database) as store:
        shifts = Shifts(store.database)
        for _ in range(2):
            seen = shifts.all().get("poll")
            claims = [shifts.claim("poll", seen, setting="", due_at=1) for _ in range(3)]

            assert claims == [True, False, False]


def test_two_tasks_cannot_claim_one_branch(database):
    origin = events.Origin(base="main", base_commit="a", branch="devbot/gh-1", start_commit="a")
    with Store(database) as store:
        for run_id, task_id in [("a", "one"), ("b", "one"), ("c", "other")]:
            started = events.RunStarted(
                **NAMES | {"task_id": task_id}, repository="/", origin=origin
            )
            with pytest.raises(BranchTakenError) if task_id == "other" else nullcontext():
                Journal(store, run_id, Secrets()).record(started)
