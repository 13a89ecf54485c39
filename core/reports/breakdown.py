"""Pass rates by a column's values, by set or by turn, worst first."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Float, cast, exists, func, or_, select
from sqlmodel import col

from core.annotation.columns import cell
from core.errors import AssayError
from core.evaluators import recorded
from core.reports.rates import Rate, counts, rate_of
from core.reports.verdict_counts import Basis, in_prefix, most_units, unit_rows
from core.store.database import reading
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import TaskCaseRow
from core.tasks import Plan, PlannedEvaluator, Task, guess_column
from core.translations import _, msg

#: A summary leaves out a column with more values than this, which is an id or free text rather than a category.
MOST_GROUPS = 30
#: The cases that are read to tell which columns are categories.
_PEEK = 2_000
_COUNTS = ("passed", "failed", "unscored", "errors")


@dataclass(frozen=True)
class Dimension:
    kind: Literal["column", "set", "turn"]
    header: str = ""

    @property
    def key(self) -> str:
        return f"column:{self.header}" if self.kind == "column" else self.kind

    @property
    def name(self) -> str:
        return {"column": self.header, "set": _("Set"), "turn": _("Turn")}[self.kind]


@dataclass(frozen=True)
class Group:
    #: A cell's text, a set's id or a turn. None is a blank.
    value: Any
    name: str
    #: One for each variant.
    rates: list[Rate]


@dataclass(frozen=True)
class Breakdown:
    dimension: Dimension
    groups: list[Group]
    #: How many groups there are, beyond this page too.
    total: int


def dimensions(task: Task) -> list[Dimension]:
    """List what to offer a breakdown by. Answers and what rules or code expect of them describe no case."""
    plan = task.plan
    left_out = plan.output_columns | _read_by(plan, (each for each in plan.scoring.values() if not each.model))
    found = [Dimension("column", header) for header in plan.headers if header not in left_out]
    found += [Dimension("set")] if len(task.plan.sets) > 1 else []
    by_turn = task.conversations < task.cases and not task.plan.by_conversation
    return found + ([Dimension("turn")] if by_turn else [])


def categories(task: Task) -> list[Dimension]:
    """List the dimensions that make a few groups of several cases, judging by cases from all over the task."""
    step = max(1, task.cases // _PEEK)
    cases = select(col(CaseRow.set_id), col(CaseRow.cells)).join(TaskCaseRow).where(col(TaskCaseRow.task_id) == task.id)
    with reading() as session:
        peeked = session.execute(cases.where(col(TaskCaseRow.place).in_(range(0, task.cases + task.cases_left, step))))
        rows = [task.plan.cells(set_id, cells) for set_id, cells in peeked]
    left_out, most = _read_by(task.plan, task.plan.scoring.values()), min(MOST_GROUPS, len(rows) - 1)
    if logged := guess_column(recorded.OUTPUT, task.plan.headers):
        # A log's own answers are no categories for an agent that is asked its queries again.
        left_out |= {logged, *recorded.columns_beside(logged, task.plan.headers).values()}
    return [
        each
        for each in dimensions(task)
        if each.kind != "column"
        or (each.header not in left_out and 1 < len({row[each.header] for row in rows}) <= most)
    ]


def breakdown(task: Task, basis: Basis, dimension: Dimension, offset: int = 0, limit: int = MOST_GROUPS) -> Breakdown:
    """Return a page of groups, worst first: the lowest share of passes over all variants, then the most failures."""
    rows = _with_values(task, dimension).c
    counted = [count.label(name) for count, name in zip(counts(basis, rows), _COUNTS, strict=True)]
    each = select(rows.value, rows.variant, *counted).group_by(rows.value, rows.variant, rows.cluster).subquery()
    alike = select(*each.c, func.count().label("number")).group_by(*each.c).subquery()
    passed, failed = (func.sum(alike.c[name] * alike.c.number).over(partition_by=alike.c.value) for name in _COUNTS[:2])
    totals = select(*alike.c, passed.label("all_passed"), failed.label("all_failed")).subquery().c
    share = func.coalesce(cast(totals.all_passed, Float) / func.nullif(totals.all_passed + totals.all_failed, 0), 2.0)
    rank = func.dense_rank().over(order_by=(share, totals.all_failed.desc(), totals.value.nulls_last()))
    ranked = select(rank.label("rank"), *(totals[name] for name in alike.c.keys())).subquery()  # noqa: SIM118
    paged = select(func.max(ranked.c.rank).over().label("total"), *ranked.c).subquery()
    page = select(paged).where(paged.c.rank > offset, paged.c.rank <= offset + limit).order_by(paged.c.rank)
    found: dict[Any, dict[int, Counter[tuple[int, ...]]]] = defaultdict(lambda: defaultdict(Counter))
    with reading() as session:
        shapes = session.execute(page).all()
    for _total, _rank, value, variant, *shape, number in shapes:
        found[value][variant][tuple(shape)] = number
    variants = range(len(task.plan.variants))
    groups = [
        Group(value, _name(task, dimension, value), [rate_of(its[variant], most_units(task)) for variant in variants])
        for value, its in found.items()
    ]
    return Breakdown(dimension, groups, shapes[0].total if shapes else 0)


def _read_by(plan: Plan, evaluators: Iterable[PlannedEvaluator]) -> set[str]:
    """Return the columns that these evaluators read, but for those that the task also takes to describe a case."""
    read = {source.name for each in evaluators for source in each.mapping.values() if source.kind == "column"}
    inputs = {header for variant in plan.variants for header in variant.inputs.values()}
    return read - inputs - {plan.trials, plan.filter and plan.filter.column}


def _with_values(task: Task, dimension: Dimension) -> Any:
    """Return the units, each with its group's value. A conversation stands once for each value that its turns have."""
    row, value = unit_rows(task), _value(task, dimension)
    names: tuple[str, ...] = ("cluster", "conversation", "variant", "repeat", "machine", "people")
    names += ("agent_error", "evaluator_error", "fault")
    rows = select(value.label("value"), *(getattr(row, name) for name in names)).where(
        row.task_id == task.id, *in_prefix(task, row)
    )
    cases = (col(TaskCaseRow.task_id) == task.id, col(CaseRow.id) == TaskCaseRow.case_row_id)
    if not task.plan.by_conversation or task.conversations == task.cases:
        return rows.where(*cases, TaskCaseRow.place == row.place).subquery()
    its_turns = (*cases, TaskCaseRow.conversation == row.conversation)
    # People often fill a conversation's category in on one row alone.
    filled_in = exists().where(*its_turns, value.is_not(None)).correlate(row)
    return rows.where(*its_turns, or_(value.is_not(None), ~filled_in)).distinct().subquery()


def _value(task: Task, dimension: Dimension) -> Any:
    if dimension.kind == "set":
        return col(CaseRow.set_id)
    if dimension.kind == "turn":
        return func.coalesce(CaseRow.turn, 1)
    if dimension.header not in task.plan.headers:
        raise AssayError("unknown_column", msg("This task has no column “{name}”.", name=dimension.header))
    return cell(task.plan, dimension.header)


def _name(task: Task, dimension: Dimension, value: Any) -> str:
    if value is None:
        return _("(blank)")
    if dimension.kind == "set":
        return next(planned.name for planned in task.plan.sets if planned.set_id == value)
    return _("Turn {n}", n=value) if dimension.kind == "turn" else str(value)
