"""Importing files into a set, and seeing first what that would do."""

from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, Field

from api.errors import Error, Fault
from core import sets
from core.errors import AssayError
from core.written import Part

router = APIRouter(prefix="/sets", tags=["sets"])

PREVIEWED = 20


class Import(Part):
    file: list[UploadFile] = Field(description="A table, a log, or another tool's file. May be repeated.")
    name: str = Field(description="The set. It is created if it doesn't exist.")
    mode: Literal["append", "overwrite"] | None = Field(None, description="Required if the set has cases.")
    sheet: list[str] = Field([], description="Read only this sheet. May be repeated.")
    map: list[str] = Field([], description="ROLE=HEADER, for query, reference, session_id or turn. May be repeated.")
    skip_invalid: bool = False
    rename_sessions: bool = False
    encoding: str | None = Field(None, description="Of the text files, such as gb18030. By default it is detected.")
    mask: bool = Field(False, description="Replace phone numbers, e-mail addresses, card and ID numbers.")
    as_table: bool = Field(False, description="Read a known format as a plain table.")
    since: date | None = Field(None, description="Keep conversations from this day on.")
    until: date | None = Field(None, description="Keep conversations up to this day.")
    feedback: list[str] = Field([], description="Keep conversations with it, such as down. May be repeated.")
    sample: int | None = Field(None, ge=1, description="Keep this many conversations, at random.")
    seed: int = 0
    skip_existing: bool = Field(False, description="When appending, leave out the cases that the set already has.")


class Imported(BaseModel):
    id: int
    name: str
    version: int
    cases: int
    columns: list[str]
    skipped: list[Fault]
    warnings: list[str]
    formats: list[str] = Field(description="What the files were read as. A plain table has none.")
    evaluators: list[str] = Field(description="The saved evaluators that score the files' own assertions.")


class PreviewedCase(BaseModel):
    session_id: str | None
    turn: int | None
    query: str
    reference: str | None
    columns: dict[str, str]


class PreviewedSheet(BaseModel):
    title: str
    included: bool
    roles: dict[str, str] = Field(description="The header that was taken for each of query, reference and so on.")


class ImportPreview(BaseModel):
    refusal: Error | None = Field(description="What the import would be refused with.")
    cases: int = Field(description="The valid rows.")
    first_cases: list[PreviewedCase] = Field(description=f"At most {PREVIEWED}.")
    columns: list[str]
    sheets: list[PreviewedSheet]
    faults: list[Fault]
    warnings: list[str]
    duplicates: list[str] = Field(description="Rows that repeat an earlier one's query. They would be imported.")
    already_in_set: int = Field(description="When appending. `skip_existing` leaves them out.")
    formats: list[str]
    evaluators: list[str]


@router.post("/import")
def import_set(given: Annotated[Import, Form(media_type="multipart/form-data")]) -> Imported:
    """Import files and commit a version, all or nothing. A refusal lists every faulty row under `faults`."""
    read, target, options = _read(given)
    imported = sets.import_sheets(read, target, options)
    return Imported(
        id=imported.version.set_id,
        name=imported.version.set_name,
        version=imported.version.number,
        cases=imported.version.cases,
        columns=[column.header for column in imported.version.columns],
        skipped=[Fault.of(fault) for fault in imported.skipped],
        warnings=[str(remark) for remark in imported.remarks],
        formats=list(imported.formats),
        evaluators=list(imported.evaluators),
    )


@router.post("/import/preview")
def preview_import(given: Annotated[Import, Form(media_type="multipart/form-data")]) -> ImportPreview:
    """What the same request to `import` would do. Nothing is stored."""
    read, target, options = _read(given)
    found, refusal = sets.preview(read, options, target.set_id if target.mode == "append" else None), None
    try:
        found.check(options.skip_invalid)
    except AssayError as error:
        refusal = Error.of(error)
    first = [
        PreviewedCase(**{role: getattr(each, role) for role in sets.ROLES}, columns=each.cells)
        for each in found.cases[:PREVIEWED]
    ]
    return ImportPreview(
        refusal=refusal,
        cases=len(found.cases),
        first_cases=first,
        columns=found.headers,
        sheets=[_sheet(each) for each in found.sources],
        faults=[Fault.of(fault) for fault in found.faults],
        warnings=[str(remark) for remark in found.remarks()],
        duplicates=[str(each.message) for each in found.duplicates()],
        already_in_set=sum(len(each.in_set) for each in found.sources),
        formats=list(found.formats),
        evaluators=list(found.evaluators),
    )


def _sheet(found: sets.ParsedSheet) -> PreviewedSheet:
    layout = found.layout
    roles = {role: layout.headers[column] for role, column in layout.roles.items()} if layout else {}
    return PreviewedSheet(title=found.title, included=found.included, roles=roles)


def _read(given: Import) -> tuple[list[sets.Sheet], sets.ImportTarget, sets.ImportOptions]:
    options = sets.ImportOptions(
        sheets=tuple(filter(None, given.sheet)),
        mapping=sets.read_mapping(filter(None, given.map), "invalid_request"),
        skip_invalid=given.skip_invalid,
        rename_sessions=given.rename_sessions,
        encoding=given.encoding,
        mask=given.mask,
        as_table=given.as_table,
        skip_existing=given.skip_existing,
        selection=sets.Selection(
            **given.model_dump(include={"since", "until", "sample", "seed"}),
            feedback=tuple(filter(None, given.feedback)),
        ),
    )
    target = sets.import_target(given.name, given.mode)
    read = sets.read_files([sets.Upload(file.filename or "", file.file) for file in given.file], options)
    return read, target, options
