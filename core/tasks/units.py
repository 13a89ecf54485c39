"""What a task's rates count: its results, or the runs of its conversations."""

from typing import Any

from sqlalchemy import and_, case, func, or_, select
from sqlalchemy.orm import aliased
from sqlmodel import col

from core.store.tables.results import VerdictRow
from core.store.tables.tasks import TaskCaseRow
from core.tasks.plan import Plan
from core.verdicts import Verdict


def units(task_id: int, plan: Plan) -> Any:
    """Return a new alias of VerdictRow that has a row for each unit. Filter it by task, as the table itself."""
    return conversation_runs(task_id) if plan.by_conversation and not plan.user else aliased(VerdictRow)


def conversation_runs(task_id: int) -> Any:
    """Return an alias of VerdictRow that has one row for each conversation, variant and repeat.

    Its `result_id` is the latest turn's, and its `place` the conversation's first in the task. It has no verdict until
    every turn has one, or a running task's early failures would outweigh its passes.
    """
    row = VerdictRow
    turns = select(col(TaskCaseRow.conversation), func.count().label("turns"))
    lengths = turns.where(col(TaskCaseRow.task_id) == task_id).group_by(col(TaskCaseRow.conversation)).subquery()
    keys = [col(row.task_id), col(row.conversation), col(row.variant), col(row.repeat)]

    def verdict(of_turn: Any) -> Any:
        broken = and_(of_turn == Verdict.UNSCORED.value, or_(col(row.evaluator_error), col(row.fault).is_not(None)))
        return case(
            (func.count(of_turn) < func.max(lengths.c.turns), None),
            (_any(of_turn == Verdict.FAIL.value), Verdict.FAIL.value),
            (and_(_any(of_turn == Verdict.PASS.value), ~_any(broken)), Verdict.PASS.value),
            else_=Verdict.UNSCORED.value,
        )

    columns = {
        **{name: _any(getattr(row, name)) for name in ("agent_error", "evaluator_error", "disputed", "annotated")},
        **{name: func.max(getattr(row, name)) for name in ("result_id", "fault", "ended", "turns", "user_check")},
        "place": func.min(row.place),
        "machine": verdict(col(row.machine)),
        "people": case((func.count(col(row.people)) > 0, verdict(func.coalesce(row.people, row.machine)))),
    }
    runs = (
        select(*keys, *(column.label(name) for name, column in columns.items()))
        .join(lengths, lengths.c.conversation == row.conversation)
        .where(col(row.task_id) == task_id)
        .group_by(*keys)
    )
    return aliased(VerdictRow, runs.subquery(), adapt_on_names=True)


def _any(condition: Any) -> Any:
    return func.count(case((condition, 1))) > 0
