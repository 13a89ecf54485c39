"""What changed between two versions of a set."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from api.cases import Case, case_of
from api.columns import Column
from api.sets import VersionNumber
from api.shapes import Id, Page, Window
from core import sets
from core.written import LARGEST

router = APIRouter(prefix="/sets/{set_id}", tags=["sets"])


class ChangedCase(BaseModel):
    before: Case | None = Field(description="Null if it was added.")
    after: Case | None = Field(description="Null if it was removed.")


class SetDifference(Page[ChangedCase]):
    """Removing a column doesn't count as changing a case."""

    added: int
    changed: int
    removed: int
    moved: int = Field(description="Cases that are the same, but may stand elsewhere. They aren't listed.")
    columns_before: list[Column]
    columns_after: list[Column]


@router.get("/difference")
def compare_set_versions(
    set_id: Id,
    window: Window,
    before: Annotated[int | None, Query(ge=1, le=LARGEST, description="By default, the latest version.")] = None,
    after: VersionNumber = None,
) -> SetDifference:
    before = before or sets.get(set_id).latest_version or 1
    found = sets.difference(set_id, before, after, offset=window.offset, limit=window.limit)
    changes = [
        ChangedCase(
            before=each.before and case_of(each.before, found.columns_before),
            after=each.after and case_of(each.after, found.columns_after),
        )
        for each in found.changes
    ]
    page = window.page(changes, sum(found.counts.values()) - found.counts["moved"])
    columns = {side: list(map(Column.of, getattr(found, side))) for side in ("columns_before", "columns_after")}
    return SetDifference.model_validate({**dict(page), **dict(found.counts.items()), **columns})
