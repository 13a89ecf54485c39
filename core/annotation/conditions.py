"""A filter as SQL conditions on the table of verdicts."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Integer, Text, and_, bindparam, case, cast, exists, false, func, null, or_
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from core.annotation import audit, shared_cases
from core.annotation.filters import ResultFilter
from core.store import names
from core.store.columns import clean
from core.store.search import contains
from core.store.tables.annotations import AnnotationRow, AssignmentRow
from core.store.tables.results import PreferenceRow, ResultRow, ScoreRow, VerdictRow
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import TaskCaseRow
from core.store.tables.trust import ThemeResultRow
from core.tasks import Plan
from core.verdicts import ScoreState, Verdict

Conditions = Iterator[ColumnElement[bool]]


@dataclass(frozen=True)
class Scope:
    session: Session
    task_id: int
    plan: Plan


def matching(scope: Scope, wanted: ResultFilter, keep: Collection[int] = ()) -> ColumnElement[bool]:
    """Build the SQL condition for a filter. `keep` are results that count as matching, whatever they have become."""
    conditions = [condition for part in _PARTS for condition in part(scope, wanted)]
    ours = col(VerdictRow.task_id) == scope.task_id
    if conditions and keep:
        return ours & or_(and_(*conditions), among(VerdictRow.result_id, keep))
    return and_(ours, *conditions)


def among(column: Any, numbers: Collection[int]) -> ColumnElement[bool]:
    """Build an IN condition with the numbers written into it, since a database takes only so many parameters."""
    return col(column).in_(bindparam(None, list(numbers), Integer, expanding=True, literal_execute=True))


def verdict_on(basis: str, table: Any = VerdictRow) -> Any:
    return table.machine if basis == "machine" else func.coalesce(table.people, table.machine)


def cell(plan: Plan, header: str) -> Any:
    """Build the SQL expression for a custom column, which has its own id in each set."""
    ids = {each.set_id: column.id for each in plan.sets for column in each.columns if column.header == header}
    cells = {set_id: col(CaseRow.cells)[column_id].as_string() for set_id, column_id in ids.items()}
    return case(cells, value=CaseRow.set_id) if cells else cast(null(), Text)


def said_by(person: Any) -> ColumnElement[bool]:
    """Build the condition that the person has a standing annotation of the result."""
    return _annotation_has(AnnotationRow.created_by == person, is_said())


def is_said() -> ColumnElement[bool]:
    """Build the condition that the annotation is not a withdrawal."""
    texts = (AnnotationRow.verdict, AnnotationRow.note, AnnotationRow.corrected_output)
    lists = (cast(AnnotationRow.scores, Text) != "{}", cast(AnnotationRow.tags, Text) != "[]")
    return or_(*(col(text).is_not(None) for text in texts), *lists)


def _has(table: Any, *conditions: Any) -> ColumnElement[bool]:
    return exists().select_from(table).where(*conditions).correlate(VerdictRow)


def _result_has(*conditions: Any) -> ColumnElement[bool]:
    return _has(ResultRow, ResultRow.id == VerdictRow.result_id, *conditions)


def _case_has(*conditions: Any) -> ColumnElement[bool]:
    its_own = (TaskCaseRow.task_id == VerdictRow.task_id, TaskCaseRow.place == VerdictRow.place)
    return _has(TaskCaseRow, *its_own, CaseRow.id == TaskCaseRow.case_row_id, *conditions)


def _annotation_has(*conditions: Any) -> ColumnElement[bool]:
    current = (AnnotationRow.result_id == VerdictRow.result_id, col(AnnotationRow.superseded_at).is_(None))
    return col(VerdictRow.annotated) & _has(AnnotationRow, *current, *conditions)


def _outcome(scope: Scope, wanted: ResultFilter) -> Conditions:
    if wanted.variant is not None:
        yield col(VerdictRow.variant) == wanted.variant
    if wanted.verdict:
        yield verdict_on(wanted.basis) == wanted.verdict.value
    if wanted.agent_error is not None:
        yield col(VerdictRow.agent_error) == wanted.agent_error
    if wanted.error_kind:
        erred = col(VerdictRow.agent_error) | col(VerdictRow.fault).is_not(None)
        yield erred & _result_has(ResultRow.error_kind == wanted.error_kind)
    if wanted.fault:
        yield col(VerdictRow.fault).is_not(None) if wanted.fault == "any" else col(VerdictRow.fault) == wanted.fault
    if wanted.ended:
        yield col(VerdictRow.ended) == wanted.ended.value
    if wanted.user_check:
        yield col(VerdictRow.user_check) == wanted.user_check


def _scores(scope: Scope, wanted: ResultFilter) -> Conditions:
    asked: list[Any] = []
    if wanted.outcome in ("passed", "failed"):
        asked.append(col(ScoreRow.passed) == (wanted.outcome == "passed"))
    elif wanted.outcome:
        asked.append(ScoreRow.state == ScoreState(wanted.outcome).value)
    if wanted.score_from is not None:
        asked.append(col(ScoreRow.score) >= wanted.score_from)
    if wanted.score_to is not None:
        asked.append(col(ScoreRow.score) <= wanted.score_to)
    if wanted.score_below is not None:
        asked.append(col(ScoreRow.score) < wanted.score_below)
    if asked or wanted.evaluator is not None:
        whose = col(ScoreRow.evaluator).in_(scope.plan.scoring if wanted.evaluator is None else [wanted.evaluator])
        current = (ScoreRow.result_id == VerdictRow.result_id, col(ScoreRow.superseded_at).is_(None))
        yield _has(ScoreRow, *current, whose, *asked)


def _case(scope: Scope, wanted: ResultFilter) -> Conditions:
    if wanted.column:
        value = cell(scope.plan, wanted.column)
        yield _case_has(value == clean(wanted.value) if wanted.value else value.is_(None))
    if wanted.set_id is not None:
        yield _case_has(CaseRow.set_id == wanted.set_id)
    if wanted.turn is not None:
        yield _case_has(func.coalesce(CaseRow.turn, 1) == wanted.turn)
    if wanted.conversation is not None:
        yield col(VerdictRow.conversation) == wanted.conversation


def _annotation(scope: Scope, wanted: ResultFilter) -> Conditions:
    def assigned_to(person: str) -> ColumnElement[bool]:
        return _has(AssignmentRow, AssignmentRow.result_id == VerdictRow.result_id, AssignmentRow.person == person)

    if wanted.annotation:
        me = names.mine(scope.session)
        yield {
            "annotated": col(VerdictRow.annotated).is_(True),
            "unannotated": col(VerdictRow.annotated).is_(False),
            "mine": said_by(me),
            "not_mine": ~said_by(me),
            "disputed": col(VerdictRow.disputed).is_(True),
            "overruled": (col(VerdictRow.people) != VerdictRow.machine) & (VerdictRow.machine != "unscored"),
            "assigned": assigned_to(me),
        }[wanted.annotation]
    if wanted.assignee:
        yield assigned_to(names.spelling(scope.session, wanted.assignee))
    if wanted.tag:
        # A whole item of the stored list, in its own letter case, which LIKE would not keep to on SQLite.
        stored, item = cast(AnnotationRow.tags, Text), json.dumps(clean(wanted.tag), ensure_ascii=False)
        yield _annotation_has(or_(*(func.replace(stored, before + item, "") != stored for before in "[,")))


def _text(scope: Scope, wanted: ResultFilter) -> Conditions:
    if text := clean(wanted.text or "").strip():
        # A glance at the stored JSON spares most rows the parsing.
        glance = contains(cast(CaseRow.cells, Text), json.dumps(text, ensure_ascii=False)[1:-1])
        in_cells = glance & or_(false(), *(contains(cell(scope.plan, header), text) for header in scope.plan.headers))
        own = (CaseRow.query, CaseRow.reference, CaseRow.session_id)
        yield or_(
            _case_has(or_(*(contains(column, text) for column in own), in_cells)),
            _result_has(contains(ResultRow.output, text)),
            _annotation_has(or_(contains(AnnotationRow.note, text), contains(AnnotationRow.corrected_output, text))),
        )


def _unstable(scope: Scope, wanted: ResultFilter) -> Conditions:
    for verdict in (Verdict.PASS, Verdict.FAIL) if wanted.unstable else ():
        other = aliased(VerdictRow)
        same = (other.task_id == scope.task_id, other.place == VerdictRow.place, other.variant == VerdictRow.variant)
        yield _has(other, *same, verdict_on(wanted.basis, other) == verdict.value)


def _change(scope: Scope, wanted: ResultFilter) -> Conditions:
    if not wanted.change:
        return
    now, before = ("pass", "fail") if wanted.change == "fixed" else ("fail", "pass")
    yield verdict_on(wanted.basis) == now
    other = aliased(VerdictRow)
    was = (other.variant == wanted.versus, verdict_on(wanted.basis, other) == before)
    if wanted.against is None:
        same = (other.task_id == scope.task_id, other.place == VerdictRow.place, other.repeat == VerdictRow.repeat)
        yield _has(other, *same, *was)
        return
    ours = {theirs: place for place, theirs in shared_cases.pair(scope.task_id, wanted.against).places.items()}
    places: dict[int, list[int]] = {}
    theirs = select(other.place, other.repeat).where(other.task_id == wanted.against, *was)
    for place, repeat in scope.session.exec(theirs):
        if place in ours:
            places.setdefault(repeat, []).append(ours[place])
    yield or_(false(), *((col(VerdictRow.repeat) == n) & among(VerdictRow.place, some) for n, some in places.items()))


def _pairwise(scope: Scope, wanted: ResultFilter) -> Conditions:
    def judged(own_id: Any, other_variant: Any, own: str, other: str) -> ColumnElement[bool]:
        winner = col(PreferenceRow.winner)
        outcomes = {"win": winner == own, "loss": winner == other, "tie": winner == "tie", "error": winner.is_(None)}
        outcome = outcomes.get(str(wanted.pairwise), col(PreferenceRow.flipped))
        current = (own_id == VerdictRow.result_id, col(PreferenceRow.superseded_at).is_(None))
        return _has(PreferenceRow, *current, other_variant == wanted.versus, outcome)

    if wanted.pairwise:
        yield or_(
            judged(PreferenceRow.second_id, PreferenceRow.first_variant, "second", "first"),
            judged(PreferenceRow.first_id, PreferenceRow.second_variant, "first", "second"),
        )


def _trust(scope: Scope, wanted: ResultFilter) -> Conditions:
    if wanted.audit:
        yield among(
            VerdictRow.result_id, audit.behind(scope.session, scope.task_id, scope.plan, wanted.audit, wanted.evaluator)
        )
    if wanted.theme is not None:
        yield _has(
            ThemeResultRow, ThemeResultRow.result_id == VerdictRow.result_id, ThemeResultRow.theme_id == wanted.theme
        )


_PARTS = (_outcome, _annotation, _scores, _case, _unstable, _change, _pairwise, _trust, _text)
