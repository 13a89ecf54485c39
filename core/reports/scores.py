"""Each evaluator's scores: their mean, pass rate and distribution, and how often it erred."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from math import fsum
from typing import Any

from sqlalchemy import Text, cast, func, select
from sqlmodel import Session, col

from core.reports.verdict_counts import count_if, in_prefix
from core.store.database import reading
from core.store.tables.annotations import AnnotationRow
from core.store.tables.results import ScoreRow, VerdictRow
from core.tasks import Task, machine_criteria, with_totals
from core.verdicts import ScoreState

#: The bands of a distribution. Each holds its lower edge, and the last holds 1 too.
BANDS = tuple(pairwise((0.0, 0.2, 0.4, 0.6, 0.8, 1.0)))


@dataclass(frozen=True)
class Scores:
    """One evaluator's score figures for one variant."""

    evaluator: int
    variant: int
    passed: int = 0
    failed: int = 0
    not_applicable: int = 0
    errors: int = 0
    #: From 0 to 1.
    mean: float | None = None
    distribution: tuple[int, ...] = (0,) * len(BANDS)
    #: How many of the scores people corrected, and the figures with theirs in place of the machine's.
    corrected: int = 0
    corrected_mean: float | None = None
    corrected_pass_rate: float | None = None

    @property
    def scored(self) -> int:
        return self.passed + self.failed

    @property
    def pass_rate(self) -> float | None:
        return self.passed / self.scored if self.scored else None


@dataclass
class _Corrections:
    """What people's corrections add to the machine's figures."""

    number: int = 0
    scored: int = 0
    passed: int = 0
    total: float = 0


def scores(task: Task) -> list[Scores]:
    """List the score figures by evaluator, then by variant."""
    prefix = in_prefix(task)
    with reading() as session:
        corrections = _corrections(session, task, prefix)
        return [
            _of(session, task, evaluator, variant, corrections[evaluator, variant], prefix)
            for evaluator in task.plan.scoring
            for variant in range(len(task.plan.variants))
        ]


def _of(session: Session, task: Task, evaluator: int, variant: int, people: _Corrections, prefix: list[Any]) -> Scores:
    score, state, passed = col(ScoreRow.score), col(ScoreRow.state), col(ScoreRow.passed)
    rows = select(
        func.count(score),
        count_if(passed),
        count_if(state == ScoreState.NOT_APPLICABLE.value),
        count_if(state == ScoreState.ERROR.value),
        func.coalesce(func.sum(score), 0.0),
        *(count_if(score < high) for _low, high in BANDS[:-1]),
    ).where(
        col(ScoreRow.task_id) == task.id,
        col(ScoreRow.variant) == variant,
        col(ScoreRow.evaluator) == evaluator,
        col(ScoreRow.superseded_at).is_(None),
    )
    if prefix:
        counted = select(col(VerdictRow.result_id)).where(col(VerdictRow.task_id) == task.id, *prefix)
        rows = rows.where(col(ScoreRow.result_id).in_(counted))
    scored, passes, not_applicable, errors, total, *below = session.execute(rows).one()
    distribution = tuple(high - low for low, high in pairwise((0, *below, scored)))
    mean, with_people = total / scored if scored else None, scored + people.scored
    corrected = (
        (people.number, (total + people.total) / with_people, (passes + people.passed) / with_people)
        if people.number
        else (0, None, None)
    )
    return Scores(evaluator, variant, passes, scored - passes, not_applicable, errors, mean, distribution, *corrected)


def _corrections(session: Session, task: Task, prefix: list[Any]) -> dict[tuple[int, int], _Corrections]:
    """Total people's corrections by evaluator and variant. Where several corrected one score, their mean stands."""
    correcting = (
        col(AnnotationRow.task_id) == task.id,
        col(AnnotationRow.superseded_at).is_(None),
        cast(AnnotationRow.scores, Text) != "{}",
    )
    annotations = (
        select(col(VerdictRow.result_id), col(VerdictRow.variant), col(AnnotationRow.scores))
        .join(VerdictRow, col(VerdictRow.result_id) == AnnotationRow.result_id)
        .where(*correcting, *prefix, ~col(VerdictRow.agent_error))
    )
    given: dict[tuple[int, int, int], list[float]] = defaultdict(list)
    said = session.execute(annotations).all()
    criteria = machine_criteria(session, task.plan, {row[0] for row in said})
    for result_id, variant, corrected in said:
        for evaluator, raw_score in with_totals(task.plan, result_id, corrected, criteria).items():
            given[result_id, evaluator, variant].append(raw_score)
    replaced = select(
        col(ScoreRow.result_id),
        col(ScoreRow.evaluator),
        col(ScoreRow.score),
        col(ScoreRow.passed),
        col(ScoreRow.detail)["pass_mark"].as_float(),
    ).where(
        col(ScoreRow.result_id).in_(select(col(AnnotationRow.result_id)).where(*correcting)),
        col(ScoreRow.superseded_at).is_(None),
    )
    machine = {(row[0], row[1]): row[2:] for row in session.execute(replaced)}
    found: dict[tuple[int, int], _Corrections] = defaultdict(_Corrections)
    for (result_id, evaluator, variant), raw_scores in given.items():
        scale, raw_score = task.plan.evaluators[evaluator].spec.scale, fsum(raw_scores) / len(raw_scores)
        score, passed, pass_mark = machine.get((result_id, evaluator), (None, None, None))
        change = found[evaluator, variant]
        change.number += 1
        change.scored += score is None
        change.passed += scale.marked(pass_mark).passes(raw_score) - bool(passed)
        change.total += scale.normalised(raw_score) - (score or 0)
    return found
