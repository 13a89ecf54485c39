"""Pass rates: of a task's units, of whole conversations, and over repeats."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, func, select
from sqlmodel import col

from core import statistics, tasks, verdicts
from core.conversations import CHECK_ERROR, FLAGGED
from core.reports.verdict_counts import (
    FAIL,
    PASS,
    UNSCORED,
    Basis,
    count_if,
    in_prefix,
    most_units,
    shapes,
    summed,
    unit_rows,
    unlabelled_error,
    verdict,
)
from core.statistics import Cluster, Clusters, Interval
from core.store.database import reading
from core.store.tables.results import VerdictRow
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import TaskCaseRow
from core.tasks import Task, Unit


@dataclass(frozen=True)
class Rate:
    passed: int
    #: Includes the agent errors.
    failed: int
    unscored: int
    #: Those to which people gave no verdict.
    agent_errors: int
    #: None with nothing scored or labelled.
    value: float | None
    interval: Interval | None
    #: Of the unscored, those where a hook or the simulated user broke.
    faults: int = 0
    #: Of the failed, those where the check found a mistake of the simulated user's, and those where it gave no finding.
    flagged: int = 0
    check_errors: int = 0
    #: The agent errors that people failed too.
    labelled_errors: int = 0

    @property
    def decided(self) -> int:
        return self.passed + self.failed

    @property
    def results(self) -> int:
        return self.decided + self.unscored


@dataclass(frozen=True)
class Stability:
    """How consistently one variant's cases pass over their repeats or trials."""

    every_time: Rate
    #: Cases that both passed and failed.
    unstable: int


@dataclass(frozen=True)
class Labelling:
    #: Results that have the machine's verdict, and those that wait for it.
    results: int = 0
    pending: int = 0
    #: Units with a verdict from people, and those where it isn't the machine's.
    labelled: int = 0
    changed: int = 0
    disputed: int = 0
    #: Those with an output and no verdict from people. Until somebody gives a verdict, each turn counts.
    unlabelled: int = 0

    @property
    def whole(self) -> bool:
        return self.labelled > 0 and not self.unlabelled


def counts(basis: Basis, row: Any = VerdictRow) -> list[ColumnElement[int]]:
    """Return the SQL counts that `rate_of` takes for each cluster."""
    given = verdict(basis, row)
    return [*(count_if(given == each) for each in (PASS, FAIL, UNSCORED)), count_if(unlabelled_error(basis, row))]


def rate_of(conversations: Counter[tuple[int, ...]], most: int | None = None) -> Rate:
    """`most` is from `most_units`."""
    passed, failed, unscored, errors = summed(conversations, 4)
    value, clusters, interval = verdicts.pass_rate(passed, failed, errors), _clusters(conversations), None
    if value is not None and most:
        interval = statistics.confidence_sequence({(each.size, each.ups): n for each, n in clusters.items()}, most)
    elif value is not None:
        interval = statistics.rate_interval(clusters)
    return Rate(passed, failed, unscored, errors, value, interval)


def rates(task: Task, basis: Basis, set_id: int | None = None, unit: Unit | None = None) -> list[Rate]:
    """Return each variant's pass rate, by default in the task's own unit."""
    row = unit_rows(task, unit)
    given = verdict(basis, row)
    beside = [count_if(row.fault.is_not(None), given == UNSCORED)]
    beside += [count_if(row.user_check == state, given == FAIL) for state in (FLAGGED, CHECK_ERROR)]
    beside.append(count_if(row.agent_error, given == FAIL, ~unlabelled_error(basis, row)))
    rows = _by_cluster(task, row, *counts(basis, row), *beside)
    if set_id is not None and len(task.plan.sets) > 1:
        places = select(col(TaskCaseRow.place)).join(CaseRow).where(col(TaskCaseRow.task_id) == task.id)
        rows = rows.where(row.place.in_(places.where(col(CaseRow.set_id) == set_id)))

    def rate(counted: Counter[tuple[int, ...]]) -> Rate:
        faults, flagged, unchecked, labelled = summed(counted, 8)[4:]
        return replace(
            rate_of(counted, most_units(task, unit)),
            faults=faults,
            flagged=flagged,
            check_errors=unchecked,
            labelled_errors=labelled,
        )

    return [*map(rate, _by_variant(task, rows))]


