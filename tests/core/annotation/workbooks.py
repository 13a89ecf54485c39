import openpyxl

from core.annotation import results, workbook
from core.sets.sheets import text_cell


def download(task, path):
    """A results sheet with only the id and annotation columns."""
    layout, book = workbook.WorkbookLayout(task), openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append([layout.id_header, *(column.header for column in layout.columns)])
    for result in results.stream(task.id):
        values = [layout.id_of(result), *layout.values(result)]
        sheet.append([text_cell(sheet, value) if isinstance(value, str) else value for value in values])
    book.save(path)
    return path
