"""job roles and events"""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("role", sa.Integer(), server_default="3", nullable=False))
    op.add_column("notices", sa.Column("event", sa.Text(), nullable=True))
