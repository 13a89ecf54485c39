"""The annotation cells of an uploaded results sheet, by result."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from core import caller
from core.annotation.workbook import RowId, WorkbookLayout
from core.errors import AssayError, placed, within
from core.sets import header_key, sheets
from core.settings import Language
from core.tasks import Task
from core.translations import Message, msg

#: How far down a sheet its header may stand.
HEADER_ROWS = 20
_ID, _FINAL, _MACHINE = "id", "final", "machine"


@dataclass(frozen=True, slots=True)
class MarkedRow:
    sheet: str
    number: int
    id: RowId
    #: The cells that aren't blank, by field.
    cells: dict[str, str]
    #: The final verdict's cell, unless it only repeats the machine's.
    final: str
    #: The machine verdict's cell.
    machine: str


@dataclass(frozen=True, slots=True)
class Problem:
    """A row or cell that can't be used. The others still can."""

    sheet: str
    row: int
    message: Message


def read(task: Task, file: sheets.Upload) -> tuple[list[MarkedRow], list[Problem]]:
    """Read every row that has a result id. A file with none of this task's is refused."""
    fields, layout = _fields(task), WorkbookLayout(task)
    found = sheets.read(
        [file], known_headers=lambda cells: sum(header_key(cell) in fields for cell in cells), exact=True
    )
    rows: list[MarkedRow] = []
    problems: list[Problem] = []
    foreign, headed = 0, False
    for sheet in found:
        if sheet.refusal:
            raise AssayError(sheet.refusal.code, placed(file.name, sheet.refusal.message))
        if sheet.decoding:
            with within(file.name):
                sheet.decoding.require_sure()
        for number, cells in _records(sheet, fields):
            headed = True
            row_id = layout.read_id(cells.pop(_ID, ""))
            final, machine = cells.pop(_FINAL, ""), cells.pop(_MACHINE, "")
            if row_id and row_id.ours:
                final = final if cells or final != machine else ""
                rows.append(MarkedRow(sheet.name, number, row_id, cells, final, machine))
            elif row_id:
                foreign += 1
                problems.append(Problem(sheet.name, number, msg("This row is from another task.")))
            elif cells:
                problems.append(Problem(sheet.name, number, msg("The result ID is missing or was changed.")))
        if headed:
            problems += [Problem(sheet.name, number, fault.message) for number, fault in sheet.faults.items()]
    if not rows and foreign:
        other = msg("This workbook is from another task or workspace. Upload it in the report that it came from.")
        raise AssayError("other_task", other)
    if not rows:
        missing = msg(
            "No sheet has results under the header “{header}”. Download this task's .xlsx and annotate that.",
            header=layout.id_header,
        )
        raise AssayError("not_a_results_sheet", missing)
    return rows, problems


def _fields(task: Task) -> dict[str, str]:
    """Map each header, in either language, to its field."""
    fields: dict[str, str] = {}
    for language in get_args(Language):
        with caller.speaking(language):
            layout = WorkbookLayout(task)
        read_only = {layout.id_header: _ID, layout.final_header: _FINAL, layout.machine_header: _MACHINE}
        fields |= {header_key(header): field for header, field in read_only.items()}
        fields |= {header_key(column.header): column.field for column in layout.columns if column.editable}
    return fields


def _records(sheet: sheets.Sheet, fields: dict[str, str]) -> Iterator[tuple[int, dict[str, str]]]:
    for start, header in enumerate(sheet.rows[:HEADER_ROWS], 1):
        named = {index: fields[key] for index, cell in enumerate(header.cells) if (key := header_key(cell)) in fields}
        if _ID not in named.values() or {*named.values()} <= {_ID, _FINAL, _MACHINE}:
            continue
        listed = list(named.values())
        if twice := [header.cells[index] for index, field in named.items() if listed.count(field) > 1]:
            repeated = msg("Two columns are headed “{header}”. Remove one.", header=twice[0])
            raise AssayError("duplicate_header", repeated)
        for row in sheet.rows[start:]:
            cells = {field: row.cells[index] for index, field in named.items() if index < len(row.cells)}
            texts = {field: sheets.unguarded(text) if sheet.delimited else text for field, text in cells.items()}
            yield row.number, {field: text for field, text in texts.items() if text.strip()}
        return
