"""The dashboard's read model. It starts empty, and is filled from the journal as it is read."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    """Create the tables, and the marks of what they have taken in."""
    op.add_column("runs", sa.Column("summary_seq", sa.Integer, nullable=False, server_default="0"))
    _index_some("ix_runs_behind", "runs", "number", "summary_seq != last_seq")
    mark = sa.Column("tallied_state", sa.String, nullable=False, server_default="")
    op.add_column("pull_requests", mark)
    _index_some("ix_pull_requests_untallied", "pull_requests", "task_id", "tallied_state != state")

    op.create_table(
        "summaries",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("task_id", sa.String, nullable=False, index=True),
        sa.Column("is_follow_up", sa.Boolean, nullable=False),
        sa.Column("facts", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_table(
        "terms",
        sa.Column("term", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tallies",
        sa.Column("span", sa.Integer, primary_key=True),
        sa.Column("start", sa.Integer, primary_key=True),
        sa.Column("repo", sa.String, primary_key=True),
        sa.Column("agent", sa.String, primary_key=True),
        sa.Column("counts", sa.Text, nullable=False),
    )
    op.create_table(
        "tallied",
        sa.Column("task_id", sa.String, primary_key=True),
        sa.Column("cells", sa.Text, nullable=False),
    )


def _index_some(name: str, table: str, column: str, where: str) -> None:
    rows = sa.text(where)
    op.create_index(name, table, [column], sqlite_where=rows, postgresql_where=rows)
