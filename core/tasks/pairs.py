"""A task's variants side by side, counted by cluster, and the finished beginning of a random order."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, and_, case, func, select
from sqlmodel import Session, col

from core import statistics
from core.statistics import ALPHA, Cluster
from core.store.tables.results import PreferenceRow, VerdictRow
from core.store.tables.tasks import TaskCaseRow
from core.tasks.plan import Plan
from core.tasks.units import units
from core.verdicts import Verdict

_PASSED, _FAILED, _ERRED = range(3)


class Prefix(NamedTuple):
    conversations: int
    clusters: int


def count_if(*conditions: Any) -> ColumnElement[int]:
    return func.count(case((and_(*conditions), 1)))


def verdict_pairs(task_id: int, variants: int, row: Any, given: Any, erred: Any) -> Any:
    """Select each cluster, and then for each variant but the first its pairs: all, fixed, broken, and both erring."""
    outcome = case((given == Verdict.PASS.value, _PASSED), (erred, _ERRED), (given == Verdict.FAIL.value, _FAILED))
    # The variants' outcomes stand side by side. A join of two sets of runs would have no index to go by.
    sides = [func.max(case((row.variant == index, outcome))) for index in range(variants)]
    pairs = select(row.cluster, *sides).where(row.task_id == task_id)
    cluster, before, *rest = pairs.group_by(row.cluster, row.repeat, row.place).subquery().c
    counts = (
        count
        for after in rest
        for count in (
            count_if(before.is_not(None), after.is_not(None)),
            count_if(before != _PASSED, after == _PASSED),
            count_if(before == _PASSED, after != _PASSED),
            count_if(before == _ERRED, after == _ERRED),
        )
    )
    return select(cluster, *counts).group_by(cluster)


def preference_pairs(task_id: int) -> Any:
    """Select each cluster with two variants, and the judge's choices: all, won, lost, flipped, and its errors."""
    sides, winner = (col(PreferenceRow.first_variant), col(PreferenceRow.second_variant)), col(PreferenceRow.winner)
    outcomes = (winner.is_not(None), winner == "second", winner == "first", PreferenceRow.flipped, winner.is_(None))
    return (
        select(col(VerdictRow.cluster), *sides, *map(count_if, outcomes))
        .select_from(PreferenceRow)
        .join(VerdictRow, col(VerdictRow.result_id) == PreferenceRow.first_id)
        .where(col(PreferenceRow.task_id) == task_id, col(PreferenceRow.superseded_at).is_(None))
        .group_by(*sides, col(VerdictRow.cluster))
    )


def in_order(session: Session, rows: Any, clusters: int | None) -> list[Sequence[int]]:
    """Read one of the two selections above without its first column, for the first `clusters` or for all."""
    cluster = rows.selected_columns[0]
    rows = rows if clusters is None else rows.where(cluster < clusters)
    return [row[1:] for row in session.execute(rows.order_by(cluster))]


def of_variant(counted: Sequence[Sequence[int]], variant: int) -> list[Cluster]:
    """List a variant's clusters. Agent errors alone give none: they make no rate, so no difference either."""
    its = [row[4 * (variant - 1) : 4 * variant] for row in counted]
    return [Cluster(*row[:3]) for row in its if row[0]] if any(row[0] > row[3] for row in its) else []


def of_pair(counted: Sequence[Sequence[int]], pair: tuple[int, int]) -> list[Cluster]:
    return [Cluster(*row[2:5]) for row in counted if tuple(row[:2]) == pair and row[2]]


def totals(clusters: Sequence[Cluster]) -> list[statistics.Total]:
    return [(each.size, each.ups - each.downs) for each in clusters]


def finished_prefix(session: Session, task_id: int, plan: Plan) -> Prefix:
    """Count the clusters before the first that is unfinished. Those after it may have ended only for being quick."""
    done: Counter[int] = Counter()
    steps: dict[Any, Any] = {
        VerdictRow: col(VerdictRow.machine).is_not(None),
        PreferenceRow: col(PreferenceRow.superseded_at).is_(None),
    }
    for table, finished in steps.items():
        counts = select(table.place, func.count()).where(table.task_id == task_id, finished).group_by(table.place)
        done.update(dict(session.execute(counts).all()))
    whole, row = plan.repeats * (len(plan.variants) + len(plan.pairs)), TaskCaseRow
    # No more conversations than these can be finished.
    cases = select(col(row.place), col(row.conversation), col(row.cluster)).where(
        col(row.task_id) == task_id, col(row.conversation) <= len(done)
    )
    found = session.execute(cases).all()
    clusters = min(
        (each.cluster for each in found if done[each.place] < whole), default=max(each.cluster for each in found) + 1
    )
    return Prefix(max((each.conversation + 1 for each in found if each.cluster < clusters), default=0), clusters)


def are_decided(session: Session, task_id: int, plan: Plan, clusters: int) -> bool:
    """Say whether the first clusters decide each comparison with the baseline: by verdicts, and by a pairwise judge."""

    def all_clear(compared: dict[tuple[int, int], list[Cluster]], whole_conversations: bool) -> bool:
        most = plan.most_in_a_cluster(whole_conversations) or 1
        p_values = [statistics.sequential_p_value(totals(each), most) for each in compared.values()]
        return all(p <= ALPHA for pair, p in zip(compared, statistics.holm(p_values), strict=True) if pair[0] == 0)

    if plan.deciding:
        row = units(task_id, plan)
        counted = in_order(
            session, verdict_pairs(task_id, len(plan.variants), row, row.machine, row.agent_error), clusters
        )
        if not all_clear({(0, i): of_variant(counted, i) for i in range(1, len(plan.variants))}, plan.by_conversation):
            return False
    chosen = in_order(session, preference_pairs(task_id), clusters) if plan.pairs else []
    return bool(plan.deciding or plan.pairs) and all_clear({pair: of_pair(chosen, pair) for pair in plan.pairs}, False)
