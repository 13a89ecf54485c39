"""Exports sets and lists of faults as files."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, Any

from core import attachments
from core.answers import Attachment
from core.errors import AssayError
from core.sets import draft, headers, identity, sheets, templates
from core.sets.columns import header_key
from core.sets.draft import SETS
from core.sets.parser import RowFault
from core.sets.shapes import ROLES, Column, SetCase
from core.store.database import reading
from core.translations import _, msg

FORMATS = ("xlsx", "csv", "jsonl")


def export(set_id: int, number: int | None, extension: str, out: IO[bytes]) -> int:
    """Write a version, or the draft if no number is given, and return the number of cases."""
    if extension not in FORMATS:
        raise AssayError("unsupported_type", msg("A set can be exported as .xlsx, .csv or .jsonl."))
    with reading() as session:
        row = SETS.get(session, set_id)
        source = row if number is None else draft.version_row(session, row, number)
        columns = draft.columns_of(source)
        held = draft.in_draft(set_id) if number is None else draft.in_version(set_id, number)

        def cell(case: SetCase, column: Column) -> Any:
            if not column.holds_attachments:
                return case.cells.get(column.id)
            return case.attachments if extension == "xlsx" else "\n".join(map(_in_text, case.attachments)) or None

        rows = (
            [
                *(case.session_id, case.turn, case.query, case.reference),
                *(cell(case, column) for column in columns),
                identity.exported_id(row.id_prefix, case.case_id),
            ]
            for case in draft.read(session, columns, held)
        )
        scenarios = draft.holds_scenarios(source)
        names = _names(columns, scenarios, by_role=extension == "jsonl")
        if extension == "xlsx":
            notes = [column.description or _("Optional.") for column in columns]
            identifies = _("Leave it as it is, and blank in new rows. It tells which case a row is.")
            templates.workbook(out, [*templates.instructions(scenarios), *notes, identifies], names, rows)
        elif extension == "csv":
            write = sheets.csv_writer(out)
            write(names)
            for cells in rows:
                write(cells)
        else:
            out.writelines(sheets.json_line(dict(zip(names, cells, strict=True))) for cells in rows)
        return source.cases


def export_to(set_id: int, number: int | None, path: Path) -> int:
    """Export to a path, in the format of its extension. A refusal leaves an existing file untouched."""
    with TemporaryFile() as content:
        cases = export(set_id, number, path.suffix.lower().lstrip("."), content)
        content.seek(0)
        try:
            with path.open("wb") as out:
                copyfileobj(content, out)
        except OSError as error:
            unwritten = msg("{path} can't be written: {reason}.", path=str(path), reason=error.strerror or "")
            raise AssayError("file_not_written", unwritten) from None
    return cases


def exported(set_id: int, number: int | None, extension: str) -> bytes:
    out = BytesIO()
    export(set_id, number, extension, out)
    return out.getvalue()


def faults_as_csv(faults: Iterable[RowFault]) -> bytes:
    out = BytesIO()
    write = sheets.csv_writer(out)
    write([_("File"), _("Sheet"), _("Row"), _("Fault")])
    for fault in faults:
        write([fault.file, fault.sheet, fault.row, str(fault.problem)])
    return out.getvalue()


def _in_text(attachment: Attachment) -> str:
    if attachment.url:
        return attachments.to_line(attachment)
    return attachments.to_data_url(attachment, attachments.read(attachment))


def _names(columns: Sequence[Column], scenarios: bool, by_role: bool) -> list[str]:
    custom = [column.header for column in columns]
    # The roles' own names win over any alias, so a custom column called `expected` comes back as one.
    roles = templates.role_headers(scenarios)
    if by_role or any(map(headers.alias, custom)) or (scenarios and _has_rival(roles, custom)):
        roles = ROLES
    return [*roles, *custom, "assay_case_id" if "case_id" in map(header_key, custom) else "case_id"]


def _has_rival(roles: Sequence[str], custom: Sequence[str]) -> bool:
    """Return whether a custom header would take its role from one of these headers of scenarios."""
    return not set(headers.scenario_roles([*custom, *roles], {}).values()).isdisjoint(custom)
