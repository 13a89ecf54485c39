"""Parses sheets into cases, and finds every fault in each row. Nothing here touches the database."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pydantic import BaseModel

from core import attachments
from core.answers import Attachment
from core.errors import AssayError, placed
from core.sets import attachment_column, headers, ragas, rules, sheets, stray_rows
from core.sets.columns import header_key
from core.sets.formats import ConvertedSheet
from core.sets.headers import Layout
from core.sets.selection import Selection
from core.sets.shapes import RECORDED_OUTPUT, ROLES, Incoming
from core.sets.sheets import Sheet, no_row
from core.translations import Message, msg


class SheetChoice(BaseModel, frozen=True):
    """What the user changed in the preview of one sheet."""

    include: bool | None = None
    header_row: int | None = None
    #: A header for a role, or None for no column.
    mapping: dict[str, str | None] = {}
    dropped_rows: frozenset[int] = frozenset()


class ImportOptions(BaseModel, frozen=True):
    #: By name. By default, every visible sheet that has a query column.
    sheets: tuple[str, ...] = ()
    #: For every sheet.
    mapping: dict[str, str | None] = {}
    #: By the sheet's place among all that were read, from 0.
    choices: dict[int, SheetChoice] = {}
    #: Give a new id to a conversation whose id another file, or the set, already uses.
    rename_sessions: bool = False
    skip_invalid: bool = False
    #: Of every text file. By default it is detected.
    encoding: str | None = None
    #: Of one text file, by its name.
    encodings: dict[str, str] = {}
    #: When appending, leave out the cases that the set already has.
    skip_existing: bool = False
    #: Read a log or another tool's file as a plain table. Mapping the query does so too, but for promptfoo's.
    as_table: bool = False
    #: Replace personal data as the files are read.
    mask: bool = False
    selection: Selection = Selection()


@dataclass(frozen=True, slots=True)
class RowFault:
    file: str
    sheet: str
    #: None for a fault of a whole sheet or file, which can't be skipped.
    row: int | None
    code: str
    problem: Message
    #: The number of its case in the preview. In a log, one row of the file gives several.
    case_row: int | None = field(default=None, compare=False)

    @property
    def message(self) -> Message:
        return msg("Row {row}: {problem}", row=self.row, problem=self.problem) if self.row else self.problem

    @property
    def located(self) -> Message:
        return placed(title(self.file, self.sheet), self.message)


@dataclass
class ParsedSheet:
    """One sheet, as it was understood."""

    sheet: Sheet
    included: bool = False
    layout: Layout | None = None
    #: It would have no query but for the headers of scenarios.
    only_scenario_headers: bool = False
    cases: list[Incoming] = field(default_factory=list)
    faults: list[RowFault] = field(default_factory=list)
    #: Why it can't be imported as it stands.
    refusal: AssayError | None = None
    #: The rows under the header that are no cases.
    left_out: list[int] = field(default_factory=list)
    #: When appending: the rows that the set already has, and those of which it has only the query.
    in_set: list[int] = field(default_factory=list)
    query_in_set: list[int] = field(default_factory=list)
    #: The rows that took another turn than their place gives, by their times.
    reordered: list[int] = field(default_factory=list)

    @property
    def format(self) -> tuple[str, Message] | None:
        """Return its format's code and name, unless it is a plain table."""
        if isinstance(self.sheet, ConvertedSheet):
            return self.sheet.format.code, self.sheet.format.name
        return ("ragas", msg("Ragas samples")) if self.layout and self.layout.recorded is not None else None

    @property
    def is_log(self) -> bool:
        """Say whether it holds what an agent answered."""
        return RECORDED_OUTPUT in map(header_key, self.headers)

    @property
    def headers(self) -> list[str]:
        return [header for _index, header in self.layout.kept] if self.layout else []

    @property
    def title(self) -> str:
        return title(self.sheet.file, self.sheet.name)

    def fault(self, row: int | None, error: AssayError) -> None:
        line = row and self.line(row)
        self.faults.append(RowFault(self.sheet.file, self.sheet.name, line, error.code, error.message, row))

    def line(self, row: int) -> int:
        """Return the number that a case's row has in the file."""
        return self.sheet.lines[row - 1] if isinstance(self.sheet, ConvertedSheet) else row


def title(file: str, sheet: str) -> str:
    return f"{file} › {sheet}" if sheet else file


def encoding_advice(sheet: Sheet) -> Message | None:
    """Return advice for the user if the file's encoding is in doubt."""
    if not sheet.decoding or not sheet.decoding.doubt:
        return None
    return msg(
        "{doubt} If that is wrong, save it as UTF-8 or choose its encoding. Chinese Excel saves GB18030.",
        doubt=sheet.decoding.doubt,
    )


