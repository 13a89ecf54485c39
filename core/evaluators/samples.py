"""A few real cases to debug an evaluator on, from a set's draft or from a task's results."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, exists, func, tuple_
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from core import attachments, conversations
from core.answers import Answer
from core.batches import batches
from core.conversations import Case, Subject
from core.evaluators import recorded
from core.store import database
from core.store.catalogue import Catalogue
from core.store.tables.results import ResultRow
from core.store.tables.sets import CaseRow, SetRow, SetVersionRow
from core.store.tables.tasks import TaskCaseRow, TaskRow, TaskUseRow
from core.text import folded
from core.translations import msg

_SETS = Catalogue(SetRow, msg("set"))
_TASKS = Catalogue(TaskRow, msg("task"))
_OUTPUT = re.compile(r"output|actual|response|输出|回答|回复")
_REFERENCE = re.compile(
    r"expect|(?<![a-z])ref|gold|truth|target|ideal|correct|desired|standard|label|期望|期待|预期|参考|标准|正确|理想|目标|标注"
)
#: A column that says something about the answers.
_ABOUT = re.compile(r"time|latency|token|length|score|format|type|时间|耗时|时长|长度|评分|得分|格式|类型")


@dataclass(frozen=True)
class DebugSample:
    #: For each case, one subject, or the two sides of a pair.
    cases: list[tuple[Subject, ...]]
    headers: list[str]
    output_fields: list[str]


def sample_sets() -> dict[int, str]:
    """Return the names of the sets that have cases, by id."""
    with database.reading() as session:
        query = _SETS.live().where(SetRow.cases > 0).order_by(col(SetRow.updated_at).desc())
        return {row.id: row.name for row in session.exec(query)}


def sample_tasks(sides: int = 1) -> dict[int, str]:
    """Return the names of the tasks that have results of so many variants, by id."""
    answered = exists().where(col(ResultRow.task_id) == TaskRow.id, col(ResultRow.variant) >= sides - 1)
    query = select(TaskRow.id, TaskRow.name).where(col(TaskRow.deleted_at).is_(None), answered)
    with database.reading() as session:
        return dict(session.exec(query.order_by(col(TaskRow.id).desc())).all())


def set_headers(set_id: int) -> list[str]:
    with database.reading() as session:
        return [column["header"] for column in _custom(_SETS.get(session, set_id).columns)]


def likely_outputs(headers: Sequence[str]) -> list[str]:
    """List the headers that seem to name an agent's answers. Not “Expected output”: every case would pass with it."""
    names = {header: folded(header) for header in headers}
    return [
        header
        for header, name in names.items()
        if _OUTPUT.search(name) and not (_REFERENCE.search(name) or _ABOUT.search(name))
    ]


def set_sample(
    set_id: int, outputs: Sequence[str], count: int = 3, skip: int = 0, *, last_turns: bool = False
) -> DebugSample:
    """Take sample cases from a set. It holds no answers, so for each side a column (or "reference") stands in."""
    draft = select(CaseRow).where(CaseRow.set_id == set_id, col(CaseRow.until).is_(None))
    with database.reading() as session:
        columns = _custom(_SETS.get(session, set_id).columns)

        def said(row: CaseRow, output: str) -> tuple[Case, Answer]:
            case = Case(
                row.query, row.reference, _by_header(columns, row.cells), attachments=attachments.in_cells(row.cells)
            )
            parts = recorded.read_parts(case.columns, recorded.columns_beside(output, case.columns))
            return case, Answer(output={"reference": row.reference, **case.columns}.get(output) or "", **parts)

        def subject(row: CaseRow, output: str) -> Subject:
            earlier: Sequence[CaseRow] = []
            if row.session_id is not None and row.turn is not None:
                before = draft.where(CaseRow.session_id == row.session_id, col(CaseRow.turn) < row.turn)
                earlier = session.exec(before.order_by(col(CaseRow.turn))).all()
            return list(conversations.replay(said(each, output) for each in (*earlier, row)))[-1].subject

        wanted = draft.where(~_has_later_case()) if last_turns else draft
        rows = session.exec(wanted.order_by(col(CaseRow.position)).offset(skip).limit(count)).all()
        cases = [tuple(subject(case, output) for output in outputs) for case in rows]
    return DebugSample(cases, [column["header"] for column in columns], [])


