"""The .xlsx download: summary, results, transcripts, comparison and configuration. Rows go straight to disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from itertools import count
from math import ceil
from typing import IO, Any

from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.properties import PageSetupProperties

from core import attachments
from core.annotation.results import ResultView
from core.errors import AssayError
from core.reports import phrases, sections
from core.reports.configuration import configuration
from core.reports.downloads.contents import row_counts
from core.reports.downloads.fields import Field, Fields, Value
from core.reports.downloads.transcripts import TranscriptRows
from core.reports.gate_text import gate_lines, headline_after
from core.reports.gates import shown_gates
from core.reports.report import Report
from core.reports.tables import Table, TableColumn
from core.sets import sheets
from core.sets.sheets import picture_writer
from core.translations import _, msg
from core.verdicts import VERDICT_NAMES, Verdict

EXCEL_ROWS = 1_048_576
_POINTS = "+0.0;-0.0;0.0"
_NUMBERS = {
    **dict.fromkeys(("count", "whole"), "#,##0"),
    **dict.fromkeys(("share", "share_range"), "0.0%"),
    **dict.fromkeys(("points", "points_range"), _POINTS),
    **dict.fromkeys(("score", "score_range"), "0.000"),
    **dict.fromkeys(("gap", "gap_range"), "+#,##0.000###;-#,##0.000###;0"),
    **{"small": "#,##0.000000", "tenths": "#,##0.0", "p": "[<0.0001]0.0E+00;0.0000", "cost": "#,##0.0000"},
}
_TEAL, _GREY, _GOOD, _BAD = "0F766E", "666666", "15803D", "B91C1C"
# A font with no name would be the spreadsheet program's own choice.
_font = partial(Font, name="Calibri", size=11)
_HEADER = {"font": _font(bold=True, color="FFFFFF"), "fill": PatternFill("solid", fgColor=_TEAL)}
#: The columns that people fill in stand out.
_TO_FILL = {"font": _font(bold=True), "fill": PatternFill("solid", fgColor="FDE68A")}
_WRAPPED = Alignment(wrap_text=True, vertical="top")
#: The most characters across a landscape page that can still be read.
_PRINTED_WIDTH = 160


def write_workbook(report: Report, results: Iterable[ResultView], out: IO[bytes]) -> None:
    check_size(report)
    book = Workbook(write_only=True)
    try:
        gates = shown_gates(report.task)
        lead = [phrases.partial_note(report), *gate_lines(report.task.id, gates), *headline_after(report, gates)]
        _figures(
            book, _("Summary"), report.task.name, lead, phrases.notes(report), sections.tables(report, sections.SUMMARY)
        )
        _results(book, report, results)
        compared = sections.tables(report, sections.COMPARISON)
        alone = [] if compared else [_("This task has one variant, so there is nothing to compare.")]
        _figures(book, _("Comparison"), _("Comparison"), [], alone, compared)
        _configuration(_sheet(book, _("Configuration")), report)
        picture_writer.save(book, out)
    except BaseException:
        # Each sheet has a temporary file, which would otherwise stay until the process ends.
        for sheet in book.worksheets:
            _discard(sheet)
        raise


def check_size(report: Report) -> None:
    results, turns = row_counts(report.task.id)
    if results >= EXCEL_ROWS:
        too_many = msg(
            "An Excel sheet holds {n:,} rows, and this task has more results. Download .csv or .jsonl.", n=EXCEL_ROWS
        )
        raise AssayError("too_many_rows", too_many)
    if turns >= EXCEL_ROWS:
        too_long = msg(
            "An Excel sheet holds {n:,} rows, and this task's transcripts have more turns. Download .csv or .jsonl.",
            n=EXCEL_ROWS,
        )
        raise AssayError("too_many_rows", too_long)


def _sheet(book: Workbook, name: str) -> Any:
    """Add a sheet that prints one page wide, unless told otherwise."""
    sheet = book.create_sheet(name)
    sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    return sheet


def _discard(sheet: Any) -> None:
    if not sheet.closed:
        sheet.close()
        sheet._writer.cleanup()


def _figures(
    book: Workbook, name: str, title: str, lead: Sequence[str], notes: Sequence[str], tables: Sequence[Table]
) -> None:
    sheet = _sheet(book, name)
    sheet.sheet_view.showGridLines = False
    _set_widths(sheet, [26, 22, *[17] * 10])
    sheet.append([_text(sheet, title, font=_font(bold=True, size=15))])
    for sentence in filter(None, lead):
        sheet.append([_text(sheet, sentence, font=_font(size=12))])
    for note in notes:
        sheet.append([_text(sheet, note, font=_font(color=_GREY))])
    for table in tables:
        sheet.append([])
        sheet.append([_text(sheet, table.title, font=_font(bold=True, size=12))])
        sheet.append([cell for column in table.columns for cell in _headers(sheet, column)])
        for row in table.cells:
            cells = zip(row, table.columns, strict=True)
            sheet.append([made for cell, column in cells for made in _figure(sheet, cell.value, column, cell.tone)])
        for note in table.notes:
            sheet.append([_text(sheet, note, font=_font(color=_GREY, size=10))])


def _headers(sheet: Any, column: TableColumn) -> Iterator[Cell]:
    """Make a column's header cells. An interval takes two columns, so that both its ends are numbers."""
    ends = [column.header]
    if column.kind.endswith("_range"):
        ends = [_("{name}: low", name=column.header), _("{name}: high", name=column.header)]
    alignment = Alignment(horizontal="left" if column.kind == "text" else "right", vertical="center", wrap_text=True)
    return (_text(sheet, header, alignment=alignment, **_HEADER) for header in ends)


