"""Loads table rows as views, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import select as select_columns
from sqlmodel import Session, col, select

from core import attachments
from core.annotation.shapes import Annotation, Label, ResultView
from core.answers import Attachment, Passage, ToolCall, TranscriptTurn
from core.batches import batches
from core.conversations import Ending, UserCheck
from core.conversations.lifecycle import opened_with
from core.store.catalogue import LARGEST_ID
from core.store.tables.annotations import AnnotationRow, AssignmentRow
from core.store.tables.results import ResultRow, ScoreRow, VerdictRow
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import TaskCaseRow
from core.tasks import TASKS, Plan, task_of
from core.translations import Message
from core.verdicts import Score, Verdict

BATCH = 500

_PLAIN = (
    (VerdictRow, "place conversation variant repeat disputed fault"),
    (CaseRow, "set_id case_id session_id turn query reference"),
    (ResultRow, "id output error_kind latency_ms first_token_ms tokens_in tokens_out tokens"),
)
_SCORE = "state score raw_score passed reason error tokens_in tokens_out"


def plan_of(session: Session, task_id: int) -> Plan:
    return task_of(TASKS.get(session, task_id)).plan


def with_cases(*columns: Any) -> Any:
    """Build a query over current results, each with its case."""
    its_case = (col(TaskCaseRow.task_id) == VerdictRow.task_id) & (col(TaskCaseRow.place) == VerdictRow.place)
    results = select_columns(*columns).select_from(VerdictRow)
    return results.join(TaskCaseRow, its_case).join(CaseRow, col(CaseRow.id) == TaskCaseRow.case_row_id)


def views(session: Session, plan: Plan, ids: Sequence[int], *, detail: bool = False) -> list[ResultView]:
    """Load results in the order of `ids`, which are one batch of one task's. A superseded result is left out."""
    plain = {name: getattr(table, name) for table, names in _PLAIN for name in names.split()}
    more = (CaseRow.cells, ResultRow.error, VerdictRow.machine, VerdictRow.people, AssignmentRow.person)
    stored = (ResultRow.detail, VerdictRow.user_check, VerdictRow.user_check_detail)
    rows = (
        with_cases(*more, *stored, *plain.values())
        .join(ResultRow, ResultRow.id == VerdictRow.result_id)
        .outerjoin(AssignmentRow, AssignmentRow.result_id == VerdictRow.result_id)
        .where(col(VerdictRow.result_id).in_(ids))
    )
    scores, said = _scores(session, plan, ids, detail), annotations(session, ids)
    found = {}
    for cells, error, machine, people, assignee, shown, checked, finding, *values in session.connection().execute(rows):
        own = dict(zip(plain, values, strict=True))
        standing = said[own["id"]]
        found[own["id"]] = ResultView(
            **own,
            columns=plan.cells(own["set_id"], cells),
            error=Message(**error) if error else None,
            machine=Verdict(machine) if machine else None,
            people=Verdict(people) if people else None,
            scores=scores[own["id"]],
            annotations=tuple(each for each in standing if each.label),
            revision=standing[-1].id if standing else 0,
            assignee=assignee,
            user_check=UserCheck(**(finding or {})) if checked else None,
            exchange=shown.get("exchange") if detail else None,
            **_shown(shown, attachments.in_cells(cells)),
        )
    return [found[result_id] for result_id in ids if result_id in found]


def annotations(session: Session, ids: Sequence[int], *, history: bool = False) -> dict[int, list[Annotation]]:
    """Load annotations by result, oldest first, withdrawals included."""
    rows = select(AnnotationRow).where(col(AnnotationRow.result_id).in_(ids)).order_by(col(AnnotationRow.id))
    found: dict[int, list[Annotation]] = defaultdict(list)
    for row in session.exec(rows if history else rows.where(col(AnnotationRow.superseded_at).is_(None))):
        scores = {int(index): score for index, score in row.scores.items()}
        verdict = Verdict(row.verdict) if row.verdict else None
        label = Label(verdict, scores, tuple(row.tags), row.note, row.corrected_output)
        found[row.result_id].append(Annotation(row.id, row.created_by, row.created_at, label, row.source))
    return found


