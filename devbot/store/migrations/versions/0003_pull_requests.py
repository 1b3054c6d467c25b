"""What agent calls cost, and what became of pull requests."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    """Create the tables, and leave the word "round" to a pull request's follow-ups."""
    op.rename_table("rounds", "shifts")
    op.create_table(
        "spending",
        sa.Column("day", sa.String, primary_key=True),
        sa.Column("usd", sa.Double, nullable=False),
        sa.Column("unpriced_calls", sa.Integer, nullable=False),
    )
    op.create_table(
        "pull_requests",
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
    )
