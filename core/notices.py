"""Stores and lists the notices that the bell shows: news of long work that has ended."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, or_
from sqlmodel import Session, col, func, select

from core import caller
from core.events import Event
from core.store import names
from core.store.database import reading, take_turns, writing
from core.store.tables.base import Named
from core.store.tables.jobs import NoticeReadRow, NoticeRow
from core.store.tables.knowledge import KnowledgeBaseRow
from core.store.tables.sets import SetRow
from core.store.tables.tasks import TaskRow
from core.translations import Message

#: By its name in a notice's query.
_LEADS_TO: dict[str, type[Named]] = {"task": TaskRow, "set": SetRow, "review": SetRow, "base": KnowledgeBaseRow}


@dataclass(frozen=True)
class Notice:
    id: int
    message: Message
    #: Where it leads: a page's name, and the query of its URL.
    page: str
    query: dict[str, str | int]
    created_at: datetime
    unread: bool


def post(session: Session, event: Event, person: str = "") -> None:
    """Store an event in the transaction that causes it. With a person, only their bell rings."""
    (page, query), name = event.place, type(event).__name__
    person = names.register(session, person)
    session.add(NoticeRow(event=name, message=event.message.model_dump(), page=page, query=query, person=person))


def unread_count() -> int:
    with reading() as session:
        me = names.mine(session)
        return session.exec(select(func.count()).select_from(NoticeRow).where(_mine(me), _unread(me))).one()


def recent(limit: int = 20) -> list[Notice]:
    """List the caller's notices: the unread first, then the newest."""
    with reading() as session:
        me = names.mine(session)
        rows = select(NoticeRow, _unread(me)).where(_mine(me)).order_by(_unread(me).desc(), col(NoticeRow.id).desc())
        return [
            Notice(row.id, Message(**row.message), row.page, row.query, row.created_at, unread)
            for row, unread in session.exec(rows.limit(limit))
        ]


def mark_read(notice_id: int | None = None) -> None:
    """Mark one notice as read, or all of them."""
    with writing() as session:
        me = names.register(session, caller.current().name)
        ids = select(NoticeRow.id).where(_mine(me), _unread(me))
        take_turns(session, "notices", me)
        for found in session.exec(ids if notice_id is None else ids.where(NoticeRow.id == notice_id)).all():
            session.add(NoticeReadRow(notice_id=found, person=me))


def _mine(me: str) -> ColumnElement[bool]:
    """Match the person's notices, except those that lead to something that has been deleted."""
    mine: ColumnElement[bool] = col(NoticeRow.person).in_(["", me])
    for name, table in _LEADS_TO.items():
        target, live = col(NoticeRow.query)[name].as_integer(), select(table.id).where(col(table.deleted_at).is_(None))
        mine &= or_(target.is_(None), target.in_(live))
    return mine


def _unread(me: str) -> ColumnElement[bool]:
    # What was read before the browser had a name stays read.
    read = select(NoticeReadRow.notice_id).where(col(NoticeReadRow.person).in_(["", me]))
    return col(NoticeRow.id).not_in(read)
