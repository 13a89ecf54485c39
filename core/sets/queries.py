"""Reading cases a page at a time, and what changed between versions. The database does the searching and counting."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Text, case, cast
from sqlalchemy.orm import aliased
from sqlmodel import Session, and_, col, false, func, literal, or_, select, union_all

from core.errors import NotFound
from core.sets import draft
from core.sets.draft import SETS
from core.sets.shapes import ROLES, CasePage, Column, SetCase
from core.store import case_index
from core.store.catalogue import LARGEST_ID
from core.store.columns import clean
from core.store.database import reading
from core.store.search import contains
from core.store.tables.sets import CaseRow, SetRow
from core.translations import msg

Kind = Literal["added", "changed", "removed", "moved"]

_LONGEST_SEARCH = 1000


@dataclass(frozen=True)
class CaseChange:
    before: SetCase | None
    after: SetCase | None


@dataclass(frozen=True)
class VersionDifference:
    counts: dict[Kind, int]
    #: One page of what was added, changed and removed.
    changes: list[CaseChange]
    columns_before: tuple[Column, ...]
    columns_after: tuple[Column, ...]


def cases(
    set_id: int,
    *,
    number: int | None = None,
    search: str = "",
    sort: tuple[str, bool] | None = None,
    offset: int = 0,
    limit: int = 50,
    count_up_to: int | None = None,
) -> CasePage:
    """Return a page of a version, or with no number of the draft. `sort` is (role or column id, descending).

    A search stops counting its matches at `count_up_to`.
    """
    with reading() as session:
        row = SETS.get(session, set_id)
        source = row if number is None else draft.version_row(session, row, number)
        columns, total = draft.columns_of(source), source.cases
        where = [draft.in_draft(set_id) if number is None else draft.in_version(set_id, number)]
        if search := clean(search).strip()[:_LONGEST_SEARCH]:
            where.append(_matching(search, columns))
            if (few := case_index.candidates(session.connection(), search)) is not None:
                # Kept apart, or SQLite would read the set in order and test each row against the list.
                ours = select(CaseRow.id, and_(*where)).where(col(CaseRow.id).in_(few))
                where = [col(CaseRow.id).in_([id_ for id_, matches in session.exec(ours) if matches])]
        order = [*_sorted_by(sort, columns), col(CaseRow.position)]
        ids = session.exec(select(CaseRow.id).where(*where).order_by(*order).offset(offset).limit(limit)).all()
        if search and len(ids) < limit and (ids or not offset):
            total = offset + len(ids)
        elif search:
            matches = select(CaseRow.id).where(*where).limit(count_up_to).subquery()
            total = session.exec(select(func.count()).select_from(matches)).one()
        found = list(draft.read(session, columns, col(CaseRow.id).in_(ids), order=order))
        return CasePage(found, total, more=bool(search) and total == count_up_to)


def _sorted_by(sort: tuple[str, bool] | None, columns: tuple[Column, ...]) -> list[Any]:
    fields = {role: getattr(CaseRow, role) for role in ROLES}
    fields |= {column.id: col(CaseRow.cells)[column.id].as_string() for column in columns}
    if sort is None or sort[0] not in fields:
        return []
    field = fields[sort[0]]
    within = [col(CaseRow.turn)] if sort[0] == "session_id" else []
    return [(field.desc() if sort[1] else field.asc()).nulls_last(), *within]


def _matching(text: str, columns: tuple[Column, ...]) -> ColumnElement[bool]:
    # A glance at the stored JSON spares most rows the parsing. It would also match keys and removed columns.
    glance = contains(cast(CaseRow.cells, Text), json.dumps(text, ensure_ascii=False)[1:-1])
    # The hashes in a cell of attachments would match most numbers.
    texts = (col(CaseRow.cells)[column.id].as_string() for column in columns if not column.holds_attachments)
    cells = or_(false(), *(contains(cell, text) for cell in texts))
    roles = (contains(col(field), text) for field in (CaseRow.query, CaseRow.reference, CaseRow.session_id))
    return or_(*roles, and_(glance, cells))


def has_conversations(set_id: int) -> bool:
    """Return whether any case of the draft has a session id."""
    with reading() as session:
        named = select(CaseRow.case_id).where(draft.in_draft(set_id), col(CaseRow.session_id).is_not(None))
        return session.exec(named.limit(1)).first() is not None


def conversation(set_id: int, case_id: int) -> list[SetCase]:
    """Return the turns of the draft's conversation that this case is in."""
    with reading() as session:
        columns, held = draft.columns_of(SETS.get(session, set_id)), draft.in_draft(set_id)
        this = col(CaseRow.case_id) == min(max(case_id, 0), LARGEST_ID)
        if not (found := list(draft.read(session, columns, held, this, order=()))):
            raise NotFound("case_not_found", msg("This case doesn't exist. It may have been deleted."))
        if name := found[0].session_id:
            found = list(draft.read(session, columns, held, col(CaseRow.session_id) == name, order=()))
        return sorted(found, key=lambda turn: turn.turn or 0)