def _figure(sheet: Any, value: Any, column: TableColumn, tone: str) -> Iterator[Cell]:
    style = {"font": _font(bold=True, color=_GOOD if tone == "good" else _BAD)} if tone else {}
    if column.kind == "text":
        yield _text(sheet, value, **style)
        return
    for number in (value or (None, None)) if column.kind.endswith("_range") else (value,):
        cell = WriteOnlyCell(sheet, number * 100 if number and _NUMBERS[column.kind] == _POINTS else number)
        yield _styled(cell, number_format=_NUMBERS[column.kind], **style)


def _results(book: Workbook, report: Report, results: Iterable[ResultView]) -> None:
    fields, sheet = Fields(report.task), _sheet(book, _("Results"))
    pictured, numbers = [column for column, field in enumerate(fields.all) if field.pictures], count(1)

    def row(result: ResultView) -> list[Value]:
        values, number = fields.row(result), next(numbers)
        for column in pictured:
            picture_writer.place(sheet, number, column, result.attachments)
            # A name would be hidden under its picture.
            others = (each for each in result.attachments if not (each.is_image and each.sha256))
            values[column] = attachments.names(others) or None
        return values

    with _listed(sheet, fields.all) as write:
        if not report.plan.user:
            write(map(row, results))
            return
        turns = TranscriptRows(report.task, fields.contents)
        with _listed(_sheet(book, _("Transcripts")), turns.fields) as write_turns:
            for result in results:
                write([row(result)])
                write_turns(turns.rows(result))


