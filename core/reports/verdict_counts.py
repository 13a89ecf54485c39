"""Whose verdicts count, and the SQL that counts them by conversation."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from sqlalchemy import and_, case, func, or_, select
from sqlmodel import Session, col

from core import tasks
from core.store.database import reading
from core.store.tables.results import VerdictRow
from core.tasks import Task, Unit
from core.tasks.pairs import count_if as count_if
from core.tasks.pairs import finished_prefix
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


def counted_clusters(task: Task) -> int | None:
    """Return how many clusters count so far in a task that may stop early. None is all that it has."""
    if not task.plan.early_stop or task.status == "completed":
        return None
    with reading() as session:
        return finished_prefix(session, task.id, task.plan).clusters


def in_prefix(task: Task, row: Any = VerdictRow) -> list[Any]:
    """Return the SQL condition for a verdict row that counts so far, or no condition where all do."""
    clusters = counted_clusters(task)
    return [] if clusters is None else [row.cluster < clusters]


def most_units(task: Task, unit: Unit | None = None) -> int | None:
    """Return how many units a cluster can have, if the task's intervals are confidence sequences."""
    return task.plan.most_in_a_cluster((unit or tasks.unit_of(task.plan)) == "conversation")


def shapes(session: Session, conversations: Any, keys: int) -> dict[tuple[Any, ...], Counter[tuple[int, ...]]]:
    """Count, by keys, the conversations with the same counts. `conversations` has a row each: keys, then counts."""
    columns = list(conversations.subquery().c)
    found: dict[tuple[Any, ...], Counter[tuple[int, ...]]] = defaultdict(Counter)
    for *values, number in session.execute(select(*columns, func.count()).group_by(*columns)):
        found[tuple(values[:keys])][tuple(values[keys:])] = number
    return found


def summed(counted: Counter[tuple[int, ...]], fields: int) -> Sequence[int]:
    return [sum(shape[field] * number for shape, number in counted.items()) for field in range(fields)]
