"""Writes cells that a spreadsheet shows as they were written, and never runs as formulas."""

import csv
import json
import re
from codecs import BOM_UTF8, getwriter
from collections.abc import Callable, Iterable
from typing import IO, TYPE_CHECKING, Any

from core.settings import EXCEL_CELL_CHARACTERS
from core.store.columns import clean
from core.translations import catalogue, msg

if TYPE_CHECKING:
    from openpyxl.cell import Cell

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LIKE_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
# Text that already starts with apostrophes gets one more, so that taking one off always gives it back.
_LIKE_A_FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r])")
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_NOT_IN_NAMES = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*]+')
_CUT = msg("… [cut: the whole text is in the .jsonl download]")
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def text_cell(sheet: Any, text: str | None) -> "Cell":
    """Make a cell for a write-only sheet. Control characters become U+FFFD, and a cut at Excel's limit is marked."""
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet)
    # The Text format keeps `007` and `=1+1` as they are when someone edits the cell.
    cell.number_format = "@"
    if text:
        # Set past openpyxl's own checks, which would make a formula or an error of some text, and cut it silently.
        cell._value = _LIKE_AN_ESCAPE.sub("_x005F_", _cut(NOT_IN_XML.sub("\ufffd", text)))  # type: ignore[attr-defined]
        cell.data_type = "s"
    return cell


def _cut(text: str) -> str:
    """Cut text to Excel's limit for a cell. Excel counts UTF-16 units, so an emoji is two characters."""
    if len(text) * 2 <= EXCEL_CELL_CHARACTERS or len(units := text.encode("utf-16-le")) <= EXCEL_CELL_CHARACTERS * 2:
        return text
    mark = str(_CUT)
    return units[: (EXCEL_CELL_CHARACTERS - len(mark)) * 2].decode("utf-16-le", "ignore") + mark


def is_cut(text: str) -> bool:
    return len(text) * 2 > EXCEL_CELL_CHARACTERS - 100 and _uncut(text) != text


def is_cut_from(text: str, whole: str) -> bool:
    return is_cut(text) and NOT_IN_XML.sub("\ufffd", whole).startswith(_uncut(text))


def _uncut(text: str) -> str:
    return text.removesuffix(_CUT.template).removesuffix(catalogue("zh")[_CUT.template])


def csv_writer(out: IO[bytes]) -> Callable[[Iterable[str | float | None]], None]:
    """Return a function that writes a row. Text that Excel would run gets an apostrophe, which `unguarded` removes."""
    # Without the byte order mark, Excel reads the file in the local code page.
    out.write(BOM_UTF8)
    writer = csv.writer(getwriter("utf-8")(out))

    def write(cells: Iterable[str | float | None]) -> None:
        writer.writerow([_guarded(cell) if isinstance(cell, str) else cell for cell in cells])

    return write


def _guarded(text: str) -> str:
    return clean(f"'{text}" if _LIKE_A_FORMULA.match(text) else text)


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _LIKE_A_FORMULA.match(text) else text


def json_line(record: dict[str, Any]) -> bytes:
    """Encode a record as a JSON line. Unicode's other line breaks are escaped too, as many readers split at them."""
    text = clean(json.dumps(record, ensure_ascii=False))
    return (text.translate(_LINE_BREAKS) if any(chr(code) in text for code in _LINE_BREAKS) else text).encode() + b"\n"


def file_name(name: str, extension: str) -> str:
    """Return a file name that Windows, macOS and Linux all accept."""
    stem = _NOT_IN_NAMES.sub("_", clean(name)).encode()[:220].decode(errors="ignore").strip(" .") or "download"
    return f"{'_' if _DEVICES.match(stem) else ''}{stem}.{extension}"
