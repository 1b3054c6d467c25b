"""The tables. A change here needs a migration, and `REVISION` names the newest."""

from typing import Any

import sqlalchemy as sa

REVISION = "0005"

metadata = sa.MetaData()

# What the read model has yet to take in: see `summaries.py`.
_IS_BEHIND = sa.text("summary_seq != last_seq")
_IS_UNTALLIED = sa.text("tallied_state != state")

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.String, nullable=False, unique=True),
    sa.Column("task_id", sa.String, nullable=False, index=True),
    sa.Column("task_key", sa.String, nullable=False),
    sa.Column("repository", sa.String, nullable=False, index=True),
    sa.Column("branch", sa.String),
    # The chain's end, without which a journal could lose its last entries unseen.
    sa.Column("last_seq", sa.Integer, nullable=False),
    sa.Column("last_hash", sa.String, nullable=False),
    sa.Column("summary_seq", sa.Integer, nullable=False, server_default="0"),
    sa.Index("ix_runs_behind", "number", sqlite_where=_IS_BEHIND),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("run_id", sa.String, sa.ForeignKey("runs.id"), primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("type", sa.String, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("previous_hash", sa.String, nullable=False),
    sa.Column("hash", sa.String, nullable=False),
)

blobs = sa.Table(
    "blobs",
    metadata,
    sa.Column("digest", sa.String, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

hosts = sa.Table(
    "hosts",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("home", sa.String, nullable=False),
    sa.Column("name", sa.String, nullable=False),
    sa.Column("max_concurrency", sa.Integer, nullable=False),
    sa.Column("beat_at", sa.Double, nullable=False),
    sa.Column("expires_at", sa.Double, nullable=False),
)

leases = sa.Table(
    "leases",
    metadata,
    sa.Column("task_id", sa.String, primary_key=True),
    sa.Column("token", sa.String, nullable=False),
    sa.Column("home", sa.String, nullable=False),
    sa.Column("host", sa.String, sa.ForeignKey("hosts.id", ondelete="CASCADE")),
    sa.Column("renewed_at", sa.Double, nullable=False),
    sa.Column("cancellation", sa.Text),
)

shifts = sa.Table(
    "shifts",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("setting", sa.String, nullable=False),
    sa.Column("due_at", sa.Double, nullable=False),
    sa.Column("claim", sa.BigInteger, nullable=False),
    sa.Column("done_at", sa.Double),
    sa.Column("found", sa.Integer),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("error", sa.Text),
)

tickets = sa.Table(
    "tickets",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.String, nullable=False, unique=True),
    sa.Column("source", sa.String, nullable=False),
    sa.Column("reference", sa.Text, nullable=False),
    sa.Column("key", sa.String, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("url", sa.Text),
    sa.Column("repo", sa.String),
    sa.Column("rank", sa.Integer, nullable=False),
    sa.Column("state", sa.String, nullable=False, index=True),
    sa.Column("reason", sa.Text),
    sa.Column("version", sa.String),
    sa.Column("tried", sa.String),
    sa.Column("job", sa.String),
    sa.Column("sent", sa.Boolean, nullable=False),
    sa.Column("retries", sa.Integer, nullable=False),
    sa.Column("due_at", sa.Double, index=True),
    sa.Column("watched_until", sa.Double, index=True),
    sa.Column("run_id", sa.String),
    sa.Column("branch", sa.String),
    sa.Column("pr_url", sa.Text),
    sa.Column("pr_open", sa.Boolean, nullable=False, index=True),
    sa.Column("updated_at", sa.Double, nullable=False),
)

spending = sa.Table(
    "spending",
    metadata,
    sa.Column("day", sa.String, primary_key=True),
    sa.Column("usd", sa.Double, nullable=False),
    sa.Column("unpriced_calls", sa.Integer, nullable=False),
)

pull_requests = sa.Table(
    "pull_requests",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("task_id", sa.String, nullable=False, index=True),
    sa.Column("run_id", sa.String, nullable=False),
    sa.Column("repository", sa.String, nullable=False),
    sa.Column("repo", sa.String),
    sa.Column("branch", sa.String, nullable=False),
    sa.Column("state", sa.String, nullable=False),
    sa.Column("opened_at", sa.Double, nullable=False),
    sa.Column("ended_at", sa.Double),
    sa.Column("is_watched", sa.Boolean, nullable=False, index=True),
    sa.Column("rounds", sa.Integer, nullable=False),
    sa.Column("cost_usd", sa.Double),
    sa.Column("version", sa.String),
    sa.Column("head", sa.String),
    sa.Column("head_since", sa.Double),
    sa.Column("tallied_state", sa.String, nullable=False, server_default=""),
    sa.Index("ix_pull_requests_untallied", "task_id", sqlite_where=_IS_UNTALLIED),
)

summaries = sa.Table(
    "summaries",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("task_id", sa.String, nullable=False, index=True),
    sa.Column("is_follow_up", sa.Boolean, nullable=False),
    sa.Column("facts", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
)

terms = sa.Table(
    "terms",
    metadata,
    sa.Column("term", sa.String, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sqlite_with_rowid=False,
)

tallies = sa.Table(
    "tallies",
    metadata,
    sa.Column("span", sa.Integer, primary_key=True),
    sa.Column("start", sa.Integer, primary_key=True),
    sa.Column("repo", sa.String, primary_key=True),
    sa.Column("agent", sa.String, primary_key=True),
    sa.Column("counts", sa.Text, nullable=False),
)

tallied = sa.Table(
    "tallied",
    metadata,
    sa.Column("task_id", sa.String, primary_key=True),
    sa.Column("cells", sa.Text, nullable=False),
)

notes = sa.Table(
    "notes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("repository", sa.String, nullable=False, index=True),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("run_id", sa.String),
    sa.Column("written", sa.Double, nullable=False),
    # An id that a person has seen must never come to mean another note.
    sqlite_autoincrement=True,
)

versions = sa.Table(
    "alembic_version",
    sa.MetaData(),
    sa.Column("version_num", sa.String(32), primary_key=True),
)


@sa.event.listens_for(metadata, "before_create")
def _keep_indexes_partial(_: sa.MetaData, connection: sa.Connection, **__: Any) -> None:
    """To name `postgresql_where` above would have every command import that dialect."""
    for table in metadata.tables.values():
        for index in table.indexes:
            condition = index.dialect_options["sqlite"]["where"]
            index.dialect_options[connection.dialect.name]["where"] = condition
