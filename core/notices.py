"""What the bell shows: news of long work that has ended."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, func, select

from core import caller
from core.store import names
from core.store.database import reading, take_turns, writing
from core.store.tables.jobs import NoticeReadRow, NoticeRow
from core.translations import Message


@dataclass(frozen=True)
class Notice:
    id: int
    message: Message
    #: Where it leads: a page's name, and the query of its URL.
    page: str
    query: dict[str, str | int]
    created_at: datetime
    unread: bool


def post(session: Session, message: Message, page: str, *, person: str = "", **query: str | int) -> None:
    """With a person, only their bell rings."""
    person = names.register(session, person)
    session.add(NoticeRow(message=message.model_dump(), page=page, query=query, person=person))


def unread_count() -> int:
    with reading() as session:
        me = names.mine(session)
        return session.exec(select(func.count()).select_from(NoticeRow).where(_mine(me), _unread(me))).one()


def recent(limit: int = 20) -> list[Notice]:
    """The unread first, then the newest."""
    with reading() as session:
        me = names.mine(session)
        rows = select(NoticeRow, _unread(me)).where(_mine(me)).order_by(_unread(me).desc(), col(NoticeRow.id).desc())
        return [
            Notice(row.id, Message(**row.message), row.page, row.query, row.created_at, unread)
            for row, unread in session.exec(rows.limit(limit))
        ]


def mark_read(notice_id: int | None = None) -> None:
    """One notice, or all of them."""
    with writing() as session:
        me = names.register(session, caller.current().name)
        ids = select(NoticeRow.id).where(_mine(me), _unread(me))
        take_turns(session, "notices", me)
        for found in session.exec(ids if notice_id is None else ids.where(NoticeRow.id == notice_id)).all():
            session.add(NoticeReadRow(notice_id=found, person=me))


def _mine(me: str) -> ColumnElement[bool]:
    return col(NoticeRow.person).in_(["", me])


def _unread(me: str) -> ColumnElement[bool]:
    # What was read before the browser had a name stays read.
    read = select(NoticeReadRow.notice_id).where(col(NoticeReadRow.person).in_(["", me]))
    return col(NoticeRow.id).not_in(read)
