"""Adding, changing and deleting the cases of a draft."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from sqlmodel import Session, col

from core import attachments
from core.access import requires
from core.batches import batches
from core.caller import Role
from core.errors import AssayError, NotFound
from core.sets import columns, draft, rules
from core.sets.draft import SETS
from core.sets.shapes import ROLES, NewCase, SetCase
from core.store.catalogue import LARGEST_ID
from core.store.database import writing
from core.store.tables.sets import CaseRow, SetRow
from core.translations import msg

_OWN = (*ROLES, attachments.COLUMN)


@requires(Role.EDITOR)
def add_cases(set_id: int, cases: Sequence[NewCase]) -> list[int]:
    """Add the cases to the draft, all or none, and return their ids."""
    with writing() as session:
        return append_to(session, set_id, cases)


@requires(Role.EDITOR)
def add_rows(set_id: int, rows: Sequence[Mapping[str, str]]) -> list[int]:
    """Add rows of text as `add_cases` does. Their cells are named by role or column id."""
    with writing() as session:
        known = draft.columns_of(SETS.get(session, set_id, lock=True))
        cases = [
            NewCase(
                row.get("query", ""),
                row.get("reference"),
                row.get("session_id"),
                rules.turn_number(row.get("turn")),
                {columns.find(known, field).header: text for field, text in row.items() if field not in _OWN},
                row.get(attachments.COLUMN),
            )
            for row in rows
        ]
        return append_to(session, set_id, cases)


def append_to(session: Session, set_id: int, cases: Sequence[NewCase]) -> list[int]:
    """Add cases as `add_cases` does, in the caller's transaction, creating the columns that the set lacks."""
    row = SETS.get(session, set_id, lock=True)
    by_header = columns.matched(row, dict.fromkeys(key for case in cases for key in case.cells))
    wanted = list(dict.fromkeys([*draft.columns_of(row), *by_header.values()]))
    if any(rules.cell(case.attachments) for case in cases):
        wanted = columns.with_attachments(row, wanted)
    rules.check_size(row.cases + len(cases), len(wanted))
    turns = draft.last_turns(session, set_id, {name for case in cases if (name := rules.session_name(case.session_id))})
    position, added = draft.last_position(session, set_id), []
    for number, case in enumerate(cases, 1):
        name, query, reference = rules.session_name(case.session_id), rules.cell(case.query), rules.cell(case.reference)
        cells = {header: text for header, given in case.cells.items() if (text := rules.cell(given))}
        try:
            if problems := rules.problems(query, reference, name, case.turn, cells):
                raise problems[0]
            if name:
                turns[name] = turns.get(name, 0) + 1
                rules.check_turn(name, turns[name] if case.turn is None else case.turn, turns[name])
            attached = case.attachments and attachments.accept(session, case.attachments)
        except AssayError as error:
            placed = msg("Case {number}: {problem}", number=number, problem=error.message)
            raise AssayError(error.code, placed if len(cases) > 1 else error.message) from None
        by_id = {by_header[header].id: text for header, text in cells.items()}
        by_id |= {attachments.COLUMN: attached} if attached else {}
        turn = turns[name] if name else None
        added.append(SetCase(row.last_case_id + number, position + number, name, turn, query or "", reference, by_id))
    columns.keep(row, wanted)
    draft.write(session, row, added)
    draft.touch(session, row)
    return [case.case_id for case in added]


@requires(Role.EDITOR)
def edit_case(
    set_id: int, case_id: int, changes: Mapping[str, str | None], seen: Mapping[str, str | None] | None = None
) -> SetCase:
    """Change cells, named by role or column id. `seen` has what the editor saw in them, to notice another's edit."""
    with writing() as session:
        row = SETS.get(session, set_id, lock=True)
        known = draft.columns_of(row)
        if not (found := _picked(session, row, [case_id])):
            raise NotFound("case_not_found", msg("This case doesn't exist. It may have been deleted."))
        old = found[0]
        texts = {field: old.text(field) for field in (*ROLES, *old.cells)}
        for field, text in changes.items():
            if field not in _OWN:
                columns.find(known, field)
            if seen and field in seen and old.text(field) not in (rules.cell(seen[field]), rules.cell(text)):
                now = (old.text(field) or "")[:200]
                raise AssayError("edit_conflict", msg("Someone else changed this cell to “{text}” first.", text=now))
            texts[field] = attachments.accept(session, text) if field == attachments.COLUMN else rules.cell(text)
        if texts.get(attachments.COLUMN):
            columns.keep(row, known := tuple(columns.with_attachments(row, known)))
        name, turn = rules.session_name(texts["session_id"]), rules.turn_number(texts["turn"])
        if name != old.session_id and turn == old.turn:
            turn = None
        cells = {column.id: text for column in known if (text := texts.get(column.id))}
        by_header = {column.header: cells[column.id] for column in known if column.id in cells}
        if problems := rules.problems(texts["query"], texts["reference"], name, turn, by_header):
            raise problems[0]
        turn = _placed(session, set_id, old, name, turn)
        new = replace(old, session_id=name, turn=turn, query=texts["query"] or "", reference=texts["reference"])
        new = replace(new, cells=cells)
        if new != old:
            draft.write(session, row, [new])
            draft.touch(session, row)
        return new


@requires(Role.EDITOR)
def delete_cases(set_id: int, case_ids: Iterable[int]) -> int:
    """Delete the cases, all or none, and return how many were deleted. One that is already gone is ignored."""
    with writing() as session:
        row = SETS.get(session, set_id, lock=True)
        cases = _picked(session, row, case_ids)
        _check_leaving(session, set_id, cases)
        draft.write(session, row, remove=[case.case_id for case in cases])
        draft.touch(session, row)
        return len(cases)


def _picked(session: Session, row: SetRow, case_ids: Iterable[int]) -> list[SetCase]:
    found: list[SetCase] = []
    for ids in batches([case_id for case_id in set(case_ids) if 0 < case_id <= LARGEST_ID]):
        picked = col(CaseRow.case_id).in_(ids)
        found += draft.read(session, draft.columns_of(row), draft.in_draft(row.id), picked, order=())
    return found


def _placed(session: Session, set_id: int, old: SetCase, name: str | None, turn: int | None) -> int | None:
    """Return an edited case's turn. To change session, it must leave the end of one and join the end of the other."""
    expected = old.turn or 1
    if name != old.session_id:
        _check_leaving(session, set_id, [old])
        expected = draft.last_turns(session, set_id, [name]).get(name, 0) + 1 if name else 1
    if name is None:
        return None
    rules.check_turn(name, turn or expected, expected)
    return expected


def _check_leaving(session: Session, set_id: int, cases: Sequence[SetCase]) -> None:
    leaving: dict[str, set[int]] = defaultdict(set)
    for case in cases:
        if case.session_id and case.turn:
            leaving[case.session_id].add(case.turn)
    for name, last in draft.last_turns(session, set_id, leaving).items():
        first = min(leaving[name])
        if len(leaving[name]) == last - first + 1:
            continue
        if len(cases) == 1:
            not_last = msg(
                "Turn {turn} is not the last of conversation “{session}”. Remove turns from the end: "
                "the last is {last}.",
                turn=first,
                session=name,
                last=last,
            )
            raise AssayError("turn_not_last", not_last)
        gap = msg(
            "This would leave a gap in conversation “{session}”. To delete turn {turn}, "
            "delete all turns up to {last} too.",
            session=name,
            turn=first,
            last=last,
        )
        raise AssayError("turn_not_contiguous", gap)
