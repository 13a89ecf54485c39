"""Gives the room of deleted rows back to the disk. SQLite would keep it, and as much again in its write-ahead log."""

import sqlite3
from contextlib import suppress

#: Less isn't worth moving pages for.
SPARE_BYTES = 4 * 2**20
#: What the log shrinks to after a large transaction. In everyday use it stays smaller.
LOG_BYTES = 16 * 2**20
#: Pages given back in one transaction, which keeps other writers waiting.
PAGES_AT_ONCE = 2_000
_INCREMENTAL = 2


def allow(connection: sqlite3.Connection) -> None:
    """Rewrite a file that can't shrink as one that can. With too little disk for that, it stays as it is."""
    if _pragma(connection, "auto_vacuum") != _INCREMENTAL:
        with suppress(sqlite3.OperationalError):
            connection.executescript("PRAGMA auto_vacuum=INCREMENTAL; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")


def give_back(connection: sqlite3.Connection) -> None:
    """Shrink the file and its log. What a reader or a full disk keeps from going is left for the next time."""
    free = _pragma(connection, "freelist_count")
    with suppress(sqlite3.OperationalError):
        if free * _pragma(connection, "page_size") > SPARE_BYTES:
            for _step in range(0, free, PAGES_AT_ONCE):
                connection.executescript(f"PRAGMA incremental_vacuum({PAGES_AT_ONCE})")
        # While this waits for readers, writers wait for it.
        connection.executescript("PRAGMA busy_timeout=200; PRAGMA wal_checkpoint(TRUNCATE)")


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])
