"""Pass rates: of results, of whole conversations, and of cases over their repeats."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, func, select
from sqlmodel import col

from core import statistics, verdicts
from core.reports.verdict_counts import FAIL, PASS, UNSCORED, Basis, count_if, shapes, summed, unlabelled_error, verdict
from core.statistics import Cluster, Interval
from core.store.database import reading
from core.store.tables.results import VerdictRow
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import TaskCaseRow
from core.tasks import Task

VARIANT, CONVERSATION = col(VerdictRow.variant), col(VerdictRow.conversation)


@dataclass(frozen=True)
class Rate:
    passed: int
    #: Includes the agent errors.
    failed: int
    unscored: int
    agent_errors: int
    #: None with nothing scored or labelled.
    value: float | None
    interval: Interval | None

    @property
    def decided(self) -> int:
        return self.passed + self.failed

    @property
    def results(self) -> int:
        return self.decided + self.unscored


@dataclass(frozen=True)
class Stability:
    """How consistently one variant's cases pass over their repeats."""

    every_time: Rate
    #: Cases that both passed and failed.
    unstable: int


@dataclass(frozen=True)
class Labelling:
    #: Results that have the machine's verdict, and those that wait for it.
    results: int = 0
    pending: int = 0
    #: Results with a verdict from people, and those where it isn't the machine's.
    labelled: int = 0
    changed: int = 0
    disputed: int = 0
    #: Results with an output and no verdict from people.
    unlabelled: int = 0

    @property
    def whole(self) -> bool:
        return self.labelled > 0 and not self.unlabelled


def counts(basis: Basis, row: Any = VerdictRow) -> list[ColumnElement[int]]:
    """Return the SQL counts that `rate_of` takes for each conversation."""
    given = verdict(basis, row)
    return [*(count_if(given == each) for each in (PASS, FAIL, UNSCORED)), count_if(unlabelled_error(basis, row))]


def rate_of(conversations: Counter[tuple[int, ...]]) -> Rate:
    passed, failed, unscored, errors = summed(conversations, 4)
    clusters: Counter[Cluster] = Counter()
    for (passes, failures, *_rest), number in conversations.items():
        if passes + failures:
            clusters[Cluster(passes + failures, passes)] += number
    value = verdicts.pass_rate(passed, failed, errors)
    return Rate(passed, failed, unscored, errors, value, None if value is None else statistics.rate_interval(clusters))


def rates(task: Task, basis: Basis, set_id: int | None = None) -> list[Rate]:
    """Return each variant's pass rate."""
    rows = select(VARIANT, *counts(basis)).where(col(VerdictRow.task_id) == task.id).group_by(VARIANT, CONVERSATION)
    if set_id is not None and len(task.plan.sets) > 1:
        places = select(col(TaskCaseRow.place)).join(CaseRow).where(col(TaskCaseRow.task_id) == task.id)
        rows = rows.where(col(VerdictRow.place).in_(places.where(col(CaseRow.set_id) == set_id)))
    return [*map(rate_of, _by_variant(task, rows))]


def whole_conversations(task: Task, basis: Basis) -> list[Rate]:
    """Return each variant's rate of conversation runs in which every turn passed. One failed turn fails a run."""
    turns = select(col(TaskCaseRow.conversation), func.count().label("expected"))
    lengths = turns.where(col(TaskCaseRow.task_id) == task.id).group_by(col(TaskCaseRow.conversation)).subquery()
    runs = _together(task, basis, col(VerdictRow.repeat))
    rows = _all_passed(runs, lengths.c.expected).join_from(runs, lengths, runs.c.conversation == lengths.c.conversation)
    return [*map(rate_of, _by_variant(task, rows))]


def stability(task: Task, basis: Basis) -> list[Stability]:
    cases = _together(task, basis, col(VerdictRow.place))
    rows = _all_passed(cases, task.plan.repeats).add_columns(count_if(cases.c.passed > 0, cases.c.failed > 0))
    return [Stability(rate_of(counted), summed(counted, 5)[4]) for counted in _by_variant(task, rows)]


def labelling(task: Task, variant: int | None = None) -> Labelling:
    machine, people = col(VerdictRow.machine), col(VerdictRow.people)
    rows = select(
        func.count(machine),
        count_if(machine.is_(None)),
        func.count(people),
        count_if(people != machine),
        count_if(col(VerdictRow.disputed)),
        count_if(people.is_(None), ~col(VerdictRow.agent_error), ~col(VerdictRow.disputed)),
    ).where(col(VerdictRow.task_id) == task.id)
    with reading() as session:
        return Labelling(
            *session.execute(rows if variant is None else rows.where(col(VerdictRow.variant) == variant)).one()
        )


def _by_variant(task: Task, conversations: Any) -> list[Counter[tuple[int, ...]]]:
    with reading() as session:
        found = shapes(session, conversations, keys=1)
    return [found[(variant,)] for variant in range(len(task.plan.variants))]


def _together(task: Task, basis: Basis, within: Any) -> Any:
    names = ("passed", "failed", "unscored", "errors")
    labelled = [count.label(name) for count, name in zip(counts(basis), names, strict=True)]
    rows = select(VARIANT, CONVERSATION, *labelled).where(col(VerdictRow.task_id) == task.id)
    return rows.group_by(VARIANT, CONVERSATION, within).subquery()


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
    ).group_by(of.variant, of.conversation)
