"""A running task's newest results, by which a wrong set-up shows in seconds."""

from dataclasses import dataclass

from sqlmodel import col, select

from core.store.database import reading
from core.store.tables.results import ResultRow, ScoreRow, VerdictRow
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import TaskCaseRow
from core.translations import Message
from core.verdicts import Verdict

LISTED = 8


@dataclass(frozen=True)
class Latest:
    variant: int
    query: str
    #: Or the agent's error.
    output: str | Message
    #: None until it has been scored.
    verdict: Verdict | None
    #: The first evaluator's error, or else the reason of the first score that didn't pass.
    why: str | Message


def latest_results(task_id: int) -> list[Latest]:
    """List the newest results, scored ones first, since a slow judge is always far behind the agent."""
    order = (col(VerdictRow.machine).is_(None), col(VerdictRow.result_id).desc())
    newest = select(VerdictRow.result_id).where(VerdictRow.task_id == task_id).order_by(*order).limit(LISTED)
    with reading() as session:
        ids = session.exec(newest).all()
        rows = select(ResultRow, CaseRow.query, VerdictRow.machine).where(
            col(VerdictRow.result_id).in_(ids),
            ResultRow.id == VerdictRow.result_id,
            TaskCaseRow.task_id == task_id,
            TaskCaseRow.place == ResultRow.place,
            CaseRow.id == TaskCaseRow.case_row_id,
        )
        scores = select(ScoreRow).where(col(ScoreRow.result_id).in_(ids), col(ScoreRow.superseded_at).is_(None))
        unpassed = [
            score for score in session.exec(scores.order_by(col(ScoreRow.evaluator).desc())) if not score.passed
        ]
        # Of several for one result, the last one here stays.
        ranked = sorted(unpassed, key=lambda score: (score.error is not None, score.passed is False))
        whys = {score.result_id: score.error or score.reason for score in ranked}
        return [
            Latest(
                row.variant,
                query,
                _said(row.error or row.output),
                Verdict(machine) if machine else None,
                "" if machine == Verdict.PASS else _said(whys.get(row.id)),
            )
            for row, query, machine in session.exec(rows.order_by(*order))
        ]


def _said(stored: object) -> str | Message:
    return Message(**stored) if isinstance(stored, dict) else str(stored or "")