def understand(read: Sequence[Sheet], options: ImportOptions) -> list[ParsedSheet]:
    for mapping in (options.mapping, *(choice.mapping for choice in options.choices.values())):
        _check_mapping(mapping)
    wanted = {name.strip().casefold(): name for name in options.sheets}
    names = {sheet.name.strip().casefold(): sheet.name for sheet in read if sheet.name}
    if (missing := [name for key, name in wanted.items() if key not in names]) and not any(s.refusal for s in read):
        listed = ", ".join(names.values()) or "—"
        unknown = msg("There is no sheet named “{name}”. The sheets are: {names}.", name=missing[0], names=listed)
        raise AssayError("sheet_not_found", unknown)
    choices = [options.choices.get(index, SheetChoice()) for index in range(len(read))]
    sources = [_laid_out(sheet, options, choice) for sheet, choice in zip(read, choices, strict=True)]
    usable = [source for source in sources if not source.refusal and not source.sheet.hidden]
    usable_files = {source.sheet.file for source in usable}
    files_of_queries = {source.sheet.file for source in usable if not source.only_scenario_headers}
    filled_files = {sheet.file for sheet in read if (sheet.rows or sheet.refusal) and not sheet.hidden}
    for source, choice in zip(sources, choices, strict=True):
        sheet = source.sheet
        if choice.include is not None:
            source.included = choice.include
        elif wanted and sheet.name:
            source.included = sheet.name.strip().casefold() in wanted
        elif source.only_scenario_headers and sheet.file in files_of_queries:
            # Beside sheets of questions it may well be a list of their categories.
            source.included = False
        elif sheet.file in usable_files:
            # Beside sheets of cases, one without a header is notes.
            notes = source.refusal and source.refusal.code in ("no_header", "no_rows")
            source.included = not sheet.hidden and not notes
        else:
            source.included = not sheet.hidden and bool(sheet.rows or sheet.refusal or sheet.file not in filled_files)
        if source.included and source.refusal:
            source.fault(None, _with_advice(source.refusal, sheet))
        elif source.included and source.layout:
            source.left_out = stray_rows.left_out(sheet, source.layout)
            source.cases = list(_cases(source, source.layout, choice.dropped_rows.union(source.left_out)))
            _fault_stray_pictures(source, choice)
    _check_mapped(sources, options.mapping)
    return sources


def _fault_stray_pictures(source: ParsedSheet, choice: SheetChoice) -> None:
    if rows := source.sheet.attached.keys() - choice.dropped_rows:
        for row in rows - {case.row for case in source.cases} - {fault.case_row for fault in source.faults}:
            source.fault(row, no_row())


def _with_advice(refusal: AssayError, sheet: Sheet) -> AssayError:
    """Add any advice on the encoding to a refusal, since a wrong encoding may be its cause."""
    advice = encoding_advice(sheet)
    return (
        AssayError(refusal.code, msg("{problem} {advice}", problem=refusal.message, advice=advice))
        if advice
        else refusal
    )


def read_mapping(pairs: Iterable[str], code: str) -> dict[str, str | None]:
    """Read pairs written as ROLE=HEADER. A blank header gives the role no column."""
    mapping: dict[str, str | None] = {}
    for pair in pairs:
        role, equals, header = pair.partition("=")
        if not equals:
            raise AssayError(code, msg("Write each map as ROLE=HEADER, not “{text}”.", text=pair))
        mapping[role.strip()] = header.strip() or None
    return mapping


def _check_mapping(mapping: Mapping[str, str | None]) -> None:
    for role, header in mapping.items():
        if role not in ROLES:
            unknown = msg("“{role}” is not a role. The roles are: {roles}.", role=role, roles=", ".join(ROLES))
            raise AssayError("unknown_role", unknown)
        if header and list(mapping.values()).count(header) > 1:
            raise AssayError("bad_mapping", msg("The column “{header}” can have only one role.", header=header))


def _check_mapped(sources: Sequence[ParsedSheet], mapping: Mapping[str, str | None]) -> None:
    """Check that a mapping for all sheets fits at least one, so that a typing mistake is noticed."""
    layouts = [
        (source, source.layout) for source in sources if source.included and source.layout and not source.refusal
    ]
    known = {headers.squeezed(header) for _source, layout in layouts for header in layout.headers}
    for header in mapping.values():
        if header and layouts and headers.squeezed(header) not in known:
            source, layout = layouts[0]
            unknown = msg(
                "No column is named “{header}”. The headers are: {headers}.", header=header, headers=_list(layout)
            )
            source.fault(None, _with_advice(AssayError("column_not_found", unknown), source.sheet))


def _list(layout: Layout) -> str:
    named = sorted([*layout.roles.values(), *layout.custom])[:60]
    return ", ".join(layout.headers[index][:40] for index in named)


