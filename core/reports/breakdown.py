"""Pass rates by a column's values, by set or by turn, worst first."""

from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Float, cast, func, or_, select
from sqlmodel import col

from core.annotation.conditions import cell
from core.errors import AssayError
from core.reports.rates import Rate, counts, rate_of
from core.reports.verdict_counts import Basis, shapes
from core.store.database import reading
from core.store.tables.results import VerdictRow
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import TaskCaseRow
from core.tasks import Task
from core.translations import _, msg

#: A summary leaves out a column with more values than this, which is an id or free text rather than a category.
MOST_GROUPS = 30
#: The cases that are read to tell which columns are categories.
_PEEK = 2_000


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
    """List all that the task can be broken down by."""
    found = [Dimension("column", header) for header in task.plan.headers]
    found += [Dimension("set")] if len(task.plan.sets) > 1 else []
    return found + ([Dimension("turn")] if task.conversations < task.cases else [])


def categories(task: Task) -> list[Dimension]:
    """List the dimensions that make a few groups of several cases, judging by cases from all over the task."""
    step = max(1, task.cases // _PEEK)
    cases = select(col(CaseRow.set_id), col(CaseRow.cells)).join(TaskCaseRow).where(col(TaskCaseRow.task_id) == task.id)
    with reading() as session:
        peeked = session.execute(cases.where(col(TaskCaseRow.place).in_(range(0, task.cases, step))))
        rows = [task.plan.cells(set_id, cells) for set_id, cells in peeked]
    outputs, most = task.plan.output_columns, min(MOST_GROUPS, len(rows) - 1)
    return [
        each
        for each in dimensions(task)
        if each.kind != "column" or (each.header not in outputs and 1 < len({row[each.header] for row in rows}) <= most)
    ]


def breakdown(task: Task, basis: Basis, dimension: Dimension, offset: int = 0, limit: int = MOST_GROUPS) -> Breakdown:
    """Return a page of groups, worst first: the lowest share of passes over all variants, then the most failures."""
    columns = VerdictRow.__table__.c  # type: ignore[attr-defined]
    results = (
        select(_value(task, dimension).label("value"), *columns)
        .join(TaskCaseRow, (col(TaskCaseRow.task_id) == task.id) & (col(TaskCaseRow.place) == VerdictRow.place))
        .join(CaseRow)
        .where(col(VerdictRow.task_id) == task.id)
        .subquery()
    ).c
    value, counted = results.value, counts(basis, results)
    passed, failed = counted[:2]
    share = func.coalesce(cast(passed, Float) / func.nullif(passed + failed, 0), 2.0)
    worst = select(value, func.count().over()).group_by(value).order_by(share, failed.desc(), value.nulls_last())
    with reading() as session:
        page = session.execute(worst.offset(offset).limit(limit)).all()
        values = [row[0] for row in page]
        shown = or_(value.in_([each for each in values if each is not None]), value.is_(None))
        keys = (value, results.variant)
        found = shapes(session, select(*keys, *counted).where(shown).group_by(*keys, results.conversation), keys=2)
    variants = range(len(task.plan.variants))
    groups = [
        Group(each, _name(task, dimension, each), [rate_of(found[each, variant]) for variant in variants])
        for each in values
    ]
    return Breakdown(dimension, groups, page[0][1] if page else 0)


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
