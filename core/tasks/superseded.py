"""Superseding results. They are kept, with their annotations, and count only towards cost."""

from collections.abc import Sequence

from sqlalchemy import tuple_
from sqlmodel import Session, col, delete, or_, select, update

from core.batches import batches
from core.store.columns import now
from core.store.tables.results import PreferenceRow, ResultRow, ScoreRow, TurnRow, VerdictRow


def supersede(session: Session, result_ids: Sequence[int]) -> None:
    for ids in batches(result_ids):
        pairs = or_(col(PreferenceRow.first_id).in_(ids), col(PreferenceRow.second_id).in_(ids))
        runs = select(ResultRow.task_id, ResultRow.place, ResultRow.variant, ResultRow.repeat)
        run = tuple_(col(TurnRow.task_id), col(TurnRow.place), col(TurnRow.variant), col(TurnRow.repeat))
        for table, theirs in (
            (TurnRow, run.in_(runs.where(col(ResultRow.id).in_(ids)))),
            (ResultRow, col(ResultRow.id).in_(ids)),
            (ScoreRow, col(ScoreRow.result_id).in_(ids)),
            (PreferenceRow, pairs),
        ):
            session.exec(update(table).where(theirs, col(table.superseded_at).is_(None)).values(superseded_at=now()))
        session.exec(delete(VerdictRow).where(col(VerdictRow.result_id).in_(ids)))


def supersede_turns(session: Session, turn_ids: Sequence[int]) -> None:
    """Supersede the turns of scenarios that start again before they have a result."""
    for ids in batches(turn_ids):
        session.exec(update(TurnRow).where(col(TurnRow.id).in_(ids)).values(superseded_at=now()))
