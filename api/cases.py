"""A set's cases. Changes go to its draft."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from api.sets import VersionNumber
from api.shapes import LONGEST_PAGE, Body, CaseAttachment, Id, Page, Search, Window
from core import attachments, sets
from core.errors import AssayError
from core.translations import msg
from core.written import Number, Part

router = APIRouter(prefix="/sets/{set_id}/cases", tags=["sets"])


class Case(BaseModel):
    id: int = Field(description="It lasts across versions.")
    session_id: str | None
    turn: int | None
    query: str
    reference: str | None
    columns: dict[str, str | None]
    attachments: list[CaseAttachment]


Attachments = Annotated[list[str], Field(description="Data URLs, which may have `;name=`, and links.")]


class NewCase(Part):
    query: str
    reference: str | None = None
    session_id: str | None = None
    turn: Number | None = Field(None, description="By default, the conversation's next.")
    columns: dict[str, str | None] = Field({}, description="By header. A column that the set lacks is created.")
    attachments: Attachments = []


class NewCases(Body):
    cases: list[NewCase] = Field(min_length=1)


class CaseChange(Body):
    """What is left out stays as it is. Null blanks a cell."""

    query: str | None = None
    reference: str | None = None
    session_id: str | None = None
    turn: Number | None = None
    columns: dict[str, str | None] = {}
    attachments: Attachments = []


class Added(BaseModel):
    ids: list[int]


class Deleted(BaseModel):
    deleted: int


@router.get("")
def list_cases(set_id: Id, window: Window, search: Search = "", version: VersionNumber = None) -> Page[Case]:
    found = sets.cases(set_id, number=version, search=search, offset=window.offset, limit=window.limit)
    versions = [each for each in sets.versions(set_id) if each.number == version] if version else []
    columns = versions[0].columns if versions else sets.get(set_id).columns
    return window.page([case_of(case, columns) for case in found.cases], found.total)


@router.post("", status_code=201)
def add_cases(set_id: Id, given: NewCases) -> Added:
    """All of them or none."""
    cases = [
        sets.NewCase(each.query, each.reference, each.session_id, each.turn, each.columns, "\n".join(each.attachments))
        for each in given.cases
    ]
    return Added(ids=sets.add_cases(set_id, cases))


@router.patch("/{case_id}")
def change_case(set_id: Id, case_id: Id, given: CaseChange) -> Case:
    columns = sets.get(set_id).columns
    ids = {column.header: column.id for column in columns}
    for header in given.columns.keys() - ids.keys():
        raise AssayError("column_not_found", msg("The set has no column named “{header}”.", header=header))
    roles = given.model_dump(exclude={"columns", "attachments"}, exclude_unset=True)
    changes = {role: None if value is None else str(value) for role, value in roles.items()}
    changes |= {ids[header]: text for header, text in given.columns.items()}
    if "attachments" in given.model_fields_set:
        changes[attachments.COLUMN] = "\n".join(given.attachments)
    return case_of(sets.edit_case(set_id, case_id, changes), columns)


@router.delete("")
def delete_cases(set_id: Id, id: Annotated[list[Number], Query(min_length=1, max_length=LONGEST_PAGE)]) -> Deleted:
    """All of them or none. One that is already gone is no fault. A conversation loses turns only from its end."""
    return Deleted(deleted=sets.delete_cases(set_id, id))


def case_of(case: sets.SetCase, columns: Sequence[sets.Column]) -> Case:
    return Case(
        id=case.case_id,
        session_id=case.session_id,
        turn=case.turn,
        query=case.query,
        reference=case.reference,
        columns={column.header: case.cells.get(column.id) for column in columns if not column.holds_attachments},
        attachments=[CaseAttachment(**each._asdict()) for each in case.attachments],
    )
