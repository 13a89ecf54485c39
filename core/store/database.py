"""The connection to the database: SQLite under ASSAY_HOME, or PostgreSQL."""

import atexit
import errno
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlmodel import Session

from core.settings import settings
from core.store import free_space, postgresql, schema, tables
from core.store.columns import to_json

# A large import is one transaction, and SQLite has one writer at a time.
BUSY_SECONDS = 120
#: How long someone who waits for a job also waits for the database to come back.
OUTAGE_SECONDS = 300

T = TypeVar("T")

_opening = threading.Lock()


def url() -> URL:
    if configured := settings().database_url:
        return postgresql.url_of(configured.get_secret_value())
    return URL.create("sqlite", database=str(settings().home / "assay.db"))


def is_sqlite() -> bool:
    return settings().database_url is None


def engine() -> Engine:
    """Return the engine. On first use, open the database and bring its schema up to date."""
    with _opening:
        return _open()


@atexit.register
def close() -> None:
    """Close the connections. With the last, SQLite folds its log into the file, which then holds everything."""
    with _opening:
        if _open.cache_info().currsize:
            _open().dispose()
        _open.cache_clear()


@contextmanager
def reading() -> Iterator[Session]:
    """Open a session for reading, whose queries all see one snapshot."""
    snapshot = engine() if is_sqlite() else engine().execution_options(isolation_level="REPEATABLE READ")
    with Session(snapshot, expire_on_commit=False) as session:
        yield session


@contextmanager
def writing() -> Iterator[Session]:
    """Open a transaction for writing. Don't nest it: on SQLite the inner one would wait for the outer.

    On SQLite it excludes every other writer. On PostgreSQL, lock the row that guards the change (`with_for_update`).
    """
    with Session(engine().execution_options(writing=True), expire_on_commit=False) as session, session.begin():
        yield session


def shrink() -> None:
    """Give the room of what has been deleted back to the disk. PostgreSQL sees to that itself."""
    if is_sqlite():
        with closing(sqlite3.connect(str(url().database), timeout=BUSY_SECONDS, isolation_level=None)) as connection:
            free_space.give_back(connection)


def take_turns(session: Session, *subject: str) -> None:
    """Make writing transactions on one subject run one after another, where there is no row to lock yet."""
    if not is_sqlite() and session.connection().get_execution_options().get("writing"):
        session.execute(select(func.pg_advisory_xact_lock(zlib.crc32(ascii(subject).encode()))))


def is_full(error: BaseException) -> bool:
    cause = getattr(error, "orig", error)
    return (
        getattr(cause, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
        or getattr(cause, "sqlstate", None) == "53100"
        or getattr(cause, "errno", None) == errno.ENOSPC
    )


def is_away(error: BaseException) -> bool:
    """Return whether the error means an unreachable or busy database, so the same transaction may work later."""
    if not isinstance(error, DBAPIError):
        return isinstance(error, PoolTimeout)
    if is_sqlite():
        return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
    return postgresql.is_passing(error)


def patiently(transaction: Callable[[], T], give_up: threading.Event | None = None) -> T:
    """Run the transaction, again and again while the database is away or the disk is full.

    It gives up when the event is set or, with no event, after OUTAGE_SECONDS.
    """
    deadline = time.monotonic() + OUTAGE_SECONDS
    while True:
        try:
            return transaction()
        except (DBAPIError, PoolTimeout) as error:
            if not (is_away(error) or is_full(error)) or (give_up or threading.Event()).wait(1):
                raise
            if give_up is None and time.monotonic() > deadline:
                raise


@contextmanager
def as_found() -> Iterator[Engine]:
    """Open the database with whatever schema it has, without migrating it."""
    found = _connect()
    try:
        yield found
    finally:
        found.dispose()


@cache
def _open() -> Engine:
    tables.metadata()
    opened = _connect()
    try:
        schema.upgrade(opened)
    except BaseException:
        opened.dispose()
        raise
    return opened


def _connect() -> Engine:
    settings().home.mkdir(parents=True, exist_ok=True)
    # Parameters are hidden because errors reach the log, and rows hold case text.
    options: dict[str, Any] = {"json_serializer": to_json, "hide_parameters": True, "max_overflow": 40}
    if is_sqlite():
        opened = create_engine(url(), connect_args={"timeout": BUSY_SECONDS}, **options)
        event.listen(opened, "connect", _configure_sqlite)
        event.listen(opened, "begin", _begin_sqlite)
    else:
        opened = postgresql.new_engine(url(), **options)
        postgresql.check(opened)
    return opened


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    if not connection.execute("PRAGMA page_count").fetchone()[0]:
        connection.execute("PRAGMA auto_vacuum=INCREMENTAL")
    shrinks = f"journal_size_limit={free_space.LOG_BYTES}"
    for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON", shrinks):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads and then writes fails at once if another wrote in between; IMMEDIATE waits instead.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")
