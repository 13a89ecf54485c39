"""Reads and writes a set's rows. Every change to a draft goes through `write` and ends with `touch`.

The draft is the version to come, `latest_version + 1`. A change ends the rows that versions hold and adds new ones,
so a version costs what changed.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement
from sqlmodel import Session, and_, col, delete, exists, func, insert, or_, select, update

from core import attachments
from core.batches import batches
from core.errors import NotFound
from core.sets.shapes import Column, SetCase
from core.store import case_index
from core.store.catalogue import LARGEST_ID, Catalogue
from core.store.columns import now
from core.store.tables.sets import AttachmentUseRow, CaseRow, SetRow, SetVersionRow
from core.translations import msg

SETS = Catalogue(SetRow, msg("set"), shortest_name=2, name_limit="max_set_name_characters")

_CASES = CaseRow.metadata.tables["cases"]
_FIELDS: tuple[str, ...] = SetCase.__match_args__
#: Stands among the stored columns of a set whose queries are briefs, so that it is versioned and copied with them.
_BRIEF = {"id": "query", "header": "brief"}


def columns_of(row: SetRow | SetVersionRow) -> tuple[Column, ...]:
    return tuple(Column(**column) for column in row.columns if column != _BRIEF)


def holds_scenarios(row: SetRow | SetVersionRow) -> bool:
    return _BRIEF in row.columns


def describe(row: SetRow, columns: Iterable[Column], scenarios: bool) -> None:
    """Store the draft's custom columns, and whether its cases are scenarios."""
    row.columns = [column.model_dump() for column in columns] + [_BRIEF] * scenarios


def in_draft(set_id: int) -> ColumnElement[bool]:
    return and_(col(CaseRow.set_id) == set_id, col(CaseRow.until).is_(None))


def in_version(set_id: int, number: int, cases: Any = CaseRow) -> ColumnElement[bool]:
    return and_(cases.set_id == set_id, cases.since <= number, or_(cases.until.is_(None), cases.until > number))


def version_row(session: Session, row: SetRow, number: int) -> SetVersionRow:
    if not 0 < number <= min(row.latest_version, LARGEST_ID):
        missing = msg("“{name}” has no version {number}.", name=row.name, number=number)
        raise NotFound("version_not_found", missing)
    numbered = select(SetVersionRow).where(SetVersionRow.set_id == row.id, SetVersionRow.number == number)
    return session.exec(numbered).one()


def read(
    session: Session, columns: Iterable[Column], *where: ColumnElement[bool], order: Sequence[Any] = (CaseRow.position,)
) -> Iterator[SetCase]:
    """Yield cases with only these columns' cells. Leave a few picked rows unordered, or SQLite walks the whole set."""
    # Unlike other cells, attachments leave a case with their column, so that their content can go too.
    ids = {attachments.COLUMN, *(column.id for column in columns)}
    query = _CASES.select().with_only_columns(*(_CASES.c[name] for name in _FIELDS)).where(*where)
    found = session.connection().execute(query.order_by(*order).execution_options(yield_per=2000))
    for case_id, position, session_id, turn, text, reference, cells in found:
        if not ids.issuperset(cells):
            cells = {key: value for key, value in cells.items() if key in ids}
        yield SetCase(case_id, position, session_id, turn, text, reference, cells)


def write(session: Session, row: SetRow, put: Sequence[SetCase] = (), remove: Sequence[int] = ()) -> None:
    """Add or replace cases, and remove others by id. The set's columns must already be the new ones."""
    connection, number, mine = session.connection(), row.latest_version + 1, col(CaseRow.set_id) == row.id
    known = {case.case_id: case for case in put if case.case_id <= row.last_case_id}
    revived: set[int] = set()
    replaced = False
    for ids in batches([*remove, *known]):
        current = and_(in_draft(row.id), col(CaseRow.case_id).in_(ids))
        connection.execute(update(CaseRow).where(current).values(until=number))
        ended = and_(mine, col(CaseRow.case_id).in_(ids), col(CaseRow.until) == number)
        uncommitted = and_(ended, col(CaseRow.since) + 0 == number)
        using = exists().where(uncommitted, col(AttachmentUseRow.case_row_id) == CaseRow.id)
        replaced = replaced or bool(connection.scalar(select(using)))
        connection.execute(delete(CaseRow).where(uncommitted))
        # A case that is back to what the latest version holds is no change.
        before = read(session, columns_of(row), ended, order=())
        if same := [case.case_id for case in before if known.get(case.case_id) == case]:
            back = and_(mine, col(CaseRow.case_id).in_(same), col(CaseRow.until) == number)
            connection.execute(update(CaseRow).where(back).values(until=None))
            revived.update(same)
    for cases in batches([case for case in put if case.case_id not in revived]):
        values = [{name: getattr(case, name) for name in _FIELDS} for case in cases]
        connection.execute(insert(_CASES).values(set_id=row.id, since=number), values)
        if attached := [case.case_id for case in cases if attachments.COLUMN in case.cells]:
            attachments.record_uses(session, in_draft(row.id), col(CaseRow.case_id).in_(attached))
    if replaced:
        attachments.purge(session)
    case_index.catch_up(connection)
    row.last_case_id = max(row.last_case_id, max((case.case_id for case in put), default=0))


def settle(session: Session, row: SetRow) -> None:
    """Drop the draft's changes that were only to the cells of removed columns."""
    columns, mine, number = columns_of(row), col(CaseRow.set_id) == row.id, row.latest_version + 1
    before = {case.case_id: case for case in read(session, columns, mine, col(CaseRow.until) == number, order=())}
    if before:
        changed = read(session, columns, mine, col(CaseRow.since) == number, order=())
        write(session, row, [case for case in changed if before.get(case.case_id) == case])


def touch(session: Session, row: SetRow) -> None:
    """Update what the set's row records about its draft."""
    mine, latest = col(CaseRow.set_id) == row.id, row.latest_version
    row.cases = session.exec(select(func.count()).where(in_draft(row.id))).one()
    changed = or_(exists().where(mine, col(CaseRow.since) > latest), exists().where(mine, col(CaseRow.until) > latest))
    committed = version_row(session, row, latest).columns if latest else []
    row.pending = row.columns != committed or bool(session.exec(select(changed)).one())
    row.revision, row.updated_at = row.revision + 1, now()
    session.add(row)


def last_turns(session: Session, set_id: int, session_ids: Iterable[str]) -> dict[str, int]:
    """Return the length of each of these conversations that the draft has."""
    turns: dict[str, int] = {}
    for ids in batches(list(session_ids)):
        found = select(CaseRow.session_id, func.count()).where(in_draft(set_id), col(CaseRow.session_id).in_(ids))
        turns |= {str(name): count for name, count in session.exec(found.group_by(col(CaseRow.session_id)))}
    return turns


def all_last_turns(session: Session, set_id: int) -> dict[str, int]:
    found = select(CaseRow.session_id, func.count()).where(in_draft(set_id), col(CaseRow.session_id).is_not(None))
    return {str(name): count for name, count in session.exec(found.group_by(col(CaseRow.session_id)))}


def last_position(session: Session, set_id: int) -> float:
    return session.exec(select(func.max(CaseRow.position)).where(in_draft(set_id))).one() or 0