def standing(history: Iterable[Annotation]) -> list[Annotation]:
    """Return each person's standing annotation from a history, oldest first."""
    last = {each.person: each for each in history}
    return sorted((each for each in last.values() if each.label), key=lambda each: each.id)


def threads(session: Session, task_id: int, results: Sequence[ResultView]) -> dict[int, list[int]]:
    """Return, for each result, the ids of the results of its earlier turns, in order."""
    numbers = {result.conversation for result in results if (result.turn or 1) > 1}
    places = select(TaskCaseRow.place).where(TaskCaseRow.task_id == task_id, col(TaskCaseRow.conversation).in_(numbers))
    turns = with_cases(
        VerdictRow.conversation, VerdictRow.variant, VerdictRow.repeat, CaseRow.turn, VerdictRow.result_id
    ).where(VerdictRow.task_id == task_id, col(VerdictRow.place).in_(places.correlate(None)))
    found = defaultdict(list)
    for conversation, variant, repeat, turn, result_id in session.connection().execute(turns) if numbers else ():
        found[conversation, variant, repeat].append((turn, result_id))
    return {
        result.id: [
            result_id
            for turn, result_id in sorted(found[result.conversation, result.variant, result.repeat])
            if turn < (result.turn or 1)
        ]
        for result in results
    }


def runs(session: Session, task_id: int, ids: Sequence[int]) -> list[list[int]]:
    """Return the ids of the turns, in order, of each run of a conversation that one of these results is in."""
    key = (col(VerdictRow.conversation), col(VerdictRow.variant), col(VerdictRow.repeat))
    connection, wanted = session.connection(), set()
    for some in batches([each for each in ids if 0 < each <= LARGEST_ID], BATCH):
        theirs = select_columns(col(VerdictRow.task_id), *key).where(col(VerdictRow.result_id).in_(some))
        wanted |= {tuple(run) for owner, *run in connection.execute(theirs) if owner == task_id}
    found: dict[tuple[int, ...], list[int]] = {run: [] for run in sorted(wanted)}
    for numbers in batches(sorted({run[0] for run in wanted}), BATCH):
        turns = with_cases(VerdictRow.result_id, *key).where(
            TaskCaseRow.task_id == task_id, col(TaskCaseRow.conversation).in_(numbers)
        )
        for result_id, *run in sorted(connection.execute(turns.add_columns(CaseRow.turn)), key=lambda r: r.turn or 0):
            found.get(tuple(run[:3]), []).append(result_id)
    return list(found.values())


def _shown(detail: dict[str, Any], attached: tuple[Attachment, ...]) -> dict[str, Any]:
    """Read what a result's stored detail shows beside its output."""
    found = {name: value for name, value in detail.items() if name in ("fields", "reasoning", "truncated", "state")}
    for name, shape in (("tool_calls", ToolCall), ("context", Passage), ("transcript", TranscriptTurn)):
        if detail.get(name) is not None:
            found[name] = [shape(**item) for item in detail[name]]
    if "transcript" in found:
        found["transcript"] = opened_with(found["transcript"], attached)
    return found | {"attachments": attached, "ended": Ending(detail["ended"]) if detail.get("ended") else None}


def _scores(session: Session, plan: Plan, ids: Sequence[int], detail: bool) -> dict[int, dict[int, Score]]:
    names = _SCORE.split() + ["detail"] * detail
    rows = select_columns(col(ScoreRow.result_id), col(ScoreRow.evaluator), *(getattr(ScoreRow, n) for n in names))
    rows = rows.where(col(ScoreRow.result_id).in_(ids), col(ScoreRow.superseded_at).is_(None))
    found: dict[int, dict[int, Score]] = defaultdict(dict)
    in_use = plan.scoring
    for result_id, evaluator, *values in session.connection().execute(rows):
        if evaluator in in_use:
            found[result_id][evaluator] = Score(**dict(zip(names, values, strict=True)))
    return found
