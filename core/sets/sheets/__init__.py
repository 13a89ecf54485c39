"""Spreadsheets as rows of text: reading the files that people have, and writing ones that Excel opens rightly.

Nothing here knows what the rows mean.
"""

from core.sets.sheets.plain import FENCE
from core.sets.sheets.reading import EXTENSIONS, Upload, check_size, read
from core.sets.sheets.sheet import Row, Sheet, column_letters
from core.sets.sheets.writing import csv_writer, file_name, json_line, text_cell, unguarded

__all__ = [
    "EXTENSIONS",
    "FENCE",
    "Row",
    "Sheet",
    "Upload",
    "check_size",
    "column_letters",
    "csv_writer",
    "file_name",
    "json_line",
    "read",
    "text_cell",
    "unguarded",
]
