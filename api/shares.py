"""Splitting a task's results among people, and how far each has come."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.results import assignee_of, known_results
from api.shapes import Body, Id
from core import annotation
from core.annotation import results
from core.written import Number

router = APIRouter(prefix="/tasks/{task_id}/shares", tags=["results"])


class NewShares(Body):
    people: list[str] = Field(description="Each name as that person gives it in Assay.")
    results: list[Number] | None = Field(None, min_length=1, description="By default, all of the task's.")


class Share(BaseModel):
    person: str
    results: int = Field(description="In the task's unit. `results?assignee=` lists them.")
    done: int = Field(description="Those that this person has annotated.")


@router.get("")
def list_shares(task_id: Id) -> list[Share]:
    return [Share(**vars(each)) for each in annotation.shares(task_id)]


@router.post("")
def split_results(task_id: Id, given: NewShares) -> list[Share]:
    """Evenly, and a conversation stays with one person. It replaces these results' earlier assignment."""
    ids = results.ids(task_id) if given.results is None else known_results(task_id, given.results)
    annotation.assign(task_id, ids, given.people)
    return list_shares(task_id)


@router.delete("", status_code=204)
def unassign_person(task_id: Id, person: str) -> None:
    """Their annotations stay."""
    annotation.unassign(task_id, assignee_of(task_id, person))
