"""Reads text files: CSV, TSV, JSON and JSON Lines."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from core.errors import AssayError
from core.sets.sheets.sheet import DecodedText, Sheet, check_width
from core.translations import msg

_SEPARATORS = ",\t;|，；"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_SAMPLE_ROWS = 40
#: A line that opens or closes a Markdown code block, as around a table that was copied from a chat.
FENCE = re.compile(r" {0,3}(?:`{3,}|~{3,}) ?[A-Za-z]{0,12}\s*")

csv.field_size_limit(2**31 - 1)


def delimited(file: str, text: str, reading: DecodedText) -> Sheet:
    if declared := _DECLARED.match(text):
        # Excel reads this line and doesn't show it.
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(text, candidate, reading))
    top = max(_sample(text, separator), key=lambda cells: (reading.known_headers(cells), len(cells)), default=[])
    spaced = len(top) > 1 and all(cell.startswith(" ") for cell in top[1:] if cell)
    try:
        return _parsed(file, text, delimiter=separator, skipinitialspace=spaced)
    except AssayError as error:
        if separator != "\t" or error.code != "bad_quotes":
            raise
        # Much tab-separated text quotes nothing, so a quotation mark in it is only a character.
        return _parsed(file, text, delimiter=separator, quoting=csv.QUOTE_NONE)


def _parsed(file: str, text: str, **dialect: Any) -> Sheet:
    sheet, number = Sheet(file, delimited=True), 0
    try:
        for number, cells in enumerate(csv.reader(_lines(text), strict=True, **dialect), 1):
            sheet.add(number, cells)
    except csv.Error:
        unpaired = msg(
            "Row {row} has a quotation mark out of place. Put the whole cell in quotes, and double those inside it.",
            row=number + 1,
        )
        raise AssayError("bad_quotes", unpaired) from None
    return sheet


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in _LINE.finditer(text))


def _sample(text: str, separator: str) -> list[list[str]]:
    rows = csv.reader(_lines(text[: 2**20]), delimiter=separator)
    return list(islice((cells for cells in rows if any(cells)), _SAMPLE_ROWS))


def _fit(text: str, separator: str, reading: DecodedText) -> tuple[int, int]:
    """Score a separator by the known headers that it gives or, without any, by how many rows get the same width."""
    rows = _sample(text, separator)
    if known := max(map(reading.known_headers, rows), default=0):
        return known, 0
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return 0, max(widths.values(), default=0) if separator.isascii() else 0


class _Number(float):
    """A float that remembers how it was written, so that 1.50 stays 1.50."""

    written: str


def _number(written: str) -> _Number:
    number = _Number(written)
    number.written = written
    return number


_JSON = json.JSONDecoder(parse_float=_number, strict=False)


def records(file: str, text: str) -> Sheet:
    """Read JSON into a sheet: a list of objects, an object that holds one such list, or one object a line."""
    sheet = Sheet(file)
    keys: dict[str, int] = {}
    for number, record in _numbered(_unfenced(text), file.lower().endswith(".jsonl")):
        cells = [""] * len(keys)
        if isinstance(record, dict):
            for key, value in record.items():
                if keys.setdefault(key, len(keys)) == len(cells):
                    cells.append("")
                    check_width(len(keys))
                cells[keys[key]] = _text(value)
        else:
            sheet.faults[number] = AssayError("invalid_json", msg("this is not a valid JSON object"))
        sheet.add(number, cells)
    if sheet.faults and not keys:
        raise AssayError("invalid_json", msg("The file holds no JSON object. Each case must be one."))
    sheet.keys = list(keys)
    return sheet


def _unfenced(text: str) -> str:
    """Remove a code fence around the whole text. Its lines keep their numbers."""
    if not text[:100].lstrip().startswith(("```", "~~~")):
        return text
    first, _, rest = text.rstrip().partition("\n")
    inside, _, last = rest.rpartition("\n")
    return f"\n{inside}" if FENCE.fullmatch(first) and FENCE.fullmatch(last) else text


def _numbered(text: str, by_line: bool) -> Iterable[tuple[int, Any]]:
    try:
        whole = _JSON.decode(text)
    except json.JSONDecodeError as error:
        first = next((line for line in _lines(text) if line.strip()), "{}")
        if by_line or isinstance(_line(first), dict):
            return ((number, _line(line)) for number, line in enumerate(_lines(text), 1) if line.strip())
        broken = msg("The JSON is broken at line {line}, character {column}.", line=error.lineno, column=error.colno)
        raise AssayError("invalid_json", broken) from None
    except (RecursionError, ValueError):
        whole = None
    if isinstance(whole, dict) and not by_line:
        lists = [value for value in whole.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
        whole = lists[0] if len(lists) == 1 else whole
    return enumerate(whole if isinstance(whole, list) else [whole], 1)


def _line(line: str) -> Any:
    try:
        return _JSON.decode(line)
    except (RecursionError, ValueError):
        return None


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, _Number):
        return value.written
    # pandas writes NaN for a blank.
    return "" if value is None or value != value else json.dumps(value, ensure_ascii=False)
