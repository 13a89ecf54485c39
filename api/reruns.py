"""Taking a task further: another run, a copy, other evaluators, and what a retry would do."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.shapes import Body, Id
from api.tasks import Task, get_task
from core import tasks
from core.tasks.description import DescriptionReader, Scoring

router = APIRouter(prefix="/tasks/{task_id}", tags=["tasks"])


class NewRun(Body):
    label: str = Field("", description="The release that is being checked.")


class Rescoring(Body):
    evaluators: list[str | Scoring] = Field(description="All that the task is to have, as in a task.")

    def drafts(self) -> list[tasks.EvaluatorDraft]:
        return DescriptionReader().evaluator_drafts(self.evaluators)


class RescorePreview(BaseModel):
    judge_calls: int
    exact: bool = Field(description="False if the calls were scaled up from a part of the task.")
    removed: list[str] = Field(description="The evaluators whose scores would stop counting.")


class RetryPreview(BaseModel):
    results: int = Field(description="To ask for again.")
    scores: int
    preferences: int
    checks: int = Field(description="Of the simulated user.")
    annotated: int = Field(description="Of the results. Their annotations stay with the old outputs.")
    flagged: int = Field(description="The scenarios that `rerun-flagged` would play again.")


@router.post("/run-again", status_code=201)
def run_task_again(task_id: Id, given: NewRun | None = None) -> Task:
    """Start the same task on the latest version of its sets. Its report compares with this run."""
    return get_task(tasks.run_again(task_id, given.label if given else ""))


@router.post("/copy", status_code=201)
def copy_task(task_id: Id) -> Task:
    """Save a draft with the same settings, under a free name."""
    return get_task(tasks.save(tasks.copy_of(task_id)))


@router.post("/rescore/preview")
def preview_rescore(task_id: Id, given: Rescoring) -> RescorePreview:
    return RescorePreview(**vars(tasks.preview_rescore(task_id, given.drafts())))


@router.post("/rescore")
def rescore_task(task_id: Id, given: Rescoring) -> Task:
    """Score the stored outputs in the background. No agent is called, annotations stay, and no score is made twice."""
    tasks.rescore(task_id, given.drafts())
    return get_task(task_id)


@router.get("/retry-errors/preview")
def preview_retry(task_id: Id) -> RetryPreview:
    return RetryPreview(**vars(tasks.preview_retry(task_id)), flagged=tasks.flagged(task_id))