def task_sample(
    task_id: int, sides: int = 1, count: int = 3, skip: int = 0, *, last_turns: bool = False
) -> DebugSample:
    """Take sample answers in a task's order. With two sides, those of its first two variants, where both answered."""
    answered = select(ResultRow.id).where(ResultRow.task_id == task_id, ResultRow.repeat == 1)
    answered = answered.where(col(ResultRow.superseded_at).is_(None), col(ResultRow.error_kind).is_(None))
    in_order = answered.order_by(col(ResultRow.place), col(ResultRow.variant))
    if sides == 2:
        in_order = in_order.where(_has_other_side())
    if last_turns:
        in_order = in_order.where(col(ResultRow.place).in_(_last_places(task_id)))
    with database.reading() as session:
        _TASKS.get(session, task_id)
        ids, columns = (
            session.exec(in_order.offset(skip * sides).limit(count * sides)).all(),
            _task_columns(session, task_id),
        )
        found = conversations.subjects(session, task_id, ids, lambda set_id, cells: _by_header(columns[set_id], cells))
    subjects = [found[result_id] for result_id in ids]
    headers = dict.fromkeys(header for subject in subjects for header in subject.columns)
    fields = dict.fromkeys(name for subject in subjects for name in subject.answer.fields)
    return DebugSample([tuple(case) for case in batches(subjects, sides)], list(headers), list(fields))


def _has_later_case() -> ColumnElement[bool]:
    later = aliased(CaseRow)
    same = col(later.set_id) == CaseRow.set_id, col(later.session_id) == CaseRow.session_id
    return exists().where(*same, col(later.until).is_(None), col(later.turn) > col(CaseRow.turn))


def _last_places(task_id: int) -> Any:
    """Select the place of each conversation's last turn."""
    from_end = func.row_number().over(partition_by=col(TaskCaseRow.conversation), order_by=col(CaseRow.turn).desc())
    cases = select(col(TaskCaseRow.place), from_end.label("from_end"))
    turns = cases.where(TaskCaseRow.task_id == task_id, CaseRow.id == TaskCaseRow.case_row_id).subquery()
    return select(turns.c.place).where(turns.c.from_end == 1)


def _has_other_side() -> ColumnElement[bool]:
    other = aliased(ResultRow)
    same = (getattr(other, name) == getattr(ResultRow, name) for name in ("task_id", "place", "repeat"))
    current = col(other.superseded_at).is_(None), col(other.error_kind).is_(None)
    return exists().where(*same, *current, col(other.variant) == 1 - col(ResultRow.variant))


def _task_columns(session: Session, task_id: int) -> dict[int, list[dict[str, Any]]]:
    """Return the columns of the set versions that a task uses, by set."""
    used = select(TaskUseRow.item_id, TaskUseRow.version).filter_by(task_id=task_id, kind=_SETS.kind)
    versions = select(SetVersionRow).where(tuple_(col(SetVersionRow.set_id), col(SetVersionRow.number)).in_(used))
    return {version.set_id: _custom(version.columns) for version in session.exec(versions)}


def _custom(columns: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Leave out the attachments, and the entry in which a set of scenarios keeps its query's header."""
    return [column for column in columns if column["id"] not in ("query", attachments.COLUMN)]


def _by_header(columns: list[dict[str, Any]], cells: Mapping[str, str]) -> dict[str, str | None]:
    return {column["header"]: cells.get(column["id"]) for column in columns}
