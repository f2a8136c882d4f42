"""The first database format."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def required(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def upgrade() -> None:
    op.create_table(
        "inbox",
        *required(sa.Text, "post_id room_id author_id"),
        *required(sa.BigInteger, "created_ms"),
        *required(sa.Boolean, "made_work"),
        sa.PrimaryKeyConstraint("post_id"),
        sa.Index("inbox_by_author", "author_id", "created_ms"),
        sa.Index("inbox_by_room", "room_id", "created_ms"),
    )
    op.create_table(
        "outbox",
        *required(sa.Integer, "seq"),
        *required(sa.Text, "key action agent room_id thread_id text file_name file_text slot"),
        *required(sa.Text, "post_id worker status"),
        *required(sa.Boolean, "doubtful"),
        *required(sa.BigInteger, "created_ms"),
        sa.PrimaryKeyConstraint("seq"),
        sa.UniqueConstraint("key"),
        sa.Index("ix_outbox_post_id", "post_id"),
        sa.Index("ix_outbox_slot", "slot"),
        sa.Index("outbox_by_room", "status", "room_id", "seq"),
    )
    op.create_table(
        "jobs",
        *required(sa.Integer, "seq"),
        *required(sa.Text, "id kind queue lane finding trace status note"),
        *required(sa.JSON, "payload failures"),
        *required(sa.BigInteger, "starts due_ms"),
        sa.PrimaryKeyConstraint("seq"),
        sa.UniqueConstraint("id"),
        sa.Index("ix_jobs_finding", "finding"),
        sa.Index("ix_jobs_lane", "lane"),
        sa.Index("ix_jobs_status", "status"),
    )
    op.create_table(
        "workers",
        *required(sa.Text, "id"),
        *required(sa.BigInteger, "seen_ms"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "events",
        *required(sa.Integer, "seq"),
        *required(sa.BigInteger, "time_ms"),
        *required(sa.Text, "event trace finding"),
        *required(sa.JSON, "fields"),
        sa.PrimaryKeyConstraint("seq"),
        sa.Index("ix_events_event", "event"),
        sa.Index("ix_events_finding", "finding"),
    )
    op.create_table(
        "findings",
        *required(sa.Text, "repo origin title path family priority lifetime kept_until state"),
        *required(sa.Text, "reason helper resume engineer engineer_id room_id base candidate ship"),
        *required(sa.Text, "risk risk_review_on"),
        *required(sa.JSON, "rank detail"),
        *required(sa.Boolean, "present"),
        *required(sa.BigInteger, "queued rounds extensions created_ms changed_ms"),
        sa.Column("number", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("years_late", sa.Float),
        sa.PrimaryKeyConstraint("number"),
        sa.Index("ix_findings_repo", "repo"),
        sa.Index("ix_findings_state", "state"),
    )
    op.create_table(
        "constraints",
        *required(sa.Text, "finding text author author_id post_id"),
        *required(sa.BigInteger, "number"),
        *required(sa.Boolean, "active"),
        sa.PrimaryKeyConstraint("finding", "number"),
    )
    op.create_table(
        "artifacts",
        *required(sa.Integer, "seq"),
        *required(sa.Text, "subject kind"),
        *required(sa.BigInteger, "time_ms"),
        *required(sa.JSON, "body"),
        sa.PrimaryKeyConstraint("seq"),
        sa.Index("artifacts_by_subject", "subject", "kind"),
    )
    op.create_table(
        "leases",
        *required(sa.Text, "finding holder"),
        *required(sa.BigInteger, "token expires_ms"),
        sa.PrimaryKeyConstraint("finding"),
    )
    op.create_table(
        "rooms",
        *required(sa.Text, "subject room_id name link"),
        sa.PrimaryKeyConstraint("subject"),
        sa.Index("ix_rooms_room_id", "room_id"),
    )
    op.create_table(
        "documents", *required(sa.Text, "room name owner content"), sa.PrimaryKeyConstraint("room", "name")
    )
    op.create_table(
        "usage",
        *required(sa.Integer, "seq"),
        *required(sa.Text, "day subject agent model"),
        *required(sa.BigInteger, "tokens"),
        sa.Column("cost", sa.Float),
        sa.PrimaryKeyConstraint("seq"),
        sa.Index("ix_usage_day", "day"),
        sa.Index("ix_usage_subject", "subject"),
    )
    op.create_table("journal", *required(sa.Text, "run entry reply"), sa.PrimaryKeyConstraint("run", "entry"))
    op.create_table(
        "memos", *required(sa.Text, "name"), *required(sa.JSON, "value"), sa.PrimaryKeyConstraint("name")
    )
    op.create_table(
        "local_rooms",
        *required(sa.Text, "name marker creator_id"),
        *required(sa.Boolean, "private archived"),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "local_posts",
        *required(sa.Integer, "seq"),
        *required(sa.Text, "id room_id author_id text thread_id key file_name file_text"),
        *required(sa.BigInteger, "created_ms"),
        *required(sa.Boolean, "edited pinned"),
        sa.PrimaryKeyConstraint("seq"),
        sa.UniqueConstraint("id"),
        sa.Index("ix_local_posts_created_ms", "created_ms"),
        sa.Index("ix_local_posts_key", "key"),
    )
