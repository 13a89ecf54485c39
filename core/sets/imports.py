"""Stores what a preview found, all or nothing. The work is done before the transaction, which only writes."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sqlmodel import Session, col

from core import attachments, caller, evaluators
from core.access import requires
from core.batches import batches
from core.caller import Role
from core.errors import AssayError
from core.sets import catalogue, columns, draft, history, identity
from core.sets.bulk import without_cycle_collection
from core.sets.draft import SETS
from core.sets.parser import ImportOptions, RowFault
from core.sets.previews import Preview, preview, read_files
from core.sets.remarks import Remark, coded
from core.sets.shapes import Column, SetCase, SetVersion
from core.sets.sheets import Sheet, Upload, is_cut, is_cut_from
from core.settings import settings
from core.store.columns import clean
from core.store.database import reading, writing
from core.store.tables.sets import CaseRow, SetRow
from core.translations import Message, _, msg

Mode = Literal["append", "overwrite"]


@dataclass(frozen=True)
class ImportTarget:
    """Where an import goes: an existing set, or else the name of one to create."""

    set_id: int | None = None
    mode: Mode = "append"
    name: str = ""
    description: str = ""


@dataclass(frozen=True)
class Imported:
    version: SetVersion
    #: How many cases the files gave.
    cases: int
    skipped: Sequence[RowFault]
    remarks: Sequence[Remark]
    #: The codes of the files' formats. A plain table has none.
    formats: Sequence[str] = ()
    #: The names of the saved evaluators that score the files' own assertions.
    evaluators: Sequence[str] = ()


@dataclass(frozen=True)
class _Change:
    columns: list[Column]
    put: list[SetCase]
    remove: list[int]
    id_prefix: str


class _Overtaken(Exception):
    """The draft changed while the import was being prepared."""


@requires(Role.EDITOR)
def import_files(
    paths: Sequence[Path], name: str, mode: Mode | None = None, options: ImportOptions | None = None
) -> Imported:
    """Import into the set of this name, which is created if need be, and commit a version."""
    options, target = options or ImportOptions(), import_target(name, mode)
    with _opened(paths) as files:
        read = read_files(files, options, folders=[path.parent for path in paths])
    return import_sheets(read, target, options)


def import_target(name: str, mode: Mode | None) -> ImportTarget:
    """Return the set of this name, or a new one. One that has cases needs a mode."""
    found = catalogue.named(name)
    if found and found.cases and mode is None:
        exists = msg("The set “{name}” exists. Choose to append to it or overwrite it.", name=found.name)
        raise AssayError("name_taken", exists)
    return ImportTarget(found.id if found else None, mode or "append", name)


@requires(Role.EDITOR)
def import_sheets(
    read: Sequence[Sheet],
    target: ImportTarget,
    options: ImportOptions,
    within: Callable[[Session, Imported], None] = lambda session, imported: None,
) -> Imported:
    """Import and commit a version. `within` is called last in the same transaction."""
    while True:
        with reading() as session:
            row = SetRow(name=target.name) if target.set_id is None else SETS.get(session, target.set_id)
            found = preview(read, options, target.set_id if target.mode == "append" else None)
            found.check(options.skip_invalid)
            change = _change(session, row, found, target.mode)
        try:
            with writing() as session:
                imported = _store(session, target, row.revision, found, change)
                within(session, imported)
                return imported
        except _Overtaken:
            continue


@requires(Role.EDITOR)
def from_file(
    path: Path | str,
    *,
    sheets: Sequence[str] = (),
    mapping: Mapping[str, str | None] | None = None,
    remark: Callable[[Message], object] = lambda message: None,
    encoding: str | None = None,
    mask: bool = False,
) -> SetVersion:
    """Return the version for a task file's set, importing it if need be. The stored set is named after the file.

    An unchanged file gives the version that it gave last time, whatever has happened to the draft since.
    """
    path = Path(path)
    options = ImportOptions(sheets=tuple(sheets), mapping=dict(mapping or {}), encoding=encoding, mask=mask)
    name = name_for(path.name)
    with _opened([path]) as files:
        read = read_files(files, options, folders=[path.parent])
    digest, remarks = _digest(preview(read, options))
    for each in remarks:
        remark(each)
    with reading() as session:
        row = SETS.named(session, name)
        if row and row.file_version and row.file_digest == digest:
            return history.described(row, draft.version_row(session, row, row.file_version))

    def remember(session: Session, imported: Imported) -> None:
        stored = SETS.get(session, imported.version.set_id)
        stored.file_digest, stored.file_version = digest, imported.version.number

    try:
        return import_sheets(read, ImportTarget(row.id if row else None, "overwrite", name), options, remember).version
    except AssayError as error:
        if error.code != "name_taken":
            raise
        # Another command made the set in the meantime.
        return from_file(path, sheets=sheets, mapping=mapping, encoding=encoding, mask=mask)


def name_for(file: str) -> str:
    """Make a set's name from a file's name."""
    stem = clean(Path(file).stem).strip()
    return (stem if len(stem) >= SETS.shortest_name else clean(file))[: settings().max_set_name_characters].strip()


@contextmanager
def _opened(paths: Sequence[Path]) -> Iterator[list[Upload]]:
    with ExitStack() as stack:
        try:
            files = [Upload(clean(path.name), stack.enter_context(path.open("rb"))) for path in paths]
        except OSError as error:
            unread = msg("{path} can't be opened: {reason}.", path=str(error.filename), reason=error.strerror or "")
            raise AssayError("file_not_found", unread) from None
        yield files


def _digest(found: Preview) -> tuple[str, list[Remark]]:
    """Return a digest of the preview and its remarks, so that the preview itself need not be kept."""
    found.check(skip_invalid=False)
    digest = hashlib.sha256(json.dumps(found.headers).encode())
    for case in found.cases:
        content = [case.exported_id, case.session_id, case.turn, case.query, case.reference, case.cells]
        digest.update(json.dumps([*content, *case.attachments]).encode())
    return digest.hexdigest(), found.remarks()


def _text_headers(row: SetRow, found: Preview) -> list[str]:
    """List the files' custom headers, but for the set's column of attachments where that is blank."""
    own = [column.header for column in draft.columns_of(row) if column.holds_attachments]
    blank = [header for header in own if not any(header in case.cells for case in found.cases)]
    return [header for header in found.headers if header not in blank]


@without_cycle_collection()
def _change(session: Session, row: SetRow, found: Preview, mode: Mode) -> _Change:
    by_header, appending = columns.matched(row, _text_headers(row, found)), mode == "append" and row.last_case_id > 0
    wanted = list(dict.fromkeys([*(draft.columns_of(row) if mode == "append" else ()), *by_header.values()]))
    if any(case.attachments for case in found.cases):
        wanted = columns.with_attachments(row, wanted)
    exported = [None if appending else identity.parsed(case.exported_id) for case in found.cases]
    # A set that has never had a case takes over the file's ids, so that later exports of their source still match.
    prefix = next((pair[0] for pair in exported if pair and not row.last_case_id), row.id_prefix)
    stored = draft.read(session, wanted, draft.in_draft(row.id)) if row.cases and not appending else ()
    old = [identity.outline(case) for case in stored]
    start = draft.last_position(session, row.id) if appending else 0
    new = [
        SetCase(
            pair[1] if pair and pair[0] == prefix else 0,
            start + number,
            case.session_id,
            case.turn,
            case.query,
            case.reference,
            {by_header[header].id: text for header, text in case.cells.items()}
            | ({attachments.COLUMN: attachments.to_cell(case.attachments)} if case.attachments else {}),
        )
        for number, (case, pair) in enumerate(zip(found.cases, exported, strict=True), 1)
    ]
    ids, before = identity.identified(new, old, row.last_case_id), {case.case_id: case for case in old}
    held = [before[case_id].position if case_id in before else None for case_id in ids]
    places = identity.positions(held) if old else [case.position for case in new]
    for index, case in enumerate(new):
        new[index] = SetCase(
            ids[index], places[index], case.session_id, case.turn, case.query, case.reference, case.cells
        )
    if old:
        _restore_cut_cells(session, row, wanted, new)
    put = [case for case in new if case.case_id not in before or before.pop(case.case_id) != identity.outline(case)]
    return _Change(wanted, put, list(before), prefix)


def _restore_cut_cells(session: Session, row: SetRow, wanted: Sequence[Column], new: Sequence[SetCase]) -> None:
    """Put back the whole text of cells that an export to Excel cut, and nobody edited."""
    cut = {case.case_id: case for case in new if any(map(is_cut, case.cells.values()))}
    for ids in batches(list(cut)):
        for stored in draft.read(session, wanted, draft.in_draft(row.id), col(CaseRow.case_id).in_(ids), order=()):
            cells = cut[stored.case_id].cells
            cells.update({key: text for key, text in stored.cells.items() if is_cut_from(cells.get(key, ""), text)})


def _holds_scenarios(row: SetRow, found: Preview, mode: Mode) -> bool:
    """Return whether the set is one of scenarios after the import. The cases that stay in it decide, if any do."""
    held = draft.holds_scenarios(row)
    if mode == "append" and row.cases:
        return held
    # An export may spell the roles by their own names, which say nothing.
    return all(layout.scenarios or (held and layout.id_column is not None) for layout in found.layouts)


def _store(session: Session, target: ImportTarget, revision: int, found: Preview, change: _Change) -> Imported:
    if target.set_id is None:
        row = catalogue.create_in(session, target.name, target.description)
    else:
        row = SETS.get(session, target.set_id, lock=True)
    if row.revision != revision:
        raise _Overtaken
    remarks = found.remarks()
    differs = change.put or change.remove or tuple(change.columns) != draft.columns_of(row)
    if target.mode == "overwrite" and differs and row.pending and row.cases:
        saved = history.commit_in(session, row, _("The draft, before a file overwrote it"))
        kept = msg("The draft had uncommitted changes. They are kept as version {n}.", n=saved.number)
        remarks.append(coded("draft_kept", kept))
    files = list(dict.fromkeys(clean(source.sheet.file) for source in found.sources if source.included))
    row.sources = files if target.mode == "overwrite" else list(dict.fromkeys([*row.sources, *files]))
    row.id_prefix = change.id_prefix
    draft.describe(row, draft.columns_of(row), _holds_scenarios(row, found, target.mode))
    columns.keep(row, change.columns)
    if attached := [each for case in change.put for each in case.attachments]:
        attachments.keep(session, attached, {each.sheet.spool for each in found.sources if each.sheet.spool})
    draft.write(session, row, change.put, change.remove)
    draft.touch(session, row)
    catalogue.dismiss_in(session, row)
    note = _("Imported from {files}", files=", ".join(files))[: settings().max_description_characters]
    language = caller.current().language
    specs = {name: evaluators.from_task_file(keys, Path(), language) for name, keys in found.evaluators.items()}
    scorers = [evaluators.provide_in(session, name, spec) for name, spec in specs.items()]
    version = history.commit_in(session, row, note)
    return Imported(version, len(found.cases), found.faults, remarks, list(found.formats), scorers)
