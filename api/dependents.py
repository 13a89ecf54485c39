"""What would stop working if something were deleted."""

from collections.abc import Callable

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.shapes import Id
from core import agents, channels, evaluators, llm, sets, tasks
from core.tasks.dependents import Kind

router = APIRouter(tags=["service"])

_FINDERS: dict[Kind, Callable[[int], object]] = {
    "set": sets.get,
    "agent": agents.latest,
    "evaluator": evaluators.versions,
    "model": llm.model,
    "channel": channels.get,
    "task": tasks.get,
}


class Dependents(BaseModel):
    """By name."""

    judges: list[str]
    agents: list[str]
    drafts: list[str] = Field(description="Tasks that haven't been started.")
    schedules: list[str]


@router.get("/dependents/{kind}/{item_id}")
def get_dependents(kind: Kind, item_id: Id) -> Dependents:
    """Started tasks aren't listed: while one is unfinished, deleting is refused."""
    _FINDERS[kind](item_id)
    return Dependents(**vars(tasks.dependents(kind, item_id)))
