"""Making the tool calls of a run into what its case expects, in the set's draft."""

from dataclasses import dataclass
from hashlib import blake2b

from sqlmodel import Session, col

from core import conversations, evaluators, sets
from core.access import requires
from core.annotation import conversation_view, edits
from core.annotation.conditions import Scope
from core.annotation.results import scope_of
from core.annotation.shapes import ResultView
from core.caller import Role
from core.errors import AssayError, NotFound
from core.evaluators import calls
from core.evaluators.variables import Values, is_blank
from core.sets import draft
from core.store.database import reading
from core.store.tables.sets import CaseRow, SetRow
from core.tasks import Plan, PlannedEvaluator, PlannedSet
from core.text import json_text
from core.translations import msg


@dataclass(frozen=True)
class Expectation:
    """One cell of a set's draft, and what a run's calls would make of it."""

    set_id: int
    set_name: str
    case_id: int
    #: The case's turn. For an evaluator of whole conversations, the last.
    turn: int | None
    #: "reference" or a column's id, and its header in the draft.
    field: str
    header: str
    #: What the cell holds in the draft.
    old: str | None
    new: str
    #: The cell, or a query that led to the calls, is no longer what the task ran.
    changed: bool
    #: Stands for what the draft holds now.
    stamp: str


def expecting(plan: Plan) -> dict[int, str]:
    """Return, by evaluator, the header of the column from which it reads expected calls."""
    found = {index: evaluators.expectation_column(each.spec, each.mapping) for index, each in plan.scoring.items()}
    return {index: header for index, header in found.items() if header}


def preview_expectation(task_id: int, result_id: int, evaluator: int) -> Expectation:
    """Show what `use_as_expectation` would write, storing nothing."""
    with reading() as session:
        scope = scope_of(session, task_id)
        if not (header := expecting(scope.plan).get(evaluator)):
            raise AssayError("no_expectation", msg("This evaluator takes no expected calls from a column."))
        planned = scope.plan.evaluators[evaluator]
        whole = planned.spec.scope == "conversation"
        turns = _turns(scope, result_id, whole)
        last, new = turns[-1], _cell(scope, turns[-1], planned)
        ran = next(each for each in scope.plan.sets if each.set_id == last.set_id)
        row = _set(session, ran)
        field, header_now = _column(row, ran, header)
        now = _in_draft(session, row, last, whole and not scope.plan.user)
    case = now[-1]
    # A scenario stands alone, whatever session its case is in.
    queries = [each.query for each in (now[-1:] if scope.plan.user else now)]
    old, was = case.text(field), last.reference if field == "reference" else last.columns.get(header)
    changed = (old, queries) != (was, [turn.query for turn in turns])
    stamp = blake2b(json_text([old, queries]).encode(), digest_size=8).hexdigest()
    return Expectation(row.id, row.name, case.case_id, case.turn, field, header_now, old, new, changed, stamp)


@requires(Role.EDITOR)
def use_as_expectation(task_id: int, result_id: int, evaluator: int, stamp: str | None = None) -> Expectation:
    """Write the run's calls to the draft. Where that has changed since the task, it takes a preview's `stamp`."""
    found = preview_expectation(task_id, result_id, evaluator)
    if found.old != found.new and (found.changed if stamp is None else stamp != found.stamp):
        overtaken = msg("This case has changed in the draft. Look at what would be replaced, then try again.")
        raise AssayError("edit_conflict", overtaken)
    sets.edit_case(found.set_id, found.case_id, {found.field: found.new}, seen={found.field: found.old})
    return found


def _turns(scope: Scope, result_id: int, whole: bool) -> list[ResultView]:
    """Return the turns up to the one whose cell is written."""
    for run in conversation_view.load(scope, [result_id]):
        if whole and run.whole.machine is None:
            raise AssayError("wrong_status", msg("This conversation hasn't been run and scored to its end."))
        at = [turn.id for turn in run.turns].index(result_id)
        return run.turns if whole else run.turns[: at + 1]
    raise edits.gone()


def _cell(scope: Scope, result: ResultView, evaluator: PlannedEvaluator) -> str:
    """Write the calls as the evaluator sees them, which may be in a column of recorded calls."""
    subject = conversations.subjects(scope.session, scope.task_id, [result.id], scope.plan.cells).get(result.id)
    if subject and evaluator.spec.scope == "conversation":
        subject = subject.whole()
    made = Values(subject, evaluator.mapping).get("tool_calls") if subject else None
    if made is None or is_blank(made):
        raise AssayError("calls_unknown", msg("This run's tool calls aren't known, so they can't be expected."))
    return evaluators.as_expectation(evaluator.spec, [call._asdict() for call in calls.read(made)])


def _set(session: Session, ran: PlannedSet) -> SetRow:
    try:
        return sets.SETS.get(session, ran.set_id)
    except NotFound:
        raise NotFound("not_found", msg("The set “{name}” has been deleted.", name=ran.name)) from None


def _column(row: SetRow, ran: PlannedSet, header: str) -> tuple[str, str]:
    """Return a column's id and header in the draft, where it may have been renamed, or removed and added again."""
    if header == "reference":
        return header, header
    ids, columns = {each.id for each in ran.columns if each.header == header}, draft.columns_of(row)
    same = [each for each in columns if each.id in ids] or [each for each in columns if each.header == header]
    if not same:
        lacking = msg("The draft of “{name}” has no column “{header}”. Add it first.", name=row.name, header=header)
        raise NotFound("column_not_found", lacking)
    return same[0].id, same[0].header


def _in_draft(session: Session, row: SetRow, result: ResultView, must_be_last: bool) -> list[sets.SetCase]:
    """Return a result's case as the draft has it, after its earlier turns."""
    columns, here = draft.columns_of(row), draft.in_draft(row.id)
    found = list(draft.read(session, columns, here, col(CaseRow.case_id) == result.case_id, order=()))
    if not found:
        raise NotFound("case_not_found", msg("This case is no longer in the draft of “{name}”.", name=row.name))
    if (name := found[0].session_id) is None:
        return found
    turns = list(draft.read(session, columns, here, col(CaseRow.session_id) == name, order=(CaseRow.turn,)))
    if must_be_last and turns[-1].case_id != result.case_id:
        longer = msg("This conversation has gained turns in the draft. Run it again, and use that run.")
        raise AssayError("edit_conflict", longer)
    return turns[: turns.index(found[0]) + 1]
