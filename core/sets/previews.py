"""Previews an import: its cases, its faults, and what the user may want to know first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.access import requires
from core.attachments import Spool
from core.caller import Role
from core.errors import AssayError, placed
from core.sets import attachment_column, conversations, draft, formats, headers, masks, overlap, rules, sheets
from core.sets.bulk import without_cycle_collection
from core.sets.draft import SETS
from core.sets.headers import Layout
from core.sets.parser import ImportOptions, ParsedSheet, RowFault, count_columns, custom_headers, understand
from core.sets.remarks import Remark, coded, remarks_on
from core.sets.selection import SelectionCounts, select
from core.sets.shapes import Incoming
from core.sets.sheets import Sheet, Upload
from core.store.database import reading
from core.translations import Message, msg, verbatim


class ImportRefused(AssayError):
    """The error for a refused import. It has the code of the first fault, and lists them all."""

    def __init__(self, faults: Sequence[RowFault]) -> None:
        message = faults[0].located
        if len(faults) > 1:
            message = msg("{problem} (and {more} more)", problem=message, more=len(faults) - 1)
        super().__init__(faults[0].code, message)
        self.faults = faults

    def in_full(self) -> AssayError:
        """Return the same refusal, with every fault on a line of its own."""
        return AssayError(self.code, verbatim("\n".join(str(fault.located) for fault in self.faults)))


@dataclass(frozen=True)
class Duplicate:
    #: The sheet's place among all that were read.
    sheet: int
    row: int
    source: str
    first_source: str
    first_row: int
    query: str
    #: As the file numbers it.
    line: int = 0

    @property
    def message(self) -> Message:
        first = self.first_row if self.first_source == self.source else f"{self.first_row} ({self.first_source})"
        repeat = msg("Row {row} repeats row {first}: {query}", row=self.line, first=first, query=self.query[:80])
        return placed(self.source, repeat)


@dataclass(frozen=True)
class Preview:
    sources: list[ParsedSheet]
    #: The valid rows, in order.
    cases: list[Incoming]
    headers: list[str]
    faults: list[RowFault]
    #: Session ids that two conversations use, with the names that renaming gives.
    shared_sessions: dict[str, list[str]]
    #: Of a log, or where only some conversations were asked for.
    selected: SelectionCounts | None = None

    def check(self, skip_invalid: bool) -> None:
        """Refuse an import that can't go ahead."""
        whole = [fault for fault in self.faults if fault.row is None]
        if whole or (self.faults and not (skip_invalid and self.cases)):
            raise ImportRefused(whole + [fault for fault in self.faults if fault.row])
        if not self.cases and self.selected and self.selected.kept < self.selected.conversations:
            raise AssayError("no_rows", self.selected.message)
        if not self.cases:
            raise AssayError("no_rows", msg("There are no rows to import."))

    @property
    def layouts(self) -> list[Layout]:
        """List the layouts of the sheets that give cases."""
        return [source.layout for source in self.sources if source.layout and source.cases]

    def remarks(self) -> list[Remark]:
        """List warnings about what was left out, decided without asking, or may have been misread."""
        return [remark for source in self.sources for remark in remarks_on(source)] + self.own_remarks()

    def own_remarks(self) -> list[Remark]:
        """List the warnings that are about no one sheet."""
        if self.selected and self.selected.kept < self.selected.conversations:
            return [coded("conversations_left_out", self.selected.message)]
        return []

    @property
    def formats(self) -> dict[str, Message]:
        """Return the names of the files' formats by their codes. A plain table has none."""
        return dict(source.format for source in self.sources if source.included and source.format)

    @property
    def evaluators(self) -> dict[str, dict[str, Any]]:
        """Return the evaluators that the import saves, by name, as a task file writes them."""
        read = [source.sheet for source in self.sources if source.included and source.cases]
        return {
            name: keys for s in read if isinstance(s, formats.ConvertedSheet) for name, keys in s.evaluators.items()
        }

    def duplicates(self) -> list[Duplicate]:
        """List lone cases that repeat an earlier one's query, ignoring case, spacing and closing punctuation."""
        firsts: dict[object, tuple[str, int]] = {}
        found = []
        for index, source in enumerate(self.sources):
            title = source.title
            for case in source.cases:
                if case.valid and not case.session_id:
                    key = overlap.question(case.query, case.attachments)
                    if key in firsts:
                        found.append(Duplicate(index, case.row, title, *firsts[key], case.query, source.line(case.row)))
                    else:
                        firsts[key] = (title, source.line(case.row))
        return found


