"""A task's pass rate by a column's values, by set or by turn."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from api.figures import Basis, PassRate
from api.results import index_of
from api.shapes import Id, Page, Window
from core import reports, tasks

router = APIRouter(prefix="/tasks/{task_id}", tags=["reports"])


class Dimension(BaseModel):
    by: str = Field(description="What `breakdown` takes.")
    kind: Literal["column", "set", "turn"]
    name: str
    is_category: bool = Field(description="It makes a few groups of several cases.")


class BreakdownGroup(BaseModel):
    value: str | int | None = Field(description="A cell's text, a set's id or a turn. Null is a blank.")
    name: str
    variants: dict[str, PassRate]


@router.get("/dimensions")
def list_dimensions(task_id: Id) -> list[Dimension]:
    """What the pass rate can be broken down by."""
    task = tasks.get(task_id)
    categories = reports.categories(task)
    return [
        Dimension(by=each.key, kind=each.kind, name=each.name, is_category=each in categories)
        for each in reports.dimensions(task)
    ]


@router.get("/breakdown")
def get_breakdown(
    task_id: Id,
    window: Window,
    by: Annotated[str, Query(description="column:HEADER, set or turn.")],
    basis: Annotated[Basis, Query(description="`people` has their corrections.")] = "machine",
) -> Page[BreakdownGroup]:
    """Worst first."""
    task = tasks.get(task_id)
    known = reports.dimensions(task)
    asked = (task, reports.Basis(basis), known[index_of(by, {each.key: i for i, each in enumerate(known)})])
    found = reports.breakdown(*asked, window.offset, window.limit)
    groups = [
        BreakdownGroup(value=each.value, name=each.name, variants=PassRate.by_variant(task.plan, each.rates))
        for each in found.groups
    ]
    # A page past the end has no row to count from.
    return window.page(groups, found.total or reports.breakdown(*asked, 0, 1).total)