def difference(
    set_id: int, before: int | None, after: int | None, *, offset: int = 0, limit: int = 50
) -> VersionDifference:
    """Compare two versions, where None is the draft. Removing a column doesn't count as changing a case."""
    with reading() as session:
        row = SETS.get(session, set_id)
        (first, old_columns), (second, new_columns) = _side(session, row, before), _side(session, row, after)
        old, new = aliased(CaseRow), aliased(CaseRow)
        in_first, in_second = draft.in_version(set_id, first, old), draft.in_version(set_id, second, new)
        paired = col(old.case_id) == new.case_id
        differs = or_(
            *(getattr(old, role).is_distinct_from(getattr(new, role)) for role in ROLES),
            *(
                _cell(old, column, old_columns).is_distinct_from(_cell(new, column, new_columns))
                for column in new_columns
            ),
        )
        kind = case((col(old.id).is_(None), "added"), (differs, "changed"), else_="moved")
        came: Any = (
            select(
                col(old.id).label("old"), col(new.id).label("new"), kind.label("kind"), col(new.position).label("at")
            )
            .select_from(new)
            .outerjoin(old, and_(paired, in_first))
            .where(in_second, ~draft.in_version(set_id, first, new))
        )
        went = (
            select(old.id, new.id, literal("removed"), old.position)
            .select_from(old)
            .outerjoin(new, and_(paired, in_second))
            .where(in_first, ~draft.in_version(set_id, second, old), col(new.id).is_(None))
        )
        every = union_all(came, went).subquery().c
        counts: dict[Kind, int] = {"added": 0, "changed": 0, "removed": 0, "moved": 0}
        counts.update(session.exec(select(every.kind, func.count()).group_by(every.kind)).all())
        page = select(every.old, every.new).where(every.kind != "moved").order_by(every.at, every.kind)
        changes = [
            CaseChange(_one(session, old_id, old_columns), _one(session, new_id, new_columns))
            for old_id, new_id in session.exec(page.offset(offset).limit(limit)).all()
        ]
        return VersionDifference(counts, changes, old_columns, new_columns)


def _side(session: Session, row: SetRow, number: int | None) -> tuple[int, tuple[Column, ...]]:
    if number is None:
        return row.latest_version + 1, draft.columns_of(row)
    return number, draft.columns_of(draft.version_row(session, row, number))


def _cell(side: Any, column: Column, columns: tuple[Column, ...]) -> Any:
    return side.cells[column.id].as_string() if any(column.id == c.id for c in columns) else cast(None, Text)


def _one(session: Session, row_id: int | None, columns: tuple[Column, ...]) -> SetCase | None:
    return None if row_id is None else next(draft.read(session, columns, col(CaseRow.id) == row_id))