def _laid_out(sheet: Sheet, options: ImportOptions, choice: SheetChoice) -> ParsedSheet:
    source = ParsedSheet(sheet, refusal=sheet.refusal)
    if sheet.refusal:
        return source
    no_rows = AssayError("no_rows", msg("There are no rows to import."))
    try:
        if not sheet.rows:
            raise next(iter(sheet.faults.values()), no_rows)
        mapping = (sheet.roles if isinstance(sheet, ConvertedSheet) else {}) | options.mapping | choice.mapping
        source.layout = layout = headers.layout(sheet, mapping, choice.header_row)
        if "query" not in layout.roles and (scenarios := headers.scenario_layout(sheet, mapping, choice.header_row)):
            source.layout = layout = scenarios
            source.only_scenario_headers = True
        if "query" not in layout.roles:
            raise AssayError(
                "no_header",
                msg(
                    "No column is the query. The headers are: {headers}. Name one “query”, or map one to it.",
                    headers=_list(layout),
                ),
            )
        if not isinstance(sheet, ConvertedSheet):
            source.layout = layout = ragas.with_recorded_output(sheet, layout, mapping)
        if max([sheet.rows[-1].number, *sheet.faults]) <= layout.last_header_row:
            raise no_rows
        if sheet.attached:
            source.layout = layout = _without_attachments(sheet, layout)
        rules.check_size(0, len(layout.kept))
    except AssayError as error:
        source.refusal = error
    return source


def _without_attachments(sheet: Sheet, layout: Layout) -> Layout:
    """Leave out the custom columns that hold attachments and no text."""
    theirs = {each.column for listed in sheet.attached.values() for each in listed}
    theirs |= {index for index, header in layout.custom.items() if attachment_column.is_header(header)}
    rows = [row.cells for row in sheet.rows if row.number > layout.last_header_row]
    blank = {index for index in theirs if not any(index < len(cells) and cells[index].strip() for cells in rows)}
    return replace(layout, custom={index: header for index, header in layout.custom.items() if index not in blank})


def _cases(source: ParsedSheet, layout: Layout, dropped: frozenset[int]) -> Iterator[Incoming]:
    sheet, width, start = source.sheet, len(layout.headers), layout.last_header_row
    # A role that has no column reads the blank cell that is added to every row.
    session_at, turn_at, query_at, reference_at = (layout.roles.get(role, width) for role in ROLES)
    id_at = width if layout.id_column is None else layout.id_column
    unread = {number: error for number, error in sheet.faults.items() if number > start and number not in dropped}
    kept = layout.kept
    listed = reference_at < width and headers.squeezed(layout.headers[reference_at]) == headers.squeezed(ragas.ACCEPTED)
    for number, given in sheet.rows:
        if number <= start or number in dropped:
            continue
        cells = given[:width] + [""] * (max(width - len(given), 0) + 1)
        if sheet.delimited and layout.id_column is None:
            # Windows writes the line breaks inside cells in its own way too.
            cells = [text.replace("\r\n", "\n") for text in cells]
        elif sheet.delimited:
            cells = [sheets.unguarded(text) for text in cells]
        if len(cells[query_at]) < 20 and headers.repeats_header(cells, layout):
            continue
        name, query, reference = rules.session_name(cells[session_at]), cells[query_at], cells[reference_at]
        reference = ragas.reference_of(reference) if listed and layout.recorded is not None else reference
        custom = {header: text for index, header in kept if (text := rules.cell(cells[index]))}
        case = Incoming(number, name, None, rules.cell(query) or "", rules.cell(reference), custom, None, True)
        case.exported_id = cells[id_at].strip() or None
        attached = sheet.attached.get(number, ())
        if (
            not (case.query or case.reference or name or custom or attached or cells[turn_at].strip())
            and case.exported_id
        ):
            # Cleared in Excel, all but its id.
            continue
        problems = [unread.pop(number)] if number in unread else _problems(case, cells[turn_at], given[width:])
        if attached:
            case.attachments = tuple(each.found for each in attached if isinstance(each.found, Attachment))
            problems += _attachment_problems(attached)
        for problem in problems:
            source.fault(number, problem)
        case.valid, case.turn = not problems, case.turn if name else None
        yield case
    for number, error in unread.items():
        source.fault(number, error)


def _problems(case: Incoming, turn: str, beyond: list[str]) -> list[AssayError]:
    if any(map(str.strip, beyond)):
        ragged = msg("there are more cells than headers. Put text that contains the separator in quotes")
        return [AssayError("ragged_row", ragged)]
    found = []
    try:
        case.turn = rules.turn_number(turn)
    except AssayError as error:
        found.append(error)
    return found + rules.problems(case.query, case.reference, case.session_id, case.turn, case.cells)


def _attachment_problems(attached: Sequence[sheets.Attached]) -> list[AssayError]:
    try:
        attachments.check_count(len(attached))
    except AssayError as error:
        return [error]
    return [each.found for each in attached if isinstance(each.found, AssayError)]


def custom_headers(sources: Sequence[ParsedSheet]) -> list[str]:
    """List the custom headers of all included sheets, in order, with every spelling of each."""
    usable = [source for source in sources if source.included and not source.refusal]
    return list(dict.fromkeys(header for source in usable for header in source.headers))


def count_columns(names: Sequence[str]) -> int:
    return len({header_key(name) for name in names})
