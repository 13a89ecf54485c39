"""Sets as wholes: their exports and versions."""

from datetime import datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from api.shapes import A_FILE, Body, Id, Page, Search, Window, download
from core import sets
from core.written import LARGEST

router = APIRouter(prefix="/sets", tags=["sets"])

VersionNumber = Annotated[int | None, Query(ge=1, le=LARGEST, description="By default, the draft.")]


class Set(BaseModel):
    """As its draft stands."""

    id: int
    name: str
    description: str
    version: int | None = Field(description="The latest. Null until the first commit.")
    uncommitted: bool = Field(description="The draft differs from the latest version.")
    cases: int
    columns: list[str]
    status: Literal["ready", "importing", "generating", "paused", "failed"]
    created_by: str | None
    updated_at: datetime


class SetVersion(BaseModel):
    version: int
    note: str
    cases: int
    columns: list[str]
    created_by: str | None
    created_at: datetime


class NewSet(Body):
    name: str
    description: str = ""


class SetChange(Body):
    name: str | None = None
    description: str | None = None


class SetCopy(Body):
    name: str


class Commit(Body):
    note: str = ""


@router.get("")
def list_sets(window: Window, search: Search = "") -> Page[Set]:
    return window.cut(sets.listed(search), _shown)


@router.post("", status_code=201)
def create_set(given: NewSet) -> Set:
    return get_set(sets.create(given.name, given.description))


@router.get("/template", response_class=FileResponse, responses=A_FILE)
def download_template(
    scenarios: Annotated[
        bool, Query(description="For briefs and their right outcomes, in place of questions.")
    ] = False,
) -> FileResponse:
    """A workbook to fill in, in the language of `Accept-Language`."""
    make = sets.scenario_template if scenarios else sets.template
    return download("template.xlsx", lambda path: path.write_bytes(make()))


@router.get("/{set_id}")
def get_set(set_id: Id) -> Set:
    return _shown(sets.get(set_id))


@router.patch("/{set_id}")
def change_set(set_id: Id, given: SetChange) -> Set:
    labels = sets.get(set_id)
    description = labels.description if given.description is None else given.description
    sets.rename(set_id, labels.name if given.name is None else given.name, description)
    return get_set(set_id)


@router.delete("/{set_id}", status_code=204)
def delete_set(set_id: Id) -> None:
    """Refused while an unfinished task uses it. Finished tasks keep their reports."""
    sets.delete(set_id)


@router.post("/{set_id}/copy", status_code=201)
def copy_set(set_id: Id, given: SetCopy) -> Set:
    """A new set with a copy of this one's draft, and no versions."""
    return get_set(sets.copy(set_id, given.name))


@router.get("/{set_id}/export", response_class=FileResponse, responses=A_FILE)
def export_set(
    set_id: Id, format: Literal["xlsx", "csv", "jsonl"] = "xlsx", version: VersionNumber = None
) -> FileResponse:
    return download(sets.file_name(sets.get(set_id).name, format), partial(sets.export_to, set_id, version))


@router.get("/{set_id}/versions")
def list_set_versions(set_id: Id, window: Window) -> Page[SetVersion]:
    """Newest first."""
    return window.cut(sets.versions(sets.get(set_id).id), _version)


@router.post("/{set_id}/versions")
def commit_set(set_id: Id, given: Commit | None = None) -> SetVersion:
    """Make the draft the next version. When nothing has changed, this gives the latest."""
    return _version(sets.commit(set_id, given.note if given else ""))


@router.post("/{set_id}/versions/{version}/restore")
def restore_set(set_id: Id, version: Id) -> Set:
    """Make the draft what this version holds. Uncommitted changes go."""
    sets.restore(set_id, version)
    return get_set(set_id)


def _shown(found: sets.SetSummary) -> Set:
    return Set(
        id=found.id,
        name=found.name,
        description=found.description,
        version=found.latest_version or None,
        uncommitted=found.pending,
        cases=found.cases,
        columns=[column.header for column in found.columns],
        status=found.status.state,
        created_by=found.created_by or None,
        updated_at=found.updated_at,
    )


def _version(found: sets.SetVersion) -> SetVersion:
    return SetVersion(
        version=found.number,
        note=found.note,
        cases=found.cases,
        columns=[column.header for column in found.columns],
        created_by=found.created_by or None,
        created_at=found.created_at,
    )
