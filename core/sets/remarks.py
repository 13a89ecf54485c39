"""An import's warnings: what it left out, decided without being asked, or may have misread."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from core.errors import placed
from core.sets import attachment_column, headers, stray_rows
from core.sets.formats import ConvertedSheet
from core.sets.formats.shapes import nested
from core.sets.headers import Layout
from core.sets.parser import ParsedSheet, encoding_advice
from core.sets.shapes import RECORDED_OUTPUT
from core.sets.sheets import SheetRow, column_letters, is_cut
from core.text import folded, in_a_line
from core.translations import Message, msg

_ERROR_VALUE = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!)")
# How Excel writes a number of more than 11 digits into a CSV.
_SHORTENED = re.compile(r"\d[.,]\d{1,5}E\+(?:1[1-9]|2\d)")
_DATA_URL, _WPS_PICTURE = "data:image/", '=DISPIMG("'
_MOST_RANGES = 10
_SAMPLE = 50


class Remark(Message):
    """A warning, with a stable code."""

    code: str
    #: The rows that it doubts, which are still read as cases.
    rows: tuple[int, ...] = ()


def coded(code: str, message: Message, rows: Sequence[int] = ()) -> Remark:
    return Remark(template=message.template, values=message.values, code=code, rows=tuple(rows))


def remarks_on(source: ParsedSheet) -> list[Remark]:
    """List the warnings about a sheet. Each names its file and sheet."""
    return [
        coded(each.code, placed(source.title, Message(template=each.template, values=each.values)), each.rows)
        for each in _on_sheet(source)
    ]


def _on_sheet(source: ParsedSheet) -> Iterator[Remark]:
    sheet, layout = source.sheet, source.layout
    if not source.included and sheet.rows and sheet.hidden:
        yield coded("hidden_sheet", msg("This sheet is hidden, and is left out."))
    elif not source.included and sheet.rows and source.refusal:
        yield coded("sheet_left_out", msg("This sheet is left out. {problem}", problem=source.refusal.message))
    elif not source.included and source.only_scenario_headers:
        yield coded(
            "sheet_left_out", msg("This sheet seems to hold scenarios, and is left out. Choose it to import it.")
        )
    if source.included and isinstance(sheet, ConvertedSheet):
        for code, text, lines in sheet.notes:
            yield coded(code, msg("{problem} Row {rows}.", problem=text, rows=_ranges(lines)) if lines else text)
        if sheet.evaluators:
            saved = msg("The import saves evaluators to choose in a task: {names}.", names=", ".join(sheet.evaluators))
            yield coded("evaluators_saved", saved)
    if not source.included and sheet.attached and not sheet.rows:
        yield coded("sheet_left_out", msg("This sheet has pictures and no text, and is left out."))
    if sheet.unused_files:
        text = msg(
            "No row names these files, so they are left out: {names}. Name them in a column “attachments”.",
            names=in_a_line(", ".join(sheet.unused_files[:50]), 120),
        )
        yield coded("files_unused", text)
    if not source.included or source.refusal or not layout:
        return
    if advice := encoding_advice(sheet):
        yield coded("encoding_unsure", advice)
    if layout.header_row and layout.header_row != sheet.rows[0].number and layout.id_column is None:
        above = msg("The header is row {row}. What stands above it is left out.", row=layout.header_row)
        yield coded("rows_above_header", above)
    if layout.header_row and layout.last_header_row > layout.header_row:
        joined = msg(
            "Rows {first} to {last} are read as one header.", first=layout.header_row, last=layout.last_header_row
        )
        yield coded("header_rows_joined", joined)
    yield from _on_overlap(source)
    yield from _on_reading(source, layout)
    yield from _on_attachments(source, layout)
    if isinstance(sheet, ConvertedSheet):
        return
    # What Assay exported is a case, whatever it looks like.
    foreign = {case.row for case in source.cases if case.valid and not case.exported_id}
    rows = [row for row in sheet.rows if row.number in foreign]
    yield from _on_rows(source, layout, rows)
    yield from _on_cells(source, rows)
    yield from _on_columns(source, layout)


def _on_reading(source: ParsedSheet, layout: Layout) -> Iterator[Remark]:
    if layout.recorded is not None:
        text = msg(
            "In a Ragas file “{header}” is what the agent said, so it is the recorded output, actual_output. If it "
            "holds the right answers, map it to the reference.",
            header=layout.headers[layout.recorded],
        )
        yield coded("answer_is_output", text)
    if (masked := source.sheet.masked) is not None:
        text = msg(
            "Masked. Phone numbers: {phone:,}. E-mail addresses: {email:,}. Cards: {card:,}. ID numbers: {id:,}. "
            "Names, street addresses, account numbers and numbers in words are not caught.",
            **{kind: masked.get(kind, 0) for kind in ("phone", "email", "card", "id")},
        )
        yield coded("masked", text)
    if source.reordered:
        yield coded(
            "ordered_by_time", msg("Turns are put in order of time: row {rows}.", rows=_ranges(source.reordered))
        )
    queries = [case.query for case in source.cases[:_SAMPLE] if not case.exported_id]
    if not source.format and sum(not isinstance(nested(query), str) for query in queries) * 2 > len(queries):
        text = msg(
            "The queries are JSON of no known format, and the agent gets them as they are: “{text}”.",
            text=in_a_line(queries[0], 60),
        )
        yield coded("queries_are_json", text)
    if cut := [case.row for case in source.cases if case.exported_id and any(map(is_cut, case.cells.values()))]:
        text = msg(
            "Cells were cut to fit Excel: row {rows}. Overwriting the set that they came from keeps their whole text. "
            "For another set, import the .jsonl download.",
            rows=_ranges(cut),
        )
        yield coded("cells_cut", text)


def _on_attachments(source: ParsedSheet, layout: Layout) -> Iterator[Remark]:
    sheet, sample = source.sheet, source.cases[: 4 * _SAMPLE]
    for header in (header for header in source.headers if attachment_column.is_header(header)):
        if any(header in case.cells for case in source.cases):
            text = msg(
                "“{header}” stays text, since no cell is a data URL or names a file that is there. To attach the "
                "files, import them together with this one, or in one zip.",
                header=header,
            )
            yield coded("attachments_are_text", text)
    texts = (text for case in sample for text in (case.query, case.reference or "", *case.cells.values()))
    found = {sign for text in texts for sign in (_DATA_URL, _WPS_PICTURE) if sign in text}
    if _DATA_URL in found:
        text = msg("A cell holds a data URL, which an agent gets as text. To attach it, use a column “attachments”.")
        yield coded("data_url_is_text", text)
    if sheet.lost_pictures or _WPS_PICTURE in found:
        text = msg("Pictures can't be read from this file, and are left out. Save the original as .xlsx.")
        yield coded("pictures_left_out", text)
    answers = {layout.roles.get("reference"), *(at for at, name in layout.kept if folded(name) == RECORDED_OUTPUT)}
    if over := [row for row, listed in sheet.attached.items() if any(each.column in answers for each in listed)]:
        text = msg(
            "A picture among the answers goes to the agent too, as an attachment: row {rows}.", rows=_ranges(over)
        )
        yield coded("pictures_among_answers", text)
    if sheet.masked is not None and sheet.attached:
        yield coded("attachments_unmasked", msg("What attachments and their links hold is not masked."))


def _on_overlap(source: ParsedSheet) -> Iterator[Remark]:
    added = {case.row for case in source.cases if case.valid}
    if again := [row for row in source.in_set if row in added]:
        rows = _ranges(list(map(source.line, again)))
        yield coded("already_in_set", msg("Added again, though the set already has it: row {rows}.", rows=rows))
    if alike := source.query_in_set:
        rows = _ranges(list(map(source.line, alike)))
        text = msg("The set has this query with other values, and gets a second case for it: row {rows}.", rows=rows)
        yield coded("query_in_set", text, alike)


def _on_rows(source: ParsedSheet, layout: Layout, rows: Sequence[SheetRow]) -> Iterator[Remark]:
    def first_words(number: int) -> str:
        cells = next(row.cells for row in source.sheet.rows if row.number == number)
        return in_a_line(next(cell for cell in cells if cell.strip()), 30)

    if out := source.left_out:
        text = msg(
            "Left out as a heading, a note or a code fence: row {rows} (“{text}”).",
            rows=_ranges(out),
            text=first_words(out[0]),
        )
        yield coded("rows_left_out", text)
    if odd := stray_rows.suspects(rows, layout):
        text = msg(
            "Looks like a heading, a total or a note, but is read as a case: row {rows} (“{text}”).",
            rows=_ranges(odd),
            text=first_words(odd[0]),
        )
        yield coded("rows_unlike_cases", text, odd)
    if hidden := [case.row for case in source.cases if case.row in source.sheet.hidden_rows]:
        text = msg("Hidden or filtered out in the workbook, but read as a case: row {rows}.", rows=_ranges(hidden))
        yield coded("hidden_rows", text, hidden)


def _on_cells(source: ParsedSheet, rows: Sequence[SheetRow]) -> Iterator[Remark]:
    sheet, read = source.sheet, {case.row for case in source.cases}
    if rounded := sorted(read & sheet.rounded.keys()):
        exact, shown = sheet.rounded[rounded[0]]
        text = msg(
            "Numbers are read as Excel shows them, so {exact} is “{shown}”: row {rows}. To keep every digit, give "
            "the cells the format General.",
            exact=exact,
            shown=shown,
            rows=_ranges(rounded),
        )
        yield coded("numbers_rounded", text)
    cut = {number: text for number, text in sheet.long_numbers.items() if number in read}
    errors: dict[int, str] = {}
    for number, cells in rows if sheet.delimited else ():
        for cell in cells:
            if 3 < len(cell) < 12 and _ERROR_VALUE.fullmatch(cell):
                errors.setdefault(number, cell)
            elif 6 < len(cell) < 12 and _SHORTENED.fullmatch(cell):
                cut.setdefault(number, cell)
    if cut:
        text = msg(
            "Excel may have dropped the last digits of a long number, such as {text}: row {rows}. Keep ids in cells "
            "of the format Text.",
            text=cut[min(cut)],
            rows=_ranges(sorted(cut)),
        )
        yield coded("digits_lost", text)
    if marks := [case for case in source.cases if not case.exported_id and _is_question_marks(case.query)]:
        text = msg(
            "“{text}” seems to have lost its characters when the file was saved: row {rows}. Save the original as "
            ".xlsx or UTF-8.",
            text=in_a_line(marks[0].query, 30),
            rows=_ranges([case.row for case in marks]),
        )
        yield coded("characters_lost", text)
    if errors:
        text = msg(
            "“{text}” looks like a formula's error, but is read as text: row {rows}.",
            text=errors[min(errors)],
            rows=_ranges(sorted(errors)),
        )
        yield coded("error_values", text, sorted(errors))


def _on_columns(source: ParsedSheet, layout: Layout) -> Iterator[Remark]:
    used = sorted([*layout.roles.values(), *layout.custom])
    if hidden := [index for index in used if any(index in span for span in source.sheet.hidden_columns)]:
        names = ", ".join(f"{column_letters(index)} ({in_a_line(layout.headers[index], 30)})" for index in hidden)
        yield coded("hidden_columns", msg("Hidden in the workbook, but imported: column {names}.", names=names))
    for index, header in layout.custom.items():
        role = layout.role_of(header)
        if index == layout.recorded:
            continue
        if role and role in layout.roles and layout.id_column is None:
            winner = layout.headers[layout.roles[role]]
            rival = msg(
                "“{other}” could stand in for “{used}”. It is kept as a custom column.", other=header, used=winner
            )
            yield coded("rival_column", rival)
        elif "reference" not in layout.roles and (
            headers.squeezed(header) == headers.DOUBTFUL
            or (layout.scenarios and headers.scenario_role(header) == "reference")
        ):
            doubt = msg("Does “{header}” hold the right answers? If so, map it to the reference.", header=header)
            yield coded("possible_reference", doubt)
        elif (meant := headers.misspelling(header, layout)) and layout.id_column is None:
            slip = msg("“{header}” is kept as a custom column. Did you mean “{name}”?", header=header, name=meant)
            yield coded("misspelled_header", slip)
        elif role == "turn" and "session_id" not in layout.roles:
            lone = msg("No column is the session, so “{header}” makes no conversations.", header=layout.headers[index])
            yield coded("no_session_column", lone)


def _is_question_marks(text: str) -> bool:
    """Return whether text is mostly `?`, which Excel writes for each character that a CSV's encoding lacks."""
    return "????" in text and text.count("?") * 2 > len(text)


def _ranges(numbers: Sequence[int]) -> str:
    """Format numbers as ranges: `3, 7–9`."""
    numbers = sorted(set(numbers))
    runs = [[number for _place, number in run] for _gap, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    listed = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_MOST_RANGES])
    return listed if len(runs) <= _MOST_RANGES else f"{listed} … ({len(numbers):,})"
