"""Retries a run's errors, runs its flagged scenarios again, and re-scores its stored outputs with other evaluators."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, or_, tuple_
from sqlmodel import Session, col, select, update

from core import jobs
from core.access import requires
from core.batches import batches
from core.caller import Role
from core.conversations import CHECK_ERROR, FLAGGED
from core.errors import AssayError
from core.store.columns import now
from core.store.database import reading, writing
from core.store.tables.results import PreferenceRow, ScoreRow, VerdictRow
from core.store.tables.tasks import TaskRow
from core.tasks import lifecycle, rescore_plan, scheduler, stored
from core.tasks.draft import EvaluatorDraft
from core.tasks.plan import Plan
from core.tasks.progress import unanswered
from core.tasks.stored import TASKS
from core.tasks.superseded import supersede
from core.tasks.verdicts import UNANSWERED, apply_annotations
from core.translations import msg
from core.verdicts import ScoreState


@dataclass(frozen=True)
class Retry:
    """What a retry would do."""

    #: Results to ask for again: the errors and, where the agent holds the session, the turns before them.
    results: int
    scores: int
    preferences: int
    #: Annotated results among those, whose annotations stay with the old outputs.
    annotated: int
    #: Checks of the simulated user that gave no finding.
    checks: int = 0

    def __bool__(self) -> bool:
        return bool(self.results or self.scores or self.preferences or self.checks)


@requires(Role.EDITOR)
def preview_retry(task_id: int) -> Retry:
    with reading() as session:
        task = TASKS.get(session, task_id)
        plan = stored.task_of(task).plan
        results = _to_ask_again(session, task_id, plan)
        scores, preferences = _erred_scores(session, task_id, plan), _erred_preferences(session, task_id)
        checks = _checked(session, task_id, CHECK_ERROR)
        return Retry(len(results), len(scores), len(preferences), sum(results.values()), len(checks))


@requires(Role.EDITOR)
def retry_errors(task_id: int) -> None:
    with writing() as session:
        task = _at_rest(session, task_id, "completed", "paused", "failed")
        plan = Plan.model_validate(task.plan)
        results = _to_ask_again(session, task_id, plan)
        scores, preferences = _erred_scores(session, task_id, plan), _erred_preferences(session, task_id)
        checks = _checked(session, task_id, CHECK_ERROR)
        if not (results or scores or preferences or checks):
            raise AssayError("nothing_to_retry", msg("This task has no errors to retry."))
        supersede(session, list(results))
        for table, ids in ((ScoreRow, list(scores)), (PreferenceRow, preferences)):
            for some in batches(ids):
                session.exec(update(table).where(col(table.id).in_(some)).values(superseded_at=now()))
        for some in batches([*scores.values(), *checks]):
            _reopen(session, task_id, plan, col(VerdictRow.result_id).in_(some))
        lifecycle.go_on(session, task)


def flagged(task_id: int) -> int:
    """Count the scenarios in which the simulated user made a mistake, and that nobody has given a verdict."""
    with reading() as session:
        return len(_flagged(session, task_id))


@requires(Role.EDITOR)
def rerun_flagged(task_id: int) -> None:
    """Play those scenarios again. Their old results are kept, and count only towards cost."""
    with writing() as session:
        task = _at_rest(session, task_id, "completed", "paused", "failed")
        if not (results := _flagged(session, task_id)):
            raise AssayError("nothing_to_retry", msg("This task has no flagged conversations to run again."))
        supersede(session, results)
        lifecycle.go_on(session, task)


@requires(Role.EDITOR)
def rescore(task_id: int, evaluators: Sequence[EvaluatorDraft]) -> None:
    """Make these the task's evaluators. No agent is called, and scores that it already has are not made again."""
    if not evaluators:
        raise AssayError("evaluator_required", msg("Choose at least one evaluator."))
    before = stored.get(task_id)
    wanted = rescore_plan.plan_evaluators(before.plan, evaluators)
    draft = before.draft.model_copy(update={"evaluators": tuple(evaluators)})
    lifecycle.keyring_for(draft, task_id)
    with writing() as session:
        task = TASKS.get(session, task_id, lock=True)
        plan = Plan.model_validate(task.plan)
        # Otherwise a re-scoring that stopped halfway would leave the outputs without verdicts for good.
        halfway = plan.rescored_at and not unanswered(session, task, plan)
        _at_rest(session, task_id, "completed", *(("paused", "failed", "cancelled") if halfway else ()))
        if (revised := rescore_plan.revised_plan(plan, wanted)) == plan:
            raise AssayError("nothing_to_rescore", msg("The task already has exactly these evaluators."))
        plan = revised.model_copy(update={"rescored_at": now()})
        task.plan, task.draft = plan.model_dump(mode="json"), draft.model_dump(mode="json")
        _reopen(session, task_id, plan, ~UNANSWERED)
        lifecycle.go_on(session, task)


