"""Whose verdicts count, and the SQL that counts them by conversation."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, and_, case, func, or_, select
from sqlmodel import Session, col

from core import tasks
from core.store.tables.results import VerdictRow
from core.tasks import Task, Unit
from core.translations import msg
from core.verdicts import Verdict

PASS, FAIL, UNSCORED = (verdict.value for verdict in Verdict)


class Basis(StrEnum):
    MACHINE = "machine"
    PEOPLE = "people"
    #: The machine's, but a result that an evaluator error or a fault left unscored has failed.
    GATE = "gate"


BASIS_NAMES = {Basis.MACHINE: msg("Machine"), Basis.PEOPLE: msg("Corrected by people")}


def unit_rows(task: Task, unit: Unit | None = None) -> Any:
    """Return verdict rows, one for each unit: by default the task's own. A lone case's result is both kinds."""
    return tasks.units(task.id, task.plan, unit if task.conversations < task.cases else "result")


def verdict(basis: Basis, row: Any = VerdictRow) -> Any:
    """Return the SQL for a result's verdict on this basis. Null while the result waits for its scores."""
    if basis is Basis.PEOPLE:
        return func.coalesce(row.people, row.machine)
    if basis is Basis.GATE:
        return case(
            (and_(row.machine == UNSCORED, or_(row.evaluator_error, row.fault.is_not(None))), FAIL), else_=row.machine
        )
    return col(row.machine)


def unlabelled_error(basis: Basis, row: Any = VerdictRow) -> Any:
    """Return the SQL condition for an agent error that counts as a failure nobody scored or labelled."""
    return and_(row.agent_error, row.people.is_(None)) if basis is Basis.PEOPLE else col(row.agent_error)


def count_if(*conditions: Any) -> ColumnElement[int]:
    return func.count(case((and_(*conditions), 1)))


def shapes(session: Session, conversations: Any, keys: int) -> dict[tuple[Any, ...], Counter[tuple[int, ...]]]:
    """Count, by keys, the conversations with the same counts. `conversations` has a row each: keys, then counts."""
    columns = list(conversations.subquery().c)
    found: dict[tuple[Any, ...], Counter[tuple[int, ...]]] = defaultdict(Counter)
    for *values, number in session.execute(select(*columns, func.count()).group_by(*columns)):
        found[tuple(values[:keys])][tuple(values[keys:])] = number
    return found


def summed(counted: Counter[tuple[int, ...]], fields: int) -> Sequence[int]:
    return [sum(shape[field] * number for shape, number in counted.items()) for field in range(fields)]
