"""Keeps one name for each person, whatever its letter case, character width and the spaces around its words.

The workspace keeps the first spelling that it met, and stores that one wherever a row belongs to a person.
"""

import unicodedata

from sqlmodel import Session

from core import caller
from core.store.columns import clean
from core.store.database import reading, take_turns
from core.store.tables.people import NameRow


def tidy(name: str) -> str:
    return " ".join(clean(name).split())


def name_key(name: str) -> str:
    """Return a key that is the same for every spelling of a name."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold()


def spelling(session: Session, name: str) -> str:
    """Return the workspace's spelling of the name, or this one if the name is new."""
    row = session.get(NameRow, name_key(name)) if name else None
    return row.name if row else tidy(name)


def mine(session: Session) -> str:
    return spelling(session, caller.current().name)


def known_as(name: str) -> str:
    """Return the workspace's spelling of the name, as `spelling` does, outside a transaction."""
    with reading() as session:
        return spelling(session, name)


def is_registered(name: str) -> bool:
    with reading() as session:
        return session.get(NameRow, name_key(name)) is not None


def register(session: Session, name: str) -> str:
    """Record the name if it is new, and return the workspace's spelling. Call it before storing a name."""
    if (key := name_key(name)) and session.get(NameRow, key) is None:
        take_turns(session, "names")
        if session.get(NameRow, key) is None:
            session.add(NameRow(key=key, name=tidy(name)))
            session.flush()
    return spelling(session, name)