@contextmanager
def _listed(sheet: Any, fields: Sequence[Field]) -> Iterator[Callable[[Iterable[list[Value]]], None]]:
    """Head a sheet, and yield a function that writes rows under the headers."""
    sheet.freeze_panes = "B2"
    sheet.row_dimensions[1].height = 34
    # A fixed height of three lines, or one long answer would fill the screen.
    sheet.sheet_format.defaultRowHeight, sheet.sheet_format.customHeight = 45, True
    _set_widths(sheet, widths := [field.width for field in fields])
    sheet.page_setup.fitToWidth = ceil(sum(widths) / _PRINTED_WIDTH)
    sheet.print_title_rows, sheet.print_title_cols = "1:1", "A:A"
    for number, field in enumerate(fields, 1):
        if field.annotation and not field.annotation.bounds:
            sheet.column_dimensions[get_column_letter(number)].number_format = "@"
    centred = Alignment(wrap_text=True, vertical="center")
    fills = [_TO_FILL if field.annotation and field.annotation.editable else _HEADER for field in fields]
    sheet.append([_text(sheet, f.header, alignment=centred, **fill) for f, fill in zip(fields, fills, strict=True)])
    # Looking a style up costs more than writing the cell, so all cells of a kind share one.
    text = _text(sheet, "", alignment=_WRAPPED)._style  # type: ignore[attr-defined]
    figure = _styled(WriteOnlyCell(sheet), alignment=Alignment("center", "top"))._style  # type: ignore[attr-defined]

    def made(value: str | float | None) -> Any:
        if value is None:
            return None
        cell: Any = sheets.text_cell(sheet, value) if isinstance(value, str) else WriteOnlyCell(sheet, value)
        cell._style = copy(text if isinstance(value, str) else figure)
        return cell

    rows = 1

    def write(more: Iterable[list[Value]]) -> None:
        nonlocal rows
        for values in more:
            sheet.append([made(value) for value in values])
            rows += 1

    yield write
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(fields))}{rows}"
    for number, field in enumerate(fields, 1):
        letter = get_column_letter(number)
        _guide(sheet, field, f"{letter}2:{letter}{max(rows, 2)}")


def _guide(sheet: Any, field: Field, cells: str) -> None:
    """Add colours for verdicts, a dropdown for people's, and the allowed range of a corrected score."""
    annotation = field.annotation
    if field.verdict or (annotation and annotation.choices):
        for verdict, colour in ((Verdict.PASS, _GOOD), (Verdict.FAIL, _BAD)):
            rule = CellIsRule("equal", [f'"{VERDICT_NAMES[verdict]}"'], font=Font(color=colour, bold=True))  # type: ignore[no-untyped-call]
            sheet.conditional_formatting.add(cells, rule)
    shared: dict[str, Any] = {"sqref": cells, "allow_blank": True, "showErrorMessage": True}
    if annotation and annotation.choices:
        sheet.data_validations.append(DataValidation("list", f'"{",".join(annotation.choices)}"', **shared))
    elif annotation and annotation.bounds:
        low, high = map(str, annotation.bounds)
        sheet.data_validations.append(DataValidation("decimal", low, high, operator="between", **shared))


def _configuration(sheet: Any, report: Report) -> None:
    sheet.freeze_panes = "A2"
    _set_widths(sheet, [28, 28, 110])
    sheet.append([_text(sheet, header, **_HEADER) for header in (_("Part"), _("Setting"), _("Value"))])
    left = Alignment(horizontal="left", vertical="top", wrap_text=True)
    rows = [(part.title, each.name, each.value) for part in configuration(report.task) for each in part.settings]
    for number, values in enumerate(rows, 2):
        # Not every program fits a row to a wrapped prompt by itself.
        if (lines := sum(1 + len(line) // 80 for line in str(values[2]).split("\n"))) > 1:
            sheet.row_dimensions[number].height = min(400, 15 * lines)
        cells = (sheets.text_cell(sheet, v) if isinstance(v, str) else WriteOnlyCell(sheet, v) for v in values)
        sheet.append([_styled(cell, alignment=left) for cell in cells])


def _set_widths(sheet: Any, widths: Iterable[int]) -> None:
    for number, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(number)].width = width


def _text(sheet: Any, text: str | None, **style: Any) -> Cell:
    return _styled(sheets.text_cell(sheet, text), **style)


def _styled(cell: Cell, **style: Any) -> Cell:
    for name, value in style.items():
        setattr(cell, name, value)
    return cell
