"""Every measure beside the pass rate: its value for a variant, and its paired difference between two.

These are the machine's scores. People's corrections stand beside them in `scores.py`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import fsum
from typing import Any, Literal, NamedTuple

from sqlalchemy import func, select
from sqlmodel import col

from core import statistics
from core.reports.differences import Conclusion, agreeing
from core.reports.verdict_counts import in_prefix
from core.statistics import ALPHA, Interval, Tested
from core.store.database import reading
from core.store.tables.results import ResultRow, ScoreRow, TurnRow, VerdictRow
from core.tasks import Task

MeasureKind = Literal["mean", "macro_f1", "latency_ms", "cost"]
#: By place and repeat: the cluster, and the value.
Observed = dict[tuple[int, int], tuple[int, Any]]


class Measure(NamedTuple):
    kind: MeasureKind
    evaluator: int | None = None

    @property
    def of_quality(self) -> bool:
        """Say whether it runs from 0 to 1, with higher being better. Otherwise it is an amount, and lower is."""
        return self.evaluator is not None


class Measured(NamedTuple):
    task: Task
    variant: int
    measure: Measure


@dataclass(frozen=True)
class MeasureDifference:
    """Variant minus baseline, on the results that have the measure on both sides."""

    variant: int
    baseline: int
    measure: Measure
    pairs: int = 0
    before: float | None = None
    after: float | None = None
    value: float | None = None
    interval: Interval | None = None
    p_value: float | None = None
    #: By Holm's correction: over all variants, and over all measures of quality or else over latency and cost.
    adjusted_p_value: float | None = None
    conclusion: Conclusion = "unclear"


def measures_of(task: Task, *variants: int) -> list[Measure]:
    """List the measures that all these variants have."""
    plan, found = task.plan, []
    for index, each in plan.scoring.items():
        found += [Measure("mean", index), *[Measure("macro_f1", index)] * each.spec.records("label")]
    if all(plan.knows(variant, "latency_ms") for variant in variants):
        found.append(Measure("latency_ms"))
    connections = [plan.connections.get(variant) for variant in variants]
    if all(each and each.price_in is not None and each.price_out is not None for each in connections):
        found.append(Measure("cost"))
    return found


def observed(task: Task, variant: int, measure: Measure) -> Observed:
    row = VerdictRow
    rows = select(col(row.place), col(row.repeat), col(row.cluster))
    rows = rows.where(col(row.task_id) == task.id, *in_prefix(task), col(row.variant) == variant)
    if measure.evaluator is None:
        rows = _with_amount(rows, task, variant, measure.kind)
    else:
        rows = rows.join(ScoreRow, col(ScoreRow.result_id) == row.result_id).where(
            col(ScoreRow.evaluator) == measure.evaluator,
            col(ScoreRow.superseded_at).is_(None),
            col(ScoreRow.score).is_not(None),
        )
        labels = [col(ScoreRow.detail)[side].as_string() for side in ("expected", "given")]
        rows = rows.add_columns(*(labels if measure.kind == "macro_f1" else [col(ScoreRow.score)]))
    with reading() as session:
        found = session.connection().execute(rows.order_by(col(row.place), col(row.repeat)))
        return {
            (place, repeat): (cluster, values[0] if len(values) == 1 else tuple(values))
            for place, repeat, cluster, *values in found
            if None not in values
        }


def _with_amount(rows: Any, task: Task, variant: int, kind: MeasureKind) -> Any:
    """Add each answered result's latency or cost. A scenario has its answers' mean latency, and their whole cost."""
    row, result = VerdictRow, ResultRow
    rows = rows.join(result, col(result.id) == row.result_id).where(col(result.error_kind).is_(None))
    if kind == "cost":
        prices = task.plan.connections[variant]
        return rows.add_columns(
            (
                col(result.tokens_in) * float(prices.price_in or 0)
                + col(result.tokens_out) * float(prices.price_out or 0)
            )
            / 1e6
        )
    if not task.plan.user:
        return rows.add_columns(col(result.latency_ms))
    own = (getattr(TurnRow, key) == getattr(row, key) for key in ("task_id", "place", "variant", "repeat"))
    turns = select(func.avg(TurnRow.latency_ms)).where(*own, col(TurnRow.superseded_at).is_(None))
    return rows.add_columns(turns.scalar_subquery())


def by_cluster(values: Iterable[tuple[int, Any]]) -> list[list[Any]]:
    groups = defaultdict(list)
    for cluster, value in values:
        groups[cluster].append(value)
    return [groups[cluster] for cluster in sorted(groups)]


def _most(task: Task, measure: Measure) -> int | None:
    whole = measure.evaluator is not None and task.plan.evaluators[measure.evaluator].spec.scope == "conversation"
    return task.plan.most_in_a_cluster(whole)


def _totals(groups: Sequence[Sequence[float]]) -> list[statistics.Total]:
    return [(len(group), fsum(group)) for group in groups]


def mean_interval(task: Task, measure: Measure, groups: Sequence[Sequence[float]]) -> Interval:
    if most := _most(task, measure):
        return statistics.confidence_sequence(Counter(_totals(groups)), most)
    return statistics.score_interval(groups)


def score_intervals(task: Task) -> dict[tuple[int, int], Interval]:
    """Return the interval of each mean score, by evaluator and variant."""
    return {
        (index, variant): mean_interval(task, Measure("mean", index), groups)
        for index in task.plan.scoring
        for variant in range(len(task.plan.variants))
        if (groups := by_cluster(observed(task, variant, Measure("mean", index)).values()))
    }


def against_baseline(task: Task) -> list[MeasureDifference]:
    """Compare each variant with the first, on every measure."""
    return compared(
        [
            (Measured(task, variant, measure), Measured(task, 0, measure))
            for variant in range(1, len(task.plan.variants))
            for measure in measures_of(task, 0, variant)
            if not (task.plan.early_stop and measure.kind == "macro_f1")
        ]
    )


def compared(
    sides: Sequence[tuple[Measured, Measured]], places: Mapping[int, int] | None = None
) -> list[MeasureDifference]:
    """Test each first side against its second, all together. `places` pairs their cases if they are of two tasks."""
    found = [_paired(ours, theirs, places) for ours, theirs in sides]
    adjusted: dict[int, float] = {}
    for quality in (True, False):
        family = {i: each[1] for i, each in enumerate(found) if each and sides[i][0].measure.of_quality is quality}
        adjusted |= zip(family, statistics.holm([each.p_value for each in family.values()]), strict=True)

    def concluded(index: int, ours: Measured, theirs: Measured) -> MeasureDifference:
        keys = (ours.variant, theirs.variant, ours.measure)
        if (paired := found[index]) is None:
            return MeasureDifference(*keys)
        figures, (value, interval, p_value) = paired
        clear = adjusted[index] <= ALPHA
        conclusion: Conclusion = "better" if (value > 0) is ours.measure.of_quality else "worse"
        interval = interval and agreeing(interval, clear, value, p_value)
        return MeasureDifference(
            *keys, *figures, value, interval, p_value, adjusted[index], conclusion if clear else "unclear"
        )

    return [concluded(index, *pair) for index, pair in enumerate(sides)]


def _paired(
    ours: Measured, theirs: Measured, places: Mapping[int, int] | None
) -> tuple[tuple[int, float, float], Tested] | None:
    """Return the number of pairs with the baseline's and the variant's value over them, and their difference."""
    by_theirs, earlier, looked = (
        clusters_are_theirs(ours.task, theirs.task),
        observed(*theirs),
        looked_at(ours.task, theirs.task),
    )
    if looked and ours.measure.kind == "macro_f1":
        return None
    groups = by_cluster(
        (other[0] if by_theirs else cluster, (other[1], value))
        for (place, repeat), (cluster, value) in observed(*ours).items()
        if (other := earlier.get((place if places is None else places.get(place, -1), repeat)))
    )
    if not groups:
        return None
    pairs, (before, after) = (
        sum(map(len, groups)),
        ([[pair[side] for pair in group] for group in groups] for side in (0, 1)),
    )
    if ours.measure.kind == "macro_f1":
        values = statistics.macro_f1(before)[0], statistics.macro_f1(after)[0]
        return (pairs, *values), statistics.macro_f1_difference(before, after)
    test: Callable[..., Tested] = (
        statistics.score_difference if ours.measure.of_quality else statistics.amount_difference
    )
    # Rounded, so that the noise of binary fractions is no difference.
    gaps = [[round(new - old, 12) for old, new in group] for group in groups]
    figures = (pairs, statistics.mean(before), statistics.mean(after))
    if looked is None:
        return figures, test(gaps)
    if ours.measure.of_quality:
        most = _most(looked, (ours if looked is ours.task else theirs).measure) or 1
        return figures, statistics.sequential_test(_totals(gaps), max(most, *map(len, gaps)))
    return figures, _sequential_amounts(before, after, statistics.mean(gaps))


def _sequential_amounts(before: list[list[float]], after: list[list[float]], value: float) -> Tested:
    """Bet on each cluster's relative change. An amount has no upper bound, so there is no interval."""
    sums = ((fsum(old), fsum(new)) for old, new in zip(before, after, strict=True))
    changes = [(1, (new - old) / (new + old) if new != old else 0.0) for old, new in sums]
    agrees = fsum(change for _size, change in changes) * value > 0
    return Tested(value, None, statistics.sequential_p_value(changes, 1) if agrees else 1.0)


def looked_at(task: Task, other: Task) -> Task | None:
    """Return the task whose looks a comparison must allow for. Between two tasks, that is one which stopped early."""
    return next(
        (each for each in (task, other) if each.stopped_early or (task.id == other.id and each.plan.early_stop)), None
    )


def clusters_are_theirs(task: Task, other: Task) -> bool:
    """Say whether only the other task knows which conversations are trials of one case, or else their order."""
    if bool(task.plan.trials) != bool(other.plan.trials):
        return bool(other.plan.trials)
    return other.stopped_early and not task.stopped_early
