"""Uploading a task's workbook after it was annotated in Excel."""

from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, Field

from api.names import By, named
from api.shapes import Id
from core import annotation, sets, tasks
from core.annotation.labels import evaluator_of
from core.written import Part

router = APIRouter(prefix="/tasks/{task_id}/annotations/import", tags=["results"])


class Workbook(Part):
    file: UploadFile = Field(description="The task's download, with its annotation columns filled in.")
    apply_conflicts: bool = Field(False, description="They replace only what you said. Other people's labels stay.")


class WorkbookCell(BaseModel):
    row: int
    result_id: int
    field: str = Field(description="verdict, score, tags, note or corrected_output.")
    evaluator: str | None = Field(description="Of a score.")
    now: str | None
    new: str
    changed_by: list[str] = Field(description="Who has set it to something else since the download.")


class WorkbookProblem(BaseModel):
    sheet: str
    row: int
    message: str


class WorkbookChanges(BaseModel):
    """A cell that is blank, or as it was downloaded, is no change."""

    rows: int
    changes: list[WorkbookCell]
    conflicts: list[WorkbookCell] = Field(description="Cells that were also changed in Assay after the download.")
    problems: list[WorkbookProblem] = Field(description="What can't be used. The rest still can.")
    changed: int = Field(description="The results that change.")


Uploaded = Annotated[Workbook, Form(media_type="multipart/form-data")]


@router.post("/preview")
def preview_workbook(task_id: Id, given: Uploaded, by: By = None) -> WorkbookChanges:
    """Nothing is stored."""
    with named(by):
        found, chosen = _read(task_id, given)
    return _shown(task_id, found, len({each.result_id for each in chosen}))


@router.post("")
def apply_workbook(task_id: Id, given: Uploaded, by: By = None) -> WorkbookChanges:
    """Save its changes under your name, all or none. The reply lists what was left out, too."""
    with named(by):
        found, chosen = _read(task_id, given)
        return _shown(task_id, found, annotation.apply_upload(task_id, chosen))


def _read(task_id: int, given: Workbook) -> tuple[annotation.UploadPreview, list[annotation.Change]]:
    found = annotation.preview_upload(task_id, sets.Upload(given.file.filename or "", given.file.file))
    return found, found.changes + (found.conflicts if given.apply_conflicts else [])


def _shown(task_id: int, found: annotation.UploadPreview, changed: int) -> WorkbookChanges:
    plan = tasks.get(task_id).plan

    def cell(change: annotation.Change) -> WorkbookCell:
        index = evaluator_of(change.field)
        return WorkbookCell(
            **{name: getattr(change, name) for name in ("row", "result_id", "now", "new", "changed_by")},
            field=change.field if index is None else "score",
            evaluator=None if index is None else plan.evaluators[index].name,
        )

    return WorkbookChanges(
        rows=found.rows,
        changes=[cell(each) for each in found.changes],
        conflicts=[cell(each) for each in found.conflicts],
        problems=[
            WorkbookProblem(sheet=each.sheet, row=each.row, message=str(each.message)) for each in found.problems
        ],
        changed=changed,
    )