def whole_conversations(task: Task, basis: Basis) -> list[Rate]:
    """Return each variant's rate of conversation runs in which every turn passed. One failed turn fails a run."""
    turns = select(col(TaskCaseRow.conversation), func.count().label("expected"))
    lengths = turns.where(col(TaskCaseRow.task_id) == task.id).group_by(col(TaskCaseRow.conversation)).subquery()
    runs = _together(task, basis, unit_rows(task, "result"), "conversation", "repeat")
    rows = _all_passed(runs, lengths.c.expected).join_from(runs, lengths, runs.c.conversation == lengths.c.conversation)
    return [rate_of(counted, most_units(task, "conversation")) for counted in _by_variant(task, rows)]


def stability(task: Task, basis: Basis) -> list[Stability]:
    """Return how each variant's cases fare over their runs. Trials differ in their turns, so they count whole."""
    if task.plan.trials is None:
        cases = _together(task, basis, unit_rows(task), "place")
        rows = _all_passed(cases, task.plan.repeats)
    else:
        cases = _together(task, basis, unit_rows(task, "conversation"))
        runs = func.count(col(TaskCaseRow.conversation).distinct()) * task.plan.repeats
        each = select(col(TaskCaseRow.cluster), runs.label("expected")).where(col(TaskCaseRow.task_id) == task.id)
        sizes = each.group_by(col(TaskCaseRow.cluster)).subquery()
        rows = _all_passed(cases, sizes.c.expected).join_from(cases, sizes, cases.c.cluster == sizes.c.cluster)
    rows = rows.add_columns(count_if(cases.c.passed > 0, cases.c.failed > 0))
    return [
        Stability(rate_of(counted, most_units(task, "result")), summed(counted, 5)[4])
        for counted in _by_variant(task, rows)
    ]


def pass_k(task: Task, basis: Basis) -> list[list[float]]:
    """Return each variant's pass^k for k from 1, over its repeats and trials. Empty where there is no rate."""
    row = unit_rows(task, "conversation")
    found = _by_variant(task, _by_cluster(task, row, *counts(basis, row)))
    return [[] if rate_of(counted).value is None else statistics.pass_k(_clusters(counted)) for counted in found]


def labelling(task: Task, variant: int | None = None, unit: Unit | None = None) -> Labelling:
    found = _labelling(task, variant, unit_rows(task, "result"))
    if (found.labelled or found.disputed) and (unit or tasks.unit_of(task.plan)) == "conversation":
        runs = _labelling(task, variant, unit_rows(task, "conversation"))
        return replace(runs, results=found.results, pending=found.pending)
    return found


def _labelling(task: Task, variant: int | None, row: Any) -> Labelling:
    rows = select(
        func.count(row.machine),
        count_if(row.machine.is_(None)),
        func.count(row.people),
        count_if(row.people != row.machine),
        count_if(row.disputed),
        count_if(row.people.is_(None), ~row.agent_error, row.fault.is_(None), ~row.disputed),
    ).where(row.task_id == task.id)
    with reading() as session:
        return Labelling(*session.execute(rows if variant is None else rows.where(row.variant == variant)).one())


def _clusters(conversations: Counter[tuple[int, ...]]) -> Clusters:
    clusters: Counter[Cluster] = Counter()
    for (passes, failures, *_rest), number in conversations.items():
        if passes + failures:
            clusters[Cluster(passes + failures, passes)] += number
    return clusters


def _by_cluster(task: Task, row: Any, *columns: Any) -> Any:
    return (
        select(row.variant, *columns)
        .where(row.task_id == task.id, *in_prefix(task, row))
        .group_by(row.variant, row.cluster)
    )


def _by_variant(task: Task, conversations: Any) -> list[Counter[tuple[int, ...]]]:
    with reading() as session:
        found = shapes(session, conversations, keys=1)
    return [found[(variant,)] for variant in range(len(task.plan.variants))]


def _together(task: Task, basis: Basis, row: Any, *within: str) -> Any:
    names = ("passed", "failed", "unscored", "errors")
    labelled = [count.label(name) for count, name in zip(counts(basis, row), names, strict=True)]
    keys = [getattr(row, name) for name in within]
    return _by_cluster(task, row, row.cluster, *keys, *labelled).group_by(*keys).subquery()


def _all_passed(groups: Any, expected: Any) -> Any:
    """Count groups by outcome once complete, or a running task's early failures would outweigh its passes."""
    of = groups.c
    complete = of.passed + of.failed + of.unscored == expected
    return select(
        of.variant,
        count_if(of.passed == expected),
        count_if(complete, of.failed > 0),
        count_if(complete, of.failed == 0, of.unscored > 0),
        count_if(complete, of.errors > 0, of.passed == 0, of.failed == of.errors),
    ).group_by(of.variant, of.cluster)
