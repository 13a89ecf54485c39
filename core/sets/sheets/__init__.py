"""Spreadsheets as rows of text: reading the files that people have, and writing ones that Excel opens rightly.

Nothing here knows what the rows mean.
"""

from core.sets.sheets.folders import Folder
from core.sets.sheets.plain import FENCE
from core.sets.sheets.reader import EXTENSIONS, Upload, check_size, read
from core.sets.sheets.records import cell_text, not_an_object, parsed, table, unwrapped
from core.sets.sheets.sheet import Attached, Record, Sheet, SheetRow, column_letters, no_row
from core.sets.sheets.writer import csv_writer, file_name, is_cut, is_cut_from, json_line, text_cell, unguarded

# The names that release 0.1.0 exported.
Row = SheetRow
