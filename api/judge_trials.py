"""Trying a changed judge on the results that people labelled. The task's own scores stay."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.answers import score_of
from api.audits import Agreement
from api.errors import missing
from api.evaluators import Evaluator, definition_of, evaluator_of
from api.figures import RateDifference
from api.jobs import Job
from api.results import Score, evaluators_of, index_of
from api.sets import Commit
from api.shapes import Body, Id, Page, Window
from core import evaluators, tasks
from core.annotation import audit
from core.errors import AssayError
from core.evaluators.kinds import Definition
from core.reports import trust
from core.tasks.description import DescriptionReader
from core.translations import msg

router = APIRouter(prefix="/tasks/{task_id}/judge-trials", tags=["trust"])

_LISTED = ("fixed", "broken", "still_wrong", "unscored", "newly_scored")


class NewJudgeTrial(Body):
    evaluator: str = Field(description="The name of one of the task's judges.")
    definition: Definition = Field(description="The changed judge. With no `model`, the task's own is asked.")


class JudgeTrialResult(BaseModel):
    result_id: int
    people: bool = Field(description="Whether they passed it.")
    before: bool | None
    after: Score


class JudgeTrialFigures(BaseModel):
    """Agreement with people, over the results that both judges scored."""

    before: Agreement
    after: Agreement
    difference: RateDifference


class ShownJudgeTrialFigures(JudgeTrialFigures):
    fixed: list[JudgeTrialResult]
    broken: list[JudgeTrialResult]
    still_wrong: list[JudgeTrialResult]
    unscored: list[JudgeTrialResult]
    newly_scored: list[JudgeTrialResult]


class JudgeTrialOutcome(BaseModel):
    shown: ShownJudgeTrialFigures = Field(description="On the labels that a judge gets tuned on.")
    held_back: JudgeTrialFigures | None = Field(
        description="On the others, which are never listed, and say how it will do on new results. Null with too few."
    )
    quoted: int = Field(description="Conversations that are shown only because the prompt quotes them.")
    unexplained: int = Field(description="Fails that are left out, because they may be another evaluator's.")


class CommittedJudge(BaseModel):
    evaluator_id: int
    name: str
    version: int


class JudgeTrial(BaseModel):
    id: int
    evaluator: str
    definition: Definition
    model: str
    job: Job
    outcome: JudgeTrialOutcome | None = Field(description="On today's labels. Null unless the job is done.")
    committed: CommittedJudge | None
    created_by: str | None
    created_at: datetime


@router.get("")
def list_judge_trials(task_id: Id, window: Window) -> Page[JudgeTrial]:
    """Newest first."""
    task = tasks.get(task_id)
    return window.cut(_trials(task), lambda each: _shown(task, each))


@router.post("", status_code=202)
def start_judge_trial(task_id: Id, given: NewJudgeTrial) -> JudgeTrial:
    index = index_of(given.evaluator, evaluators_of(tasks.get(task_id).plan))
    if not isinstance(spec := DescriptionReader().spec(given.definition), evaluators.Judge):
        raise AssayError("not_a_judge", msg("Define a judge: give a template, a prompt or criteria."))
    return get_judge_trial(task_id, trust.start_trial(task_id, index, spec))


@router.get("/{trial_id}")
def get_judge_trial(task_id: Id, trial_id: Id) -> JudgeTrial:
    task = tasks.get(task_id)
    return _shown(task, _own(task, trial_id))


@router.post("/{trial_id}/commit")
def commit_judge_trial(task_id: Id, trial_id: Id, given: Commit | None = None) -> Evaluator:
    """Save the judge as the stored evaluator's next version, or as a new evaluator. Re-score the task to use it."""
    return evaluator_of(trust.commit_trial(_own(tasks.get(task_id), trial_id).id, given.note if given else ""))


@router.delete("/{trial_id}", status_code=204)
def discard_judge_trial(task_id: Id, trial_id: Id) -> None:
    """It is cancelled if it is running. A version that was committed from it stays."""
    trust.discard_trial(_own(tasks.get(task_id), trial_id).id)


def _trials(task: tasks.Task) -> list[trust.JudgeTrial]:
    found = (each for index in trust.judges(task) for each in trust.trials(task.id, index))
    return sorted(found, key=lambda each: -each.id)


def _own(task: tasks.Task, trial_id: int) -> trust.JudgeTrial:
    if found := next((each for each in _trials(task) if each.id == trial_id), None):
        return found
    raise missing(msg("trial"), "trial_not_found")


def _shown(task: tasks.Task, trial: trust.JudgeTrial) -> JudgeTrial:
    made = trial.committed
    return JudgeTrial(
        id=trial.id,
        evaluator=task.plan.evaluators[trial.evaluator].name,
        definition=definition_of(trial.spec),
        model=trial.model,
        job=Job.of(trial.job),
        outcome=_outcome(task, trial) if trial.job.status == "done" else None,
        committed=made and CommittedJudge(evaluator_id=made.evaluator_id, name=made.name, version=made.number),
        created_by=trial.created_by or None,
        created_at=trial.created_at,
    )


def _outcome(task: tasks.Task, trial: trust.JudgeTrial) -> JudgeTrialOutcome:
    found = trust.split_outcome(trial.id)
    listed = {
        name: [JudgeTrialResult(**vars(each) | {"after": score_of(each.after)}) for each in getattr(found.shown, name)]
        for name in _LISTED
    }
    return JudgeTrialOutcome(
        shown=ShownJudgeTrialFigures(**dict(_figures(found.shown)), **listed),
        held_back=_figures(found.held_back) if found.enough else None,
        quoted=found.quoted,
        unexplained=audit.unexplained(task.id, trial.evaluator),
    )


def _figures(found: trust.Outcome) -> JudgeTrialFigures:
    before, after = Agreement.of(found.before), Agreement.of(found.after)
    return JudgeTrialFigures(before=before, after=after, difference=RateDifference.of(found.difference))
