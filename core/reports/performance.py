"""The agents' speed and errors."""

from array import array
from dataclasses import dataclass
from math import fsum
from typing import Any

from sqlalchemy import func, select
from sqlmodel import Session, col

from core.statistics import percentile
from core.store.database import reading
from core.store.tables.results import ResultRow
from core.tasks import Task


@dataclass(frozen=True)
class Timing:
    """The mean and percentiles of a time in milliseconds, over the answers that have the figure."""

    answers: int
    mean: float
    p50: float
    p90: float
    p95: float
    p99: float


@dataclass(frozen=True)
class Performance:
    answers: int
    latency: Timing | None
    first_token: Timing | None
    #: Over the task's running time, which the variants share with each other and with the scoring.
    answers_per_minute: float | None
    #: By kind, the commonest first.
    errors: dict[str, int]


def performance(task: Task) -> list[Performance]:
    """Return each variant's speed and errors."""
    with reading() as session:
        return [_of_variant(session, task, variant) for variant in range(len(task.plan.variants))]


def _of_variant(session: Session, task: Task, variant: int) -> Performance:
    ours = (
        col(ResultRow.task_id) == task.id,
        col(ResultRow.variant) == variant,
        col(ResultRow.superseded_at).is_(None),
    )
    kind = col(ResultRow.error_kind)
    counted = select(kind, func.count()).where(*ours).group_by(kind).order_by(func.count().desc(), kind)
    kinds: dict[Any, int] = dict(session.execute(counted).all())
    answers = kinds.pop(None, 0)
    if variant not in task.plan.connections:
        return Performance(answers, None, None, None, kinds)

    def timing(column: Any) -> Timing | None:
        values = select(column).where(*ours, kind.is_(None), column.is_not(None)).order_by(column)
        times = array("d", session.connection().scalars(values.execution_options(yield_per=10_000)))
        if not times:
            return None
        return Timing(len(times), fsum(times) / len(times), *(percentile(times, at) for at in (0.5, 0.9, 0.95, 0.99)))

    pace = answers * 60 / task.seconds if task.seconds else None
    return Performance(answers, timing(col(ResultRow.latency_ms)), timing(col(ResultRow.first_token_ms)), pace, kinds)
