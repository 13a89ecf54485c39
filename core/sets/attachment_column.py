"""Reads a file's column of attachments: paths, data URLs and links, one a line."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from core import attachments
from core.answers import Attachment
from core.attachments import Spool
from core.errors import AssayError
from core.sets import headers
from core.sets.sheets import Attached, Folder, Record, Sheet, parsed
from core.text import in_a_line
from core.translations import msg

#: With the number that it gets beside a text column of its name.
_HEADER = re.compile(r"(attachments?|附件)(\(\d+\)|\((attachments?|附件)\)|/(attachments?|附件))?")
_SEPARATOR = re.compile("[;,；，、|]")


def is_header(header: str) -> bool:
    return len(header) < 40 and bool(_HEADER.fullmatch(headers.squeezed(header)))


def spooled(records: Iterator[Record], spool: Spool) -> Iterator[Record]:
    """Take the data URLs out of records as they are read, so that a large file's pictures are never all in memory."""
    keys: dict[str, bool] = {}
    for record in records:
        for key, value in record.value.items() if isinstance(record.value, dict) else ():
            if (keys[key] if key in keys else keys.setdefault(key, is_header(key))) and value:
                lines = _lines(value)
                if any(map(attachments.is_data_url, lines)):
                    record.value[key] = "\n".join(_shortened(line, spool) for line in lines)
        yield record


def attach(sheet: Sheet, folder: Folder) -> None:
    """Move what the column names into `sheet.attached`. It stays text unless some cell gives a file."""
    assert sheet.spool is not None
    for start, column in _columns(sheet):
        rows = [row for row in sheet.rows if row.number > start and column < len(row.cells) and row.cells[column]]
        known: dict[str, list[Attachment | AssayError]] = {}
        found: dict[int, list[Attachment | AssayError]] = {}
        has_file = any(each.column == column for listed in sheet.attached.values() for each in listed)
        for number, cells in (row for row in rows if not is_header(row.cells[column])):
            for line in _lines(cells[column]):
                if line not in known:
                    known[line] = _read(line, sheet.spool, folder)
                    has_file = has_file or _gives_file(line, known[line])
                found.setdefault(number, []).extend(known[line])
        for row in rows if has_file else ():
            row.cells[column] = ""
            if row.number in found:
                sheet.attached.setdefault(row.number, []).extend(Attached(column, each) for each in found[row.number])


def _columns(sheet: Sheet) -> list[tuple[int, int]]:
    """List each such column, after the row of its header."""
    if sheet.keys is not None:
        return [(0, index) for index, key in enumerate(sheet.keys) if is_header(key)]
    found: dict[int, int] = {}
    for number, cells in sheet.rows[: headers.SEARCHED_ROWS]:
        for index in (index for index, cell in enumerate(cells) if cell and is_header(cell)):
            found.setdefault(index, number)
    return [(number, index) for index, number in found.items()]


def _lines(cell: Any) -> list[str]:
    """List a cell's entries. In JSON they may be a list, of texts or of objects such as an agent is sent."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        cell = found if (found := parsed(cell)) is not None else cell
    if isinstance(cell, list):
        return [line for item in cell for line in _lines(item)]
    if isinstance(cell, Mapping):
        name, source = cell.get("name"), cell.get("data_url") or cell.get("url") or cell.get("path") or str(cell)
        return [attachments.named_data_url(str(source), str(name or ""))]
    lines = [] if cell is None else [line.strip().strip('"“”') for line in str(cell).splitlines()]
    return list(filter(None, lines))


def _shortened(line: str, spool: Spool) -> str:
    try:
        return attachments.to_line(found) if attachments.is_data_url(line) and (found := spool.take(line)) else line
    except AssayError:
        # It is refused again when its row is known.
        return line


def _read(line: str, spool: Spool, folder: Folder) -> list[Attachment | AssayError]:
    try:
        if found := spool.take(line):
            there = found.url or found.sha256 in spool or attachments.is_stored(found)
            return [found if there else _missing(found.name)]
        if (data := folder.read(line)) is not None:
            return [spool.add(line, data)]
    except AssayError as error:
        return [AssayError(error.code, error.message)]
    if len(parts := [part.strip() for part in _SEPARATOR.split(line) if part.strip()]) > 1:
        each = [found for part in parts for found in _read(part, spool, folder)]
        if any(isinstance(found, Attachment) for found in each):
            return each
    return [_missing(line)]


def _gives_file(line: str, found: list[Attachment | AssayError]) -> bool:
    """Say whether a line shows that its column is one of attachments. A URL or a path to nothing may be mere text."""
    if attachments.from_line(line):
        return True
    nothing = ("attachment_missing", "path_outside", "invalid_link")
    return any(bool(each.sha256) if isinstance(each, Attachment) else each.code not in nothing for each in found)


def _missing(path: str) -> AssayError:
    absent = msg("the attachment “{path}” is not among the files", path=in_a_line(path[:200]))
    return AssayError("attachment_missing", absent)
