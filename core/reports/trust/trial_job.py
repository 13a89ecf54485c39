"""Running a changed judge over labelled results, then committing or discarding it. The task's scores stay."""

from collections.abc import Iterator, Sequence
from itertools import count

from sqlmodel import Session, select

from core import conversations, evaluators, events, jobs, notices, tasks
from core.access import requires
from core.annotation import audit
from core.batches import batches
from core.caller import Role
from core.errors import AssayError, NotFound
from core.evaluators import EvaluatorVersion, Judge, Scorer, Subject
from core.llm import CallError
from core.model_calls import ModelCalls
from core.store.catalogue import LARGEST_ID
from core.store.database import reading, writing
from core.store.tables.jobs import JobRow
from core.store.tables.tasks import TaskRow
from core.store.tables.trust import TrialRow, TrialScoreRow
from core.tasks import EvaluatorDraft, PlannedEvaluator, Task, lifecycle, planner
from core.translations import msg
from core.verdicts import Score, ScoreState

KIND = "judge_trial"


def judges(task: Task) -> dict[int, PlannedEvaluator]:
    return {index: each for index, each in task.plan.scorers.items() if isinstance(each.spec, Judge)}


@requires(Role.EDITOR)
def start_trial(task_id: int, evaluator: int, spec: Judge) -> int:
    """Start a trial of a changed judge and return its id. A spec that names no model uses the one the task used."""
    task = tasks.get(task_id)
    if (old := judges(task).get(evaluator)) is None or old.model is None:
        raise AssayError("not_a_judge", msg("Choose one of this task's judges."))
    if spec.scope != old.spec.scope and task.conversations < task.cases:
        other = msg(
            "A trial can't change whether the judge scores each turn or the whole conversation, "
            "since its labels are of one or the other. Change that in the evaluator, and re-score the task."
        )
        raise AssayError("scope_changed", other)
    if not audit.labelled(task_id, evaluator):
        raise AssayError("no_labels", msg("Label some results first: they are the judge's test set."))
    mapping = {name: source for name, source in old.mapping.items() if name in spec.variables}
    asked = spec.model_copy(update={"model_id": old.model.model_id}) if spec.model_id is None else spec
    inline = old.model.inline if spec.model_id is None else None
    draft = EvaluatorDraft(name=old.name, spec=asked, model=inline, mapping=mapping)
    candidate = planner.plan_evaluators([draft], task.plan.headers, task.plan.variants)[0]
    with writing() as session:
        tasks.TASKS.get(session, task_id, lock=True)
        if jobs.active(session, (KIND,), task_id):
            raise AssayError("trial_running", msg("A trial of this task is running. Wait for it, or cancel it."))
        job_id = jobs.submit(session, KIND, task_id)
        row = TrialRow(task_id=task_id, job_id=job_id, evaluator=evaluator, candidate=candidate.model_dump(mode="json"))
        session.add(row)
        session.flush()
        return row.id


@requires(Role.EDITOR)
def discard_trial(trial_id: int) -> None:
    """Delete a trial, cancelling it if it is running. A version that was committed from it stays."""
    with writing() as session:
        row = trial_row(session, trial_id, lock=True)
        jobs.cancel(session, row.job_id)
        session.delete(row)


@requires(Role.EDITOR)
def commit_trial(trial_id: int, note: str = "") -> EvaluatorVersion:
    """Save the trial's judge as the stored evaluator's next version, or as a new evaluator if none is stored now."""
    with reading() as session:
        row = trial_row(session, trial_id)
        job = session.get(JobRow, row.job_id)
    if row.committed:
        return evaluators.version(row.committed["version_id"])
    if job and job.status != "done":
        raise AssayError("wrong_status", msg("Only a trial that has run to its end can be committed."))
    spec, old = (
        PlannedEvaluator.model_validate(row.candidate).spec,
        tasks.get(row.task_id).plan.evaluators[row.evaluator],
    )
    if latest := stored_version(old):
        version = evaluators.commit(latest.evaluator_id, spec, note)
    else:
        version = evaluators.create(evaluators.free_name(old.name), spec, description=note)
    kept = {
        "version_id": version.id,
        "evaluator_id": version.evaluator_id,
        "name": version.name,
        "number": version.number,
    }
    with writing() as session:
        trial_row(session, trial_id, lock=True).committed = kept
    return version


def stored_version(judge: PlannedEvaluator) -> EvaluatorVersion | None:
    """Return the latest version of the stored evaluator that a task's judge came from."""
    try:
        return evaluators.versions(judge.evaluator_id)[0] if judge.evaluator_id else None
    except NotFound:
        return None


def trial_row(session: Session, trial_id: int, *, lock: bool = False) -> TrialRow:
    if 0 < trial_id <= LARGEST_ID and (row := session.get(TrialRow, trial_id, with_for_update=lock)):
        return row
    raise NotFound("trial_not_found", msg("This trial doesn't exist. It may have been discarded."))


def _run(job: jobs.Running) -> None:
    with reading() as session:
        if (row := session.exec(select(TrialRow).where(TrialRow.job_id == job.id)).first()) is None:
            return
        scored = set(session.exec(select(TrialScoreRow.result_id).where(TrialScoreRow.trial_id == row.id)))
    task, candidate = tasks.get(row.task_id), PlannedEvaluator.model_validate(row.candidate)
    assert candidate.model
    missing = [each.id for each in audit.labelled(task.id, row.evaluator) if each.id not in scored]
    stage, done, total = msg("Scoring the labelled results"), len(scored), len(scored) + len(missing)
    job.progress(stage, done, total)
    access = lifecycle.keyring_for(task.draft, task.id).model_access(candidate.model)
    calls = ModelCalls(job, candidate.model.endpoint, access, task.plan.concurrency)
    scorer, counted = Scorer(candidate.spec, candidate.mapping, calls), count(done + 1)

    def store(item: tuple[int, Subject], score: Score | CallError) -> None:
        kept = Score(state=ScoreState.ERROR, error=score.message) if isinstance(score, CallError) else score
        stored = TrialScoreRow(
            trial_id=row.id, result_id=item[0], score=kept.model_dump(mode="json", exclude={"detail"})
        )
        with writing() as session:
            trial_row(session, row.id, lock=True)
            job.hold(session)
            calls.store_tokens(session)
            session.add(stored)
        job.progress(stage, next(counted), total)

    with calls:
        calls.each(_subjects(task, missing), lambda item: scorer.score(item[1]), store)


def _subjects(task: Task, result_ids: Sequence[int]) -> Iterator[tuple[int, Subject]]:
    for ids in batches(result_ids, 50):
        with reading() as session:
            found = conversations.subjects(session, task.id, ids, task.plan.cells)
        yield from found.items()


def _ended(session: Session, job: jobs.Job) -> None:
    task, row = (
        session.get(TaskRow, job.subject_id),
        session.exec(select(TrialRow).where(TrialRow.job_id == job.id)).first(),
    )
    if task is None or row is None or job.status == "cancelled":
        return
    about = task.id, row.evaluator, row.id, task.name
    notices.post(
        session,
        events.TrialFailed(*about, job.error.message) if job.error else events.TrialDone(*about),
        job.created_by,
    )


JOB_KIND = jobs.JobKind(KIND, _run, ended=_ended, keep=True)
