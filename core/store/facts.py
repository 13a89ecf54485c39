"""What a workspace records about itself, so that every process on it can check that it belongs."""

from typing import Literal

from sqlalchemy import inspect
from sqlmodel import Session

from core.store import database
from core.store.tables.jobs import FactRow

#: The release of the server that last started, and a value sealed with the workspace's encryption key.
Name = Literal["release", "key_proof"]


def get(session: Session, name: Name) -> str | None:
    row = session.get(FactRow, name)
    return row.value if row else None


def put(session: Session, name: Name, value: str) -> None:
    session.merge(FactRow(name=name, value=value))


def peek(name: Name) -> str | None:
    """Read a fact without migrating the database, which a process of the wrong release must not do."""
    with database.as_found() as engine, Session(engine) as session:
        return get(session, name) if inspect(session.connection()).has_table(str(FactRow.__tablename__)) else None