def _at_rest(session: Session, task_id: int, *statuses: str) -> TaskRow:
    task = lifecycle.locked(session, task_id, *statuses)
    if jobs.active(session, (scheduler.SHARD,), task_id):
        raise AssayError("wrong_status", msg("The task is still finishing its last calls. Try again in a moment."))
    return task


def _reopen(session: Session, task_id: int, plan: Plan, which: ColumnElement[bool]) -> None:
    """Have the next shard decide these results again."""
    chosen = (col(VerdictRow.task_id) == task_id) & which
    session.exec(
        update(VerdictRow)
        .where(chosen)
        .values(machine=None, evaluator_error=False, user_check=None, user_check_detail=None)
    )
    apply_annotations(
        session, plan, session.exec(select(VerdictRow.result_id).where(chosen, VerdictRow.annotated)).all()
    )


def _to_ask_again(session: Session, task_id: int, plan: Plan) -> dict[int, bool]:
    """Map each result to retry, by id, to whether it is annotated. What was recorded is left out: it would stay so."""
    ours = select(VerdictRow.result_id, VerdictRow.annotated).where(VerdictRow.task_id == task_id)
    erred = ours.where(
        UNANSWERED, or_(col(VerdictRow.variant).in_(plan.connections), col(VerdictRow.fault).is_not(None))
    )
    erred = erred.where(col(VerdictRow.variant).not_in(plan.reused))
    holding = [i for i, variant in enumerate(plan.variants) if variant.holds_session]
    thread = (col(VerdictRow.conversation), col(VerdictRow.variant), col(VerdictRow.repeat))
    broken = erred.with_only_columns(*thread).where(col(VerdictRow.variant).in_(holding)).correlate(None)
    return dict(session.exec(erred).all()) | dict(session.exec(ours.where(tuple_(*thread).in_(broken))).all())


def _checked(session: Session, task_id: int, state: str, *more: ColumnElement[bool]) -> Sequence[int]:
    ours = select(VerdictRow.result_id).where(VerdictRow.task_id == task_id)
    return session.exec(ours.where(VerdictRow.user_check == state, *more)).all()


def _flagged(session: Session, task_id: int) -> Sequence[int]:
    return _checked(session, task_id, FLAGGED, col(VerdictRow.people).is_(None), ~col(VerdictRow.disputed))


def _erred_scores(session: Session, task_id: int, plan: Plan) -> dict[int, int]:
    """Map the id of each score that is an error to its result's id."""
    erred = select(ScoreRow.id, ScoreRow.result_id).where(
        ScoreRow.task_id == task_id,
        col(ScoreRow.evaluator).in_(plan.scoring),
        col(ScoreRow.superseded_at).is_(None),
        ScoreRow.state == ScoreState.ERROR.value,
    )
    return dict(session.exec(erred).all())


def _erred_preferences(session: Session, task_id: int) -> Sequence[int]:
    """List the preferences that the judge failed on. One that lacked an output goes with that result."""
    sides = col(VerdictRow.result_id).in_((col(PreferenceRow.first_id), col(PreferenceRow.second_id)))
    erred = select(PreferenceRow.id).where(
        PreferenceRow.task_id == task_id,
        col(PreferenceRow.superseded_at).is_(None),
        col(PreferenceRow.winner).is_(None),
        ~select(VerdictRow.result_id).where(sides, UNANSWERED).exists(),
    )
    return session.exec(erred).all()
