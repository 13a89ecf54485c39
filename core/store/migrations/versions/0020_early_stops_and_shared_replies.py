"""early stops, late clocks and shared replies"""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    for name, kind in (("cases_left", sa.Integer()), ("held_up", sa.Integer()), ("held_up_ms", sa.Float())):
        op.add_column("tasks", sa.Column(name, kind, nullable=False, server_default="0"))
    op.create_index("ix_judge_calls_task_id_question", "judge_calls", ["task_id", "question"])
