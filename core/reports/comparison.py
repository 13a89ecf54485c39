"""The variants of one task against its baseline, on the same cases."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, and_, select
from sqlalchemy.orm import aliased
from sqlmodel import col

from core.reports.differences import Difference, differences
from core.reports.verdict_counts import FAIL, PASS, Basis, count_if, shapes, summed, unlabelled_error, verdict
from core.statistics import Cluster, Clusters
from core.store.database import reading
from core.store.tables.results import PreferenceRow, VerdictRow
from core.tasks import Task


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


def pair_counts(basis: Basis, baseline: Any, variant: Any) -> list[ColumnElement[int]]:
    """Return the SQL counts that `clusters_of` takes for each conversation. Both sides are verdict rows."""
    before, after = verdict(basis, baseline), verdict(basis, variant)
    return [
        count_if(before.in_((PASS, FAIL)), after.in_((PASS, FAIL))),
        count_if(before == FAIL, after == PASS),
        count_if(before == PASS, after == FAIL),
        count_if(unlabelled_error(basis, baseline), unlabelled_error(basis, variant)),
    ]


def clusters_of(conversations: Counter[tuple[int, ...]]) -> Clusters:
    """Turn pair counts into clusters. Agent errors alone give none: they make no rate, so no difference either."""
    pairs, _fixed, _broken, both_erred = summed(conversations, 4)
    return {} if pairs == both_erred else _clusters(conversations)


def comparisons(task: Task, basis: Basis) -> list[Comparison]:
    others = range(1, len(task.plan.variants))
    if not others:
        return []
    first, second = aliased(VerdictRow), aliased(VerdictRow)
    paired = [getattr(first, name) == getattr(second, name) for name in ("task_id", "place", "repeat")]
    rows = (
        select(col(second.variant), *pair_counts(basis, first, second))
        .join_from(second, first, and_(*paired, col(first.variant) == 0))
        .where(col(second.task_id) == task.id, col(second.variant) != 0)
        .group_by(col(second.variant), col(second.conversation))
    )
    with reading() as session:
        found = shapes(session, rows, keys=1)
    tested = differences([clusters_of(found[(variant,)]) for variant in others], task.plan.repeats)
    return [Comparison(0, variant, difference) for variant, difference in zip(others, tested, strict=True)]


def preferences(task: Task) -> list[Preferences]:
    if not (pairs := task.plan.pairs):
        return []
    sides, winner = (col(PreferenceRow.first_variant), col(PreferenceRow.second_variant)), col(PreferenceRow.winner)
    outcomes = (winner.is_not(None), winner == "second", winner == "first", PreferenceRow.flipped, winner.is_(None))
    rows = (
        select(*sides, *map(count_if, outcomes))
        .join(VerdictRow, col(VerdictRow.result_id) == PreferenceRow.first_id)
        .where(col(PreferenceRow.task_id) == task.id, col(PreferenceRow.superseded_at).is_(None))
        .group_by(*sides, col(VerdictRow.conversation))
    )
    with reading() as session:
        found = shapes(session, rows, keys=2)
    tested = differences([_clusters(found[pair]) for pair in pairs], task.plan.repeats)

    def counted(pair: tuple[int, int], difference: Difference) -> Preferences:
        decided, wins, losses, flipped, errors = summed(found[pair], 5)
        return Preferences(*pair, wins, losses, decided - wins - losses, flipped, errors, difference)

    return [counted(pair, difference) for pair, difference in zip(pairs, tested, strict=True)]


def _clusters(conversations: Counter[tuple[int, ...]]) -> Clusters:
    clusters: Counter[Cluster] = Counter()
    for shape, number in conversations.items():
        if shape[0]:
            clusters[Cluster(*shape[:3])] += number
    return clusters