@without_cycle_collection()
def read_files(
    files: Sequence[Upload],
    options: ImportOptions | None = None,
    progress: Callable[[float], None] = lambda share: None,
    folders: Sequence[Path] = (),
) -> list[Sheet]:
    """Read the files into sheets, which can be previewed many times. This is the slow part of an import.

    `folders` has each file's own, where its cells may name attachments. Only the command line gives them.
    """
    options = options or ImportOptions()

    def known_headers(cells: list[str]) -> int:
        # The two headers of scenarios together weigh less than any other.
        row = cells[:300]
        return 3 * len(headers.roles_in(row, options.mapping)) + len(headers.scenario_roles(row, options.mapping))

    encodings: dict[str | None, str] = {None: options.encoding} if options.encoding else {}
    encodings.update(options.encodings.items())
    plain = options.as_table
    keys: dict[str, Any] = {"session_key": options.mapping.get("session_id"), "query_key": options.mapping.get("query")}
    keys["spool"] = spool = Spool()

    def tabulate(file: str, records: Iterator[sheets.Record]) -> Sheet:
        records = attachment_column.spooled(records, spool)
        return sheets.table(file, records) if plain else formats.from_records(file, records, **keys)

    read = sheets.read(
        files,
        only=options.sheets,
        known_headers=known_headers,
        progress=progress,
        encodings=encodings,
        tabulate=tabulate,
        spool=spool,
        attach=attachment_column.attach,
        folders=folders,
    )
    read = read if plain else [formats.from_sheet(sheet, **keys) for sheet in read]
    if options.mask:
        masks.mask(read)
    return read


@requires(Role.EDITOR)
@without_cycle_collection()
def preview(read: Sequence[Sheet], options: ImportOptions, append_to: int | None = None) -> Preview:
    """Work out what importing the sheets would do. `append_to` is the set whose cases stay, if any."""
    if options.mask:
        masks.mask(read)
    # Rows are dropped after a sample is drawn, or dropping one would draw another sample.
    late = options.choices if options.selection.sample else {}
    undropped = {index: choice.model_copy(update={"dropped_rows": frozenset()}) for index, choice in late.items()}
    sources = understand(read, options.model_copy(update={"choices": options.choices | undropped}))
    names, held, kept = custom_headers(sources), 0, []
    turns: dict[str, int] = {}
    for source in sources:
        conversations.order_by_time(source)
    selected = None
    if options.selection.narrows or any(source.included and source.is_log for source in sources):
        selected, unwanted = select([(source.headers, source.cases) for source in sources], options.selection)
        for index, source in enumerate(sources):
            dropped = late[index].dropped_rows if index in late else ()
            _leave_out(source, {case.row for case in source.cases if id(case) in unwanted}.union(dropped))
    if append_to is not None:
        with reading() as session:
            row = SETS.get(session, append_to)
            held, kept = row.cases, [column.header for column in draft.columns_of(row)]
            turns = draft.all_last_turns(session, append_to)
            overlap.mark(session, row, sources)
    for source in sources if options.skip_existing else ():
        _leave_out(source, set(source.in_set))
    shared = conversations.arrange(sources, turns, options.rename_sessions)
    cases = [case for source in sources for case in source.cases if case.valid]
    rules.check_size(held + len(cases), count_columns(kept + names))
    faults = [fault for source in sources for fault in sorted(source.faults, key=lambda fault: fault.row or 0)]
    return Preview(sources, cases, names, faults, shared, selected)


def _leave_out(source: ParsedSheet, rows: set[int]) -> None:
    if rows:
        source.cases = [case for case in source.cases if case.row not in rows]
        source.faults = [fault for fault in source.faults if fault.case_row not in rows]
