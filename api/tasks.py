"""Making, running and following tasks."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from api.drafts import NewTask, draft_of
from api.errors import Error
from api.shapes import A_FILE, Body, Id, Page, Search, Window, download
from core import sets, tasks
from core.written import LARGEST

router = APIRouter(prefix="/tasks", tags=["tasks"])

Status = Literal["draft", "queued", "running", "paused", "completed", "cancelled", "failed"]


class UsedSet(BaseModel):
    name: str
    version: int


class Progress(BaseModel):
    done: int
    total: int
    seconds_left: float | None


class Task(BaseModel):
    """`sets`, `variants` and `evaluators` are what it runs with, so they are empty in a draft."""

    id: int
    name: str
    description: str
    label: str | None
    status: Status
    reason: Error | None = Field(description="Why it is paused or failed.")
    progress: Progress
    sets: list[UsedSet]
    variants: list[str]
    evaluators: list[str]
    cases: int
    stopped_early: bool
    repeats: int
    trials: str | None = Field(description="The column that tells which conversations are trials of one case.")
    concurrency: int
    token_budget: int | None
    tokens_used: int
    created_by: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Resumption(Body):
    token_budget: int | None = Field(None, ge=0, le=2**53, description="A new budget for the whole task. 0 lifts it.")


class ReleaseLabel(Body):
    label: str = Field(description="The release that the task checked. An empty one takes the label away.")


@router.get("")
def list_tasks(
    window: Window, search: Search = "", set_id: Annotated[int | None, Query(ge=1, le=LARGEST)] = None
) -> Page[Task]:
    """Newest first."""
    found = tasks.listed(search, set_id=set_id, offset=window.offset, limit=window.limit)
    progress = tasks.progress_of([task.id for task in found])
    shown = [_shown(task, progress[task.id]) for task in found if task.id in progress]
    return window.page(shown, tasks.count(search, set_id=set_id))


@router.post("", status_code=201)
def create_task(given: NewTask, start: bool = False) -> Task:
    """Save a draft, or with `start` queue it at once. As from a task file, a name already taken gets a number."""
    draft = draft_of(given)
    if start:
        return get_task(tasks.start(draft, rename=True))
    return get_task(tasks.save(draft.model_copy(update={"name": tasks.free_name(draft.name)})))


@router.get("/{task_id}")
def get_task(task_id: Id) -> Task:
    return _shown(tasks.get(task_id), tasks.progress(task_id))


@router.put("/{task_id}")
def replace_draft(task_id: Id, given: NewTask) -> Task:
    """Only a draft can be changed."""
    return get_task(tasks.save(draft_of(given), task_id))


@router.delete("/{task_id}", status_code=204)
def delete_task(task_id: Id) -> None:
    """With its results and annotations."""
    tasks.delete(task_id)


@router.post("/{task_id}/start")
def start_task(task_id: Id) -> Task:
    """Freeze a draft, and queue it."""
    return get_task(tasks.start(tasks.get(task_id).draft, task_id))


@router.post("/{task_id}/pause")
def pause_task(task_id: Id) -> Task:
    """Calls in flight are finished and stored."""
    tasks.pause(task_id)
    return get_task(task_id)


@router.post("/{task_id}/resume")
def resume_task(task_id: Id, given: Resumption | None = None) -> Task:
    """Go on with a paused or failed task, or run the rest of one that stopped early."""
    if given and given.token_budget is not None:
        tasks.revise(task_id, token_budget=given.token_budget)
    tasks.resume(task_id)
    return get_task(task_id)


@router.post("/{task_id}/cancel")
def cancel_task(task_id: Id) -> Task:
    """End it for good. What it has so far is kept."""
    tasks.cancel(task_id)
    return get_task(task_id)


@router.post("/{task_id}/retry-errors")
def retry_errors(task_id: Id) -> Task:
    """Ask again where the agent, a hook, the simulated user or an evaluator erred."""
    tasks.retry_errors(task_id)
    return get_task(task_id)


@router.post("/{task_id}/rerun-flagged")
def rerun_flagged(task_id: Id) -> Task:
    """Play again the scenarios in which the simulated user made a mistake, unless a person has given a verdict."""
    tasks.rerun_flagged(task_id)
    return get_task(task_id)


@router.put("/{task_id}/label")
def label_task(task_id: Id, given: ReleaseLabel) -> Task:
    tasks.set_label(task_id, given.label)
    return get_task(task_id)


@router.get("/{task_id}/task-file", response_class=FileResponse, responses=A_FILE)
def export_task(task_id: Id) -> FileResponse:
    """YAML for `assay run`, with every setting and no key."""
    text = tasks.as_task_file(task_id)
    return download(sets.file_name(tasks.get(task_id).name, "yaml"), lambda path: path.write_text(text, "utf-8"))


def _shown(task: tasks.Task, progress: tasks.Progress) -> Task:
    plan = task.frozen_plan
    same = ("id", "name", "description", "status", "cases", "stopped_early", "token_budget", "tokens_used")
    return Task(
        label=task.draft.label or None,
        reason=Error.of(task.reason),
        progress=Progress(done=progress.done, total=progress.total, seconds_left=progress.seconds_left),
        sets=[UsedSet(name=each.name, version=each.number) for each in plan.sets] if plan else [],
        variants=[each.name for each in plan.variants] if plan else [],
        evaluators=[each.name for each in plan.scoring.values()] if plan else [],
        repeats=task.draft.repeats,
        trials=task.draft.trials,
        concurrency=task.draft.concurrency,
        created_by=task.created_by or None,
        created_at=task.created_at,
        started_at=task.started_at,
        finished_at=task.finished_at,
        **{name: getattr(task, name) for name in same},
    )
