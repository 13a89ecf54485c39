"""Tells which format a file has, by its first records. One that has none is a table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from core.attachments import Spool
from core.errors import AssayError
from core.sets import headers, sheets
from core.sets.formats import (
    alpaca,
    chats,
    deepeval,
    dify,
    langfuse,
    langsmith,
    mt_bench,
    openai_evals,
    promptfoo,
    traces,
)
from core.sets.formats.shapes import ConvertedSheet, Format
from core.sets.formats.table import convert
from core.sets.sheets import Record, Sheet
from core.translations import msg

#: The first that fits a record is its format, so the more particular ones stand first.
FORMATS = (
    traces.TRACES,
    promptfoo.TESTS,
    langsmith.RUNS,
    langfuse.DATASET,
    langfuse.TRACES,
    langsmith.DATASET,
    dify.MESSAGES,
    openai_evals.SAMPLES,
    deepeval.CONVERSATIONS,
    deepeval.GOLDENS,
    mt_bench.QUESTIONS,
    chats.SHAREGPT,
    chats.ANTHROPIC,
    chats.OPENAI,
    chats.MESSAGE_ROWS,
    alpaca.INSTRUCTIONS,
)

_SAMPLE = 20
_TITLE_ROWS = 5


def from_records(
    file: str,
    records: Iterator[Record],
    session_key: str | None = None,
    query_key: str | None = None,
    spool: Spool | None = None,
) -> Sheet:
    """Make the sheet of a file of records. The keys name the fields that hold the session id and the query."""
    first = list(islice(records, _SAMPLE))
    if not (found := _format(first)):
        first = list(sheets.unwrapped(first))
        found = _format(first[:_SAMPLE])
    whole = chain(first, records)
    if not found or (query_key and not found.maps_query):
        return sheets.table(file, whole)
    return convert(file, found, whole, session_key, spool)


def from_sheet(
    sheet: Sheet, session_key: str | None = None, query_key: str | None = None, spool: Spool | None = None
) -> Sheet:
    """Convert a spreadsheet whose rows are a format's records. Any other sheet is returned as it is."""
    if sheet.keys is not None or sheet.refusal or not sheet.rows:
        return sheet
    top = replace(sheet, rows=sheet.rows[: headers.SEARCHED_ROWS + _SAMPLE])
    layouts = [headers.layout(top, {})]
    if "query" not in layouts[0].roles:
        layouts += [headers.layout(top, {}, row.number) for row in top.rows[:_TITLE_ROWS]]
    fitting = ((each, _format(list(islice(_records(top, each), _SAMPLE)))) for each in layouts)
    layout, found = next((pair for pair in fitting if pair[1]), (layouts[0], None))
    if not found or (query_key and not found.maps_query):
        return sheet
    try:
        converted = convert(sheet.file, found, _records(sheet, layout), session_key, spool)
    except AssayError as error:
        return Sheet(sheet.file, sheet.name, hidden=sheet.hidden, refusal=error, decoding=sheet.decoding)
    converted.name, converted.hidden, converted.decoding = sheet.name, sheet.hidden, sheet.decoding
    _carry_attachments(sheet, converted)
    if layout.header_row and layout.header_row != sheet.rows[0].number:
        above = msg("The header is row {row}. What stands above it is left out.", row=layout.header_row)
        converted.notes.insert(0, ("rows_above_header", above, []))
    return converted


def _carry_attachments(sheet: Sheet, converted: ConvertedSheet) -> None:
    """Give a row's attachments to the first turn that came from it."""
    converted.lost_pictures, converted.unused_files = sheet.lost_pictures, sheet.unused_files
    rows = {line: row for row, line in reversed(list(enumerate(converted.lines, 1)))} if sheet.attached else {}
    for line, listed in sheet.attached.items():
        if line in rows:
            converted.attached.setdefault(rows[line], []).extend(each._replace(column=-1) for each in listed)
        else:
            converted.lines.append(line)
            converted.faults[len(converted.lines)] = sheets.no_row()


def _records(sheet: Sheet, layout: headers.Layout) -> Iterator[Record]:
    width = len(layout.headers)
    used = [index for index in range(width) if index in layout.custom or index not in layout.unnamed]
    for number, cells in sheet.rows:
        if number > layout.last_header_row and not (sheets.FENCE.fullmatch(cells[0]) and not any(cells[1:])):
            padded = cells + [""] * (width - len(cells))
            texts = {layout.headers[index]: padded[index].replace("\r\n", "\n") for index in used}
            ragged = any(map(str.strip, cells[width:]))
            yield Record(number, None if ragged or number in sheet.faults else texts)


def _format(records: Sequence[Record]) -> Format | None:
    """Return the commonest format, if at least half of the records have one."""
    values = [record.value for record in records if isinstance(record.value, dict | list)]
    objects = [value if isinstance(value, dict) else {"messages": value} for value in values]
    if any(headers.EXPORTED_ID.fullmatch(str(each.get(key))) for each in objects for key in headers.ID_HEADERS):
        return None
    votes = Counter(found for each in objects if (found := next((f for f in FORMATS if _fits(f, each)), None)))
    return votes.most_common(1)[0][0] if votes and votes.total() * 2 >= len(objects) else None


def _fits(candidate: Format, record: dict[str, Any]) -> bool:
    try:
        return candidate.fits(record)
    except (LookupError, TypeError, AttributeError):
        return False
