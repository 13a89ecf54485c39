import io
import zipfile

import pytest
from openpyxl import Workbook

from core import sets
from core.sets import sheets


def formatted(blank_row, last):
    """A workbook with empty rows between its first two and this last one."""
    book, plain, long = Workbook(), io.BytesIO(), io.BytesIO()
    for row in (("query", "reference"), ("first", "a")):
        book.active.append(row)
    book.save(plain)
    rows = "".join(blank_row.format(n=n) for n in range(3, 60_000)) + last
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(long, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"</sheetData>", f"{rows}</sheetData>".encode()))
    return sets.Upload("long.xlsx", long)


@pytest.mark.parametrize(
    "blank_row",
    [
        '<row r="{n}" s="0" customFormat="1"/>',
        '<row r="{n}" ht="20"><c r="A{n}" s="0"/><c r="B{n}" s="0"></c></row>',
        '<row><c s="0"/></row>',
    ],
)
def test_a_row_after_many_formatted_ones_keeps_its_number_and_progress_is_told(blank_row):
    last, told = '<row><c t="inlineStr"><is><t>last</t></is></c><c><v>7</v></c></row>', []
    [sheet] = sheets.read([formatted(blank_row, last)], progress=told.append)
    assert sheet.rows[1:] == [(2, ["first", "a"]), (60_000, ["last", "7"])]
    assert told == sorted(told) and len(told) > 3
