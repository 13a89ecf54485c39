"""Superseding results. They are kept, with their annotations, and count only towards cost."""

from collections.abc import Sequence

from sqlmodel import Session, col, delete, or_, update

from core.batches import batches
from core.store.columns import now
from core.store.tables.results import PreferenceRow, ResultRow, ScoreRow, VerdictRow


def supersede(session: Session, result_ids: Sequence[int]) -> None:
    for ids in batches(result_ids):
        pairs = or_(col(PreferenceRow.first_id).in_(ids), col(PreferenceRow.second_id).in_(ids))
        for table, theirs in (
            (ResultRow, col(ResultRow.id).in_(ids)),
            (ScoreRow, col(ScoreRow.result_id).in_(ids)),
            (PreferenceRow, pairs),
        ):
            session.exec(update(table).where(theirs, col(table.superseded_at).is_(None)).values(superseded_at=now()))
        session.exec(delete(VerdictRow).where(col(VerdictRow.result_id).in_(ids)))
