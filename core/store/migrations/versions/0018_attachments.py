"""attachments"""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.create_table(
        "attachments",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("media_type", sa.Text(), nullable=False),
        sa.Column("file_id", sa.Integer(), nullable=False),
        sa.Column("held_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("thumbnail", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["file_id"], ["files.id"], name="fk_attachments_file_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("sha256", name="pk_attachments"),
    )
    op.create_index("ix_attachments_file_id", "attachments", ["file_id"])
    op.create_table(
        "attachment_uses",
        sa.Column("case_row_id", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["case_row_id"], ["cases.id"], name="fk_attachment_uses_case_row_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["sha256"], ["attachments.sha256"], name="fk_attachment_uses_sha256"),
        sa.PrimaryKeyConstraint("case_row_id", "sha256", name="pk_attachment_uses"),
    )
    op.create_index("ix_attachment_uses_sha256", "attachment_uses", ["sha256"])
