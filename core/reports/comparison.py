"""The variants of one task against its baseline, on the same cases."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from core.reports.differences import Difference, differences, sequential_differences
from core.reports.verdict_counts import (
    Basis,
    counted_clusters,
    most_units,
    shapes,
    summed,
    unit_rows,
    unlabelled_error,
    verdict,
)
from core.statistics import Cluster, Clusters
from core.store.database import reading
from core.tasks import Task, pairs


@dataclass(frozen=True)
class Comparison:
    #: Indexes of variants.
    baseline: int
    variant: int
    difference: Difference


@dataclass(frozen=True)
class Preferences:
    """The pairwise judge's choices. Wins are the variant's, and ties include the flipped."""

    baseline: int
    variant: int
    wins: int
    losses: int
    ties: int
    flipped: int
    errors: int
    #: Of the shares of wins and losses.
    difference: Difference


def clusters_of(conversations: Counter[tuple[int, ...]]) -> Clusters:
    """Turn pair counts into clusters. Agent errors alone give none: they make no rate, so no difference either."""
    paired, _fixed, _broken, both_erred = summed(conversations, 4)
    return {} if paired == both_erred else _clusters(conversations)


def comparisons(task: Task, basis: Basis) -> list[Comparison]:
    others = range(1, len(task.plan.variants))
    if not others:
        return []
    row = unit_rows(task)
    rows = pairs.verdict_pairs(task.id, len(task.plan.variants), row, verdict(basis, row), unlabelled_error(basis, row))
    if most := most_units(task):
        counted = _in_order(task, rows)
        tested = sequential_differences([pairs.of_variant(counted, variant) for variant in others], most)
    else:
        found: dict[int, Counter[tuple[int, ...]]] = {variant: Counter() for variant in others}
        for shape, number in _shapes(rows, keys=0)[()].items():
            for variant in others:
                found[variant][shape[4 * (variant - 1) : 4 * variant]] += number
        tested = differences([clusters_of(found[variant]) for variant in others], task.plan.repeats)
    return [Comparison(0, variant, difference) for variant, difference in zip(others, tested, strict=True)]


def preferences(task: Task) -> list[Preferences]:
    if not (judged := task.plan.pairs):
        return []
    rows = pairs.preference_pairs(task.id)
    if most := most_units(task, "result"):
        chosen = _in_order(task, rows)
        found = {pair: Counter(tuple(row[2:]) for row in chosen if tuple(row[:2]) == pair) for pair in judged}
        tested = sequential_differences([pairs.of_pair(chosen, pair) for pair in judged], most)
    else:
        found = _shapes(rows, keys=2)
        tested = differences([_clusters(found[pair]) for pair in judged], task.plan.repeats)

    def counted(pair: tuple[int, int], difference: Difference) -> Preferences:
        decided, wins, losses, flipped, errors = summed(found[pair], 5)
        return Preferences(*pair, wins, losses, decided - wins - losses, flipped, errors, difference)

    return [counted(pair, difference) for pair, difference in zip(judged, tested, strict=True)]


def _in_order(task: Task, rows: Any) -> list[Sequence[int]]:
    clusters = counted_clusters(task)
    with reading() as session:
        return pairs.in_order(session, rows, clusters)


def _shapes(rows: Any, keys: int) -> dict[Any, Counter[tuple[int, ...]]]:
    with reading() as session:
        return shapes(session, rows.with_only_columns(*[*rows.selected_columns][1:]), keys)


def _clusters(conversations: Counter[tuple[int, ...]]) -> Clusters:
    clusters: Counter[Cluster] = Counter()
    for shape, number in conversations.items():
        if shape[0]:
            clusters[Cluster(*shape[:3])] += number
    return clusters
