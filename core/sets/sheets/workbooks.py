"""Reads Excel workbooks.

openpyxl finds the parts of an .xlsx, and the cells are read here: its streaming reader gives no merged cells, takes
Chinese dates for numbers, and can't tell a formula that was never calculated from a blank.
"""

import os
import re
import warnings
from functools import partial
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

import xlrd
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS

from core.errors import AssayError
from core.sets.sheets.blank_rows import WithoutBlankRows
from core.sets.sheets.numbers import SIGNIFICANT, NumberFormat, plain
from core.sets.sheets.pictures import Pictures, RowHeights, fill_merged
from core.sets.sheets.sheet import Area, Attached, DecodedText, Sheet, check_width, column_letters
from core.translations import msg

_NS = f"{{{SHEET_MAIN_NS}}}"
_ROW, _CELL, _VALUE, _FORMULA, _INLINE, _TEXT, _RUN, _MERGED, _COLUMN = (
    _NS + tag for tag in ("row", "c", "v", "f", "is", "t", "r", "mergeCell", "col")
)
_SHEET_FORMAT = f"{_NS}sheetFormatPr"
_PICTURE_BYTES = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff[\xe0\xe1]..(?:JFIF|Exif)", re.DOTALL)
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_STRICT = b"http://purl.oclc.org/ooxml/"
_TRUE = ("1", "true")
_GENERAL = NumberFormat()

Formats = dict[str, NumberFormat]


def damaged() -> AssayError:
    return AssayError(
        "file_damaged", msg("The file is damaged, or isn't what its name says. Open it and save it again as .xlsx.")
    )


def protected() -> AssayError:
    return AssayError("file_protected", msg("The file is protected by a password. Save a copy without one."))


def check_not_strict(archive: ZipFile) -> None:
    """Refuse a Strict workbook. Its XML has other namespaces, so openpyxl finds no sheets in it."""
    if any(_STRICT in archive.read(part) for part in ("_rels/.rels", "xl/workbook.xml") if part in archive.namelist()):
        strict = msg("This is a Strict Open XML workbook, which can't be read. Save it as “Excel Workbook (.xlsx)”.")
        raise AssayError("unsupported_type", strict)


