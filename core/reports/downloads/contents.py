"""What a task's results hold beside their outputs. A spreadsheet has a column only for what is there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Text, case, cast, func, select
from sqlmodel import col

from core.store.database import reading
from core.store.tables.results import ResultRow, TurnRow, VerdictRow


@dataclass(frozen=True)
class Contents:
    #: Of tool_calls, context, reasoning and state.
    keys: set[str]
    user_check: bool
    #: The names of the further output fields.
    fields: list[str]


def contents(task_id: int) -> Contents:
    current = (col(VerdictRow.task_id) == task_id, col(ResultRow.id) == VerdictRow.result_id)
    fields = col(ResultRow.detail)["fields"]
    named = select(fields).where(*current, fields.as_string().is_not(None))
    checked = select(func.count(col(VerdictRow.user_check))).where(col(VerdictRow.task_id) == task_id)
    with reading() as session:
        connection = session.connection()
        held = _held(connection, ResultRow, ("tool_calls", "context", "reasoning", "state"), *current)
        # One turn of a scenario may show what is unknown for the whole.
        turns = (col(TurnRow.task_id) == task_id, col(TurnRow.superseded_at).is_(None))
        held |= _held(connection, TurnRow, ("tool_calls", "context"), *turns)
        filled = connection.execute(named.execution_options(yield_per=500)).scalars()
        names = {name for each in filled for name, value in each.items() if value}
        return Contents(held, bool(connection.scalar(checked)), sorted(names))


def _held(connection: Connection, table: Any, keys: Sequence[str], *conditions: Any) -> set[str]:
    """Return the keys under which some row's detail holds anything. An empty state is still a state."""
    texts = {key: cast(table.detail[key].as_string(), Text) for key in keys}
    held = (text.is_not(None) if key == "state" else text.not_in(["", "[]"]) for key, text in texts.items())
    counts = connection.execute(select(*(func.count(case((each, 1))) for each in held)).where(*conditions)).one()
    return {key for key, count in zip(keys, counts, strict=True) if count}


def row_counts(task_id: int) -> tuple[int, int]:
    """Count the results, and the turns of their transcripts. The query that an agent erred on is a turn too."""
    unanswered = case((col(VerdictRow.agent_error), 1), else_=0)
    rows = select(func.count(), func.sum(col(VerdictRow.turns) + unanswered)).where(col(VerdictRow.task_id) == task_id)
    with reading() as session:
        results, turns = session.connection().execute(rows).one()
    return results, int(turns or 0)
