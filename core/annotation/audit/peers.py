"""How far people agree with each other, which is about as far as a judge can be expected to agree with them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import func, select
from sqlalchemy.orm import aliased
from sqlmodel import col

from core import statistics
from core.store.database import reading
from core.store.tables.annotations import AnnotationRow, ChoiceRow
from core.store.tables.results import VerdictRow
from core.store.tables.trust import AuditDrawRow

Subject = Literal["sample", "verdicts", "choices"]


@dataclass(frozen=True)
class Peers:
    #: Verdicts in the sample, verdicts on all results, or choices between two variants' outputs.
    subject: Subject
    first: str
    second: str
    #: How many both of them labelled, and how many alike.
    shared: int
    same: int
    kappa: float | None


def peers(task_id: int) -> list[Peers]:
    """Compare each two people's labels, outside the sample too, since nothing here feeds the machine's figures."""
    drawn = select(col(AuditDrawRow.conversation)).where(col(AuditDrawRow.task_id) == task_id)
    verdicts = _pairs(task_id, AnnotationRow, "verdict", "result_id")
    in_sample = _peers("sample", verdicts.where(col(VerdictRow.conversation).in_(drawn)))
    shown = {(each.first, each.second, each.shared) for each in in_sample}
    beyond = [each for each in _peers("verdicts", verdicts) if (each.first, each.second, each.shared) not in shown]
    return [*in_sample, *beyond, *_peers("choices", _pairs(task_id, ChoiceRow, "winner", "first_id", "second_id"))]


def _pairs(task_id: int, table: Any, answer: str, *results: str) -> Any:
    """Build a query for how often each two people gave each two answers, on results that are still current."""
    one, other = aliased(table), aliased(table)
    keys = (one.created_by, other.created_by, getattr(one, answer), getattr(other, answer))
    rows = select(*keys, func.count()).where(one.task_id == task_id, one.created_by < other.created_by)
    rows = rows.where(*(getattr(one, name) == getattr(other, name) for name in results))
    for side in (one, other):
        rows = rows.where(side.superseded_at.is_(None), getattr(side, answer).is_not(None))
    for name in results:
        current = VerdictRow if name == results[0] else aliased(VerdictRow)
        rows = rows.where(col(current.result_id) == getattr(one, name))
    return rows.group_by(*keys)


def _peers(subject: Subject, pairs: Any) -> list[Peers]:
    tables: dict[tuple[str, str], dict[tuple[str, str], int]] = defaultdict(dict)
    with reading() as session:
        for first, second, one, other, count in session.connection().execute(pairs):
            tables[first, second][one, other] = count
    return [
        Peers(
            subject,
            *people,
            sum(table.values()),
            sum(n for (a, b), n in table.items() if a == b),
            statistics.kappa(table),
        )
        for people, table in sorted(tables.items())
    ]