def read_xlsx(file: str, content: IO[bytes], reading: DecodedText) -> list[Sheet]:
    book: Any = ExcelReader(content, read_only=True, keep_links=False)
    with warnings.catch_warnings(action="ignore"):
        book.read_manifest()
        book.read_workbook()
        parts = [(entry, link.target) for entry, link in book.parser.find_sheets() if "chartsheet" not in link.Type]
    strings, formats, sheets = _shared_strings(book), _formats(book), []
    pictures = None if reading.spool is None else Pictures(book.archive, book.parser.workbook_part_name, reading.spool)
    if pictures:
        pictures.stage_files()
    total, done = sum(book.archive.getinfo(path).file_size for _, path in parts), 0
    told = 0

    def report(part: IO[bytes]) -> None:
        nonlocal told
        if (percent := (done + part.tell()) * 100 // max(total, 1)) > told + 1:
            reading.progress((told := percent) / 100)

    for entry, path in parts:
        sheet = Sheet(file, entry.name, hidden=entry.state != "visible")
        if reading.wants(sheet.name):
            try:
                heights = RowHeights() if pictures and pictures.drawings(path) else None
                with book.archive.open(path) as part:
                    rows = WithoutBlankRows(part, partial(report, part), heights is not None)
                    _fill(sheet, rows, strings, formats, reading, pictures, heights)
                if pictures and heights is not None:
                    pictures.add_floating(sheet, path, heights)
                fill_merged(sheet)
            except AssayError as error:
                sheet.rows, sheet.faults, sheet.refusal = [], {}, error
        done += book.archive.getinfo(path).file_size
        sheets.append(sheet)
    return sheets


def _shared_strings(book: Any) -> list[str]:
    strings = []
    if listed := book.package.find(SHARED_STRINGS):
        with book.archive.open(listed.PartName[1:]) as part:
            for _, element in iterparse(part):
                if element.tag == f"{_NS}si":
                    strings.append(_string(element))
                    element.clear()
    return strings


def _formats(book: Any) -> Formats:
    """Return the workbook's number formats, by style number."""
    if ARC_STYLE not in book.valid_files:
        return {}
    styles, from_1904 = fromstring(book.archive.read(ARC_STYLE)), book.wb.epoch.year == 1904
    codes = {int(each.attrib["numFmtId"]): each.get("formatCode") for each in styles.iterfind(f"{_NS}numFmts/*")}
    ids = [int(style.get("numFmtId", 0)) for style in styles.iterfind(f"{_NS}cellXfs/*")]
    formats = {number: NumberFormat(number, codes.get(number), from_1904) for number in set(ids)}
    return {str(style): formats[number] for style, number in enumerate(ids)}


def _fill(
    sheet: Sheet,
    part: WithoutBlankRows,
    strings: list[str],
    formats: Formats,
    reading: DecodedText,
    pictures: Pictures | None,
    heights: RowHeights | None,
) -> None:
    """Fill the sheet and any `heights` from its XML."""
    number = 0
    for _, element in iterparse(part):
        if element.tag == _ROW:
            number = int(element.get("r") or number + 1)
            if _is_hidden(element, "ht"):
                sheet.hidden_rows.add(number)
            if heights is not None and (height := element.get("ht")):
                heights[number] = float(height)
            cells: list[str] = []
            column = 0
            for cell in element.findall(_CELL):
                place = cell.get("r")
                column = column_index_from_string(place.rstrip("0123456789")) if place else column + 1
                kind, form = cell.get("t", "n"), formats.get(cell.get("s", "0"), _GENERAL)
                if pictures and kind in ("e", "str") and (picture := pictures.in_cell(cell)):
                    sheet.attached.setdefault(number, []).append(Attached(column - 1, picture))
                elif kind == "e" and (stored := cell.findtext(_VALUE)):
                    sheet.faults.setdefault(number, _error_value(number, column - 1, stored))
                elif text := (
                    _number(sheet, number, cell.findtext(_VALUE), form, reading)
                    if kind == "n"
                    else _cell(cell, kind, strings, form)
                ):
                    if column > len(cells) + 1:
                        cells += [""] * (column - len(cells) - 1)
                    cells.append(text)
                elif cell.find(_FORMULA) is None or kind == "str":
                    continue
                elif pictures and (picture := pictures.in_cell(cell)):
                    sheet.attached.setdefault(number, []).append(Attached(column - 1, picture))
                else:
                    unsaved = msg("a formula has no saved value. Open the file in Excel or WPS, and save it")
                    sheet.faults[number] = AssayError("formula_without_value", unsaved)
            check_width(len(cells))
            sheet.add(number, cells)
            element.clear()
        elif element.tag == _SHEET_FORMAT and heights is not None:
            heights.usual = float(element.get("defaultRowHeight") or 0) or heights.usual
        elif element.tag == _MERGED:
            left, top, right, bottom = range_boundaries(element.attrib["ref"])
            if left and top and right and bottom:
                sheet.merged.append(Area(top, bottom, left - 1, right - 1))
        elif element.tag == _COLUMN and _is_hidden(element, "width"):
            sheet.hidden_columns.append(range(int(element.attrib["min"]) - 1, int(element.attrib["max"])))
    sheet.fill_merged()


def _is_hidden(element: Element, size: str) -> bool:
    return element.get("hidden") in _TRUE or element.get(size) == "0"


def _error_value(row: int, column: int, value: str) -> AssayError:
    place = f"{column_letters(column)}{row}"
    return AssayError("cell_error", msg("cell {cell} holds the error {value}", cell=place, value=value[:20]))


def _number(sheet: Sheet, row: int, stored: str | None, form: NumberFormat, reading: DecodedText) -> str:
    """Return a number cell's text, and record on the sheet any digits that are lost."""
    if not stored:
        return ""
    text, rounded = form.number(stored)
    if len(text) > SIGNIFICANT and text.isdigit() and not text[SIGNIFICANT:].strip("0"):
        sheet.long_numbers.setdefault(row, text)
    if rounded and reading.exact:
        return plain(stored)
    if rounded:
        sheet.rounded.setdefault(row, (plain(stored), text))
    return text


def _cell(cell: Element, kind: str, strings: list[str], form: NumberFormat) -> str:
    if kind == "inlineStr":
        inline = cell.find(_INLINE)
        return "" if inline is None else form.text(_string(inline))
    if not (stored := cell.findtext(_VALUE)):
        return ""
    match kind:
        case "s":
            return form.text(strings[int(stored)])
        case "b":
            return "TRUE" if stored in _TRUE else "FALSE"
        case "d":
            return stored.removesuffix("Z").removesuffix("T00:00:00").replace("T", " ")
    return form.text(_unescaped(stored))


def _string(element: Element) -> str:
    """Return a string's text, whether plain or in runs of several styles, without phonetic guides."""
    runs = element.findall(_RUN)
    return _unescaped((element.findtext(_TEXT) or "") + "".join([run.findtext(_TEXT) or "" for run in runs]))


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    halves = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def read_xls(file: str, content: bytes, reading: DecodedText) -> list[Sheet]:
    # An encrypted .xlsx comes in the old format's container.
    if "EncryptedPackage".encode("utf-16-le") in content:
        raise protected()
    try:
        with Path(os.devnull).open("w") as log:
            book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True, logfile=log)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
        raise (protected() if "encrypted" in str(error) else damaged()) from None
    codes = {number: known.format_str for number, known in book.format_map.items()}
    formats = [
        NumberFormat(style.format_key, codes.get(style.format_key), bool(book.datemode)) for style in book.xf_list
    ]
    sheets, has_pictures = [], bool(_PICTURE_BYTES.search(content))
    for source in book.sheets():
        sheet = Sheet(file, source.name, hidden=bool(source.visibility))
        for index in range(source.nrows if reading.wants(sheet.name) else 0):
            cells = [
                _old_cell(sheet, (index + 1, column), cell, formats[cell.xf_index], reading)
                for column, cell in enumerate(source.row(index))
            ]
            sheet.add(index + 1, cells)
        sheet.merged = [Area(top + 1, bottom, left, right - 1) for top, bottom, left, right in source.merged_cells]
        sheet.hidden_rows = {index + 1 for index, row in source.rowinfo_map.items() if row.hidden}
        sheet.hidden_columns = [range(index, index + 1) for index, each in source.colinfo_map.items() if each.hidden]
        sheet.fill_merged()
        sheet.lost_pictures = has_pictures
        sheets.append(sheet)
    return sheets


def _old_cell(sheet: Sheet, place: tuple[int, int], cell: Any, form: NumberFormat, reading: DecodedText) -> str:
    match cell.ctype:
        case xlrd.XL_CELL_NUMBER | xlrd.XL_CELL_DATE:
            return _number(sheet, place[0], repr(cell.value), form, reading)
        case xlrd.XL_CELL_BOOLEAN:
            return "TRUE" if cell.value else "FALSE"
        case xlrd.XL_CELL_ERROR:
            sheet.faults.setdefault(place[0], _error_value(*place, xlrd.error_text_from_code[cell.value]))
            return ""
    return form.text(str(cell.value))
