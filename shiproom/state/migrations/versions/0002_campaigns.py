"""A finding may belong to a campaign."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("findings", sa.Column("campaign", sa.BigInteger, nullable=False, server_default="0"))
