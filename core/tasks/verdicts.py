"""Keeps the stored verdicts in step with people's annotations."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import or_
from sqlmodel import Session, col, select

from core.batches import batches
from core.store.tables.annotations import AnnotationRow
from core.store.tables.results import ScoreRow, VerdictRow
from core.tasks.criteria import machine_criteria, with_totals
from core.tasks.plan import Plan
from core.verdicts import Scale, ScoreState, Verdict, machine_verdict, people_verdict

#: A result for which no answer came, by the agent's fault or not.
UNANSWERED = or_(col(VerdictRow.agent_error), col(VerdictRow.fault).is_not(None))

Outcomes = Mapping[int, tuple[ScoreState, bool | None]]


def apply_annotations(session: Session, plan: Plan, result_ids: Sequence[int]) -> None:
    """Update people's verdicts. Call this in the transaction that changes a result's annotations or scores."""
    for ids in batches(sorted(result_ids), 500):
        locked = select(VerdictRow).where(col(VerdictRow.result_id).in_(ids)).order_by(col(VerdictRow.result_id))
        rows = session.exec(locked.with_for_update().execution_options(populate_existing=True)).all()
        said = defaultdict(list)
        current = select(AnnotationRow).where(col(AnnotationRow.superseded_at).is_(None))
        for annotation in session.exec(current.where(col(AnnotationRow.result_id).in_(ids))):
            said[annotation.result_id].append(annotation)
        outcomes, criteria = stored_outcomes(session, ids), machine_criteria(session, plan, said)
        for row in rows:
            annotations = said[row.result_id]
            given = [Verdict(annotation.verdict) for annotation in annotations if annotation.verdict]
            corrected = (with_totals(plan, row.result_id, each.scores, criteria) for each in annotations)
            recomputed = [_recomputed(session, plan, row, outcomes[row.result_id], scores) for scores in corrected]
            row.people, row.disputed = people_verdict(given, [verdict for verdict in recomputed if verdict])
            row.annotated = any(a.verdict or a.scores or a.tags or a.note or a.corrected_output for a in annotations)
        session.flush()


def stored_outcomes(
    session: Session, result_ids: Sequence[int]
) -> dict[int, dict[int, tuple[ScoreState, bool | None]]]:
    """Return each current score's state and whether it passed, by result, then by evaluator."""
    outcomes: dict[int, dict[int, tuple[ScoreState, bool | None]]] = defaultdict(dict)
    scores = select(ScoreRow.result_id, ScoreRow.evaluator, ScoreRow.state, ScoreRow.passed)
    for ids in batches(result_ids):
        current = scores.where(col(ScoreRow.result_id).in_(ids), col(ScoreRow.superseded_at).is_(None))
        for result_id, evaluator, state, passed in session.exec(current):
            outcomes[result_id][evaluator] = (ScoreState(state), passed)
    return outcomes


def _recomputed(
    session: Session, plan: Plan, row: VerdictRow, outcomes: Outcomes, corrected: Mapping[int, float]
) -> Verdict | None:
    changed = {
        index: (ScoreState.SCORED, _scale(session, row, index, evaluator.spec.scale).passes(corrected[index]))
        for index, evaluator in plan.deciding.items()
        if index in corrected
    }
    if not changed or row.machine is None or row.agent_error or row.fault:
        return None
    scores = {**outcomes, **changed}
    return machine_verdict(False, (scores[index] for index in plan.deciding if index in scores))


def _scale(session: Session, row: VerdictRow, evaluator: int, scale: Scale) -> Scale:
    current = select(ScoreRow.detail).where(col(ScoreRow.superseded_at).is_(None))
    detail = session.exec(current.where(ScoreRow.result_id == row.result_id, ScoreRow.evaluator == evaluator)).first()
    return scale.marked((detail or {}).get("pass_mark"))
