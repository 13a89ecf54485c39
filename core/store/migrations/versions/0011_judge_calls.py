"""judge calls"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "judge_calls",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("task_id", sa.Integer(), nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("evaluator", sa.Integer(), nullable=True),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.Column("tokens_in", sa.Integer(), nullable=True),
        sa.Column("tokens_out", sa.Integer(), nullable=True),
        sa.Column("tokens", sa.Integer(), nullable=True),
        sa.Column("question", sa.Text(), nullable=True),
        sa.Column("finish_reason", sa.Text(), nullable=True),
        sa.Column("reply", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("fk_judge_calls_task_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_judge_calls")),
        sqlite_autoincrement=True,
    )
    figures = ["task_id", "evaluator", "calls", "tokens_in", "tokens_out", "tokens"]
    op.create_index("ix_judge_calls_figures", "judge_calls", figures)
    op.create_index(op.f("ix_judge_calls_task_id_place"), "judge_calls", ["task_id", "place"])

    # Until now a judge's tokens stood on its scores and preferences, each with the list of its replies.
    sqlite = op.get_bind().dialect.name == "sqlite"
    replies = "json_array_length(paid.detail, '$.replies')" if sqlite else "json_array_length(paid.detail -> 'replies')"
    for source, place, evaluator in (
        ("scores AS paid JOIN results ON results.id = paid.result_id", "results.place", "paid.evaluator"),
        ("preferences AS paid", "paid.place", "CAST(NULL AS INTEGER)"),
    ):
        op.execute(
            "INSERT INTO judge_calls (task_id, place, evaluator, calls, tokens_in, tokens_out, tokens) "
            f"SELECT paid.task_id, {place}, {evaluator}, {replies}, paid.tokens_in, paid.tokens_out, "
            f"paid.tokens_in + paid.tokens_out FROM {source} WHERE {replies} > 0"
        )
