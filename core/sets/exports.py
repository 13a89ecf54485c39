"""Exports sets, the import template and lists of faults as files."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO

from core import caller
from core.errors import AssayError
from core.sets import draft, headers, identity, sheets
from core.sets.columns import header_key
from core.sets.draft import SETS
from core.sets.parser import RowFault
from core.sets.shapes import ROLES, Column
from core.store.database import reading
from core.translations import _, msg

FORMATS = ("xlsx", "csv", "jsonl")

_HEADERS = {"en": ("session_id", "request_id", "query", "answer"), "zh": ("会话ID", "请求顺序", "问题", "答案")}
_WIDTHS = (22, 22, 56, 56)
_QUERY = ROLES.index("query")

Cells = Sequence[str | int | None]


def export(set_id: int, number: int | None, extension: str, out: IO[bytes]) -> int:
    """Write a version, or the draft if no number is given, and return the number of cases."""
    if extension not in FORMATS:
        raise AssayError("unsupported_type", msg("A set can be exported as .xlsx, .csv or .jsonl."))
    with reading() as session:
        row = SETS.get(session, set_id)
        source = row if number is None else draft.version_row(session, row, number)
        columns = draft.columns_of(source)
        held = draft.in_draft(set_id) if number is None else draft.in_version(set_id, number)
        rows = (
            [
                *(case.session_id, case.turn, case.query, case.reference),
                *(case.cells.get(column.id) for column in columns),
                identity.exported_id(row.id_prefix, case.case_id),
            ]
            for case in draft.read(session, columns, held)
        )
        names = _names(columns, by_role=extension == "jsonl")
        if extension == "xlsx":
            notes = [column.description or _("Optional.") for column in columns]
            identifies = _("Leave it as it is, and blank in new rows. It tells which case a row is.")
            _workbook(out, [*_instructions(), *notes, identifies], names, rows)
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


def template() -> bytes:
    """Return the import template in the caller's language, with a two-turn conversation and a lone case."""
    rows: list[Cells] = [
        ("s1", 1, _("Can I return shoes that I bought last week?"), _("Yes, within 30 days of delivery.")),
        ("s1", 2, _("Who pays for the postage?"), _("We do. A prepaid label is on your order's page.")),
        (None, None, _("When is customer service open?"), _("Every day from 9:00 to 18:00.")),
    ]
    out = BytesIO()
    _workbook(out, _instructions(), _HEADERS[caller.current().language], rows)
    return out.getvalue()


def faults_as_csv(faults: Iterable[RowFault]) -> bytes:
    out = BytesIO()
    write = sheets.csv_writer(out)
    write([_("File"), _("Sheet"), _("Row"), _("Fault")])
    for fault in faults:
        write([fault.file, fault.sheet, fault.row, str(fault.problem)])
    return out.getvalue()


def _names(columns: Sequence[Column], by_role: bool) -> list[str]:
    custom = [column.header for column in columns]
    # The roles' own names win over any alias, so a custom column called `expected` comes back as one.
    roles = ROLES if by_role or any(map(headers.alias, custom)) else _HEADERS[caller.current().language]
    return [*roles, *custom, "assay_case_id" if "case_id" in map(header_key, custom) else "case_id"]


def _instructions() -> list[str]:
    return [
        _("Optional. The turns of one conversation share an id."),
        _("Optional. The turn within the conversation: 1, 2, 3…"),
        _("Required. What the user says."),
        _("Optional. The right answer. Add any columns of your own to the right."),
    ]


def _workbook(out: IO[bytes], notes: Sequence[str], names: Sequence[str], rows: Iterable[Cells]) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("evaluation_cases")
    sheet.freeze_panes = "A3"
    sheet.row_dimensions[1].height = 48
    for index in range(len(names)):
        column = sheet.column_dimensions[get_column_letter(index + 1)]
        column.width = _WIDTHS[index] if index < len(_WIDTHS) else 26
        column.number_format = "@"
    above, header = ([sheets.text_cell(sheet, text) for text in texts] for texts in (notes, names))
    for cell in above:
        cell.font, cell.alignment = Font(color="666666", size=10), Alignment(wrap_text=True, vertical="top")
    for index, cell in enumerate(header):
        cell.font, cell.fill = Font(bold=True), PatternFill("solid", fgColor="FCE4D6" if index == _QUERY else "F2F2F2")
    sheet.append(above)
    sheet.append(header)
    for cells in rows:
        sheet.append([sheets.text_cell(sheet, cell) if isinstance(cell, str) else cell for cell in cells])
    book.save(out)
