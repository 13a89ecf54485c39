"""Small files to import, and a set's cases as plain values."""

import zipfile

import pytest
from openpyxl import Workbook

from core import sets
from core.errors import AssayError


def workbook(path, adjust=lambda book: None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    adjust(book)
    book.save(path)
    return path


def rewritten(path, part, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[part]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(old, new) if name == part else content)
    return path


def written(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


def imported(*paths, name="FAQ", mode=None, **options):
    return sets.import_files(paths, name, mode, sets.ImportOptions(**options))


def read(*paths, **options):
    return rows(imported(*paths, **options).version.set_id)


def read_and_warned(*paths, **options):
    """The rows, and each warning's text by its code."""
    result = imported(*paths, **options)
    return rows(result.version.set_id), {remark.code: str(remark) for remark in result.remarks}


def refusal(*paths, **options):
    with pytest.raises(AssayError) as refused:
        imported(*paths, **options)
    assert sets.named("FAQ") is None
    return refused.value


def rows(set_id, number=None):
    """(session, turn, query, reference, cells by header) of each case."""
    columns = sets.get(set_id).columns if number is None else sets.versions(set_id)[-number].columns
    headers = {column.id: column.header for column in columns}
    return [
        (case.session_id, case.turn, case.query, case.reference, {headers[key]: v for key, v in case.cells.items()})
        for case in sets.cases(set_id, number=number, limit=10_000).cases
    ]


def ids(set_id):
    return {case.query: case.case_id for case in sets.cases(set_id, limit=10_000).cases}
