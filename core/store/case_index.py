"""On SQLite, an index of every three characters in the cases, so that a search needn't read a whole set.

It only narrows a search, and it is derived: rows that it hasn't seen count as candidates, and it is built when needed.
That is safe because a case row's text never changes and its id is never reused.
"""

import re
import sqlite3

from sqlalchemy import Connection

#: With more, matches lie so thick that reading the set in order soon fills a page.
MOST_CANDIDATES = 2000
MOST_TERMS = 12
# Cells are indexed as JSON, which writes these differently.
_ESCAPED = re.compile(r'["\\\x00-\x1f]')


def catch_up(connection: Connection) -> None:
    """Index the rows added since the last time. Start afresh once most entries are of deleted rows."""
    if not _available(connection):
        return
    run = connection.exec_driver_sql
    run("CREATE VIRTUAL TABLE IF NOT EXISTS case_index USING fts5(text, content='', tokenize='trigram', detail=none)")
    run("CREATE VIRTUAL TABLE IF NOT EXISTS case_index_terms USING fts5vocab(case_index, instance)")
    seen = _last_indexed(connection)
    # Counting is left to large additions, so that one edit stays quick.
    if (run("SELECT max(id) FROM cases").scalar_one() or 0) > seen + MOST_CANDIDATES:
        stale = run("SELECT (SELECT count(*) FROM case_index_docsize) > 2 * (SELECT count(*) FROM cases)").scalar_one()
        if stale:
            run("INSERT INTO case_index(case_index) VALUES ('delete-all')")
            seen = 0
    run(
        "INSERT INTO case_index(rowid, text) SELECT id, "
        "query || ' ' || coalesce(reference, '') || ' ' || coalesce(session_id, '') || ' ' || cells || '  ' "
        "FROM cases WHERE id > ? ORDER BY id",
        (seen,),
    )


def candidates(connection: Connection, words: str) -> list[int] | None:
    """Return the ids of all rows that may hold the words, or None if the index can't narrow them to a few."""
    exists = "SELECT 1 FROM sqlite_master WHERE name = 'case_index'"
    if not _available(connection) or not connection.exec_driver_sql(exists).first():
        return None
    longest = max(_ESCAPED.split(words), key=len)
    if len(longest) >= 3:
        starts = range(0, len(longest) - 2, max(1, len(longest) // MOST_TERMS))
        terms = " ".join(f'"{longest[start : start + 3]}"' for start in starts)
        found, given = "SELECT rowid FROM case_index WHERE case_index MATCH ?", [terms]
    elif longest and all(letter.isascii() or letter.lower() == letter.upper() for letter in longest):
        found = "SELECT doc FROM case_index_terms WHERE term >= ? AND term < ?"
        given = [longest.lower(), longest.lower() + "\U0010ffff" * 2]
    else:
        return None
    query = f"{found} UNION ALL SELECT id FROM cases WHERE id > ? LIMIT {MOST_CANDIDATES}"
    ids = list(connection.exec_driver_sql(query, (*given, _last_indexed(connection))).scalars())
    return ids if len(ids) < MOST_CANDIDATES else None


def _available(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite" and sqlite3.sqlite_version_info >= (3, 34)


def _last_indexed(connection: Connection) -> int:
    return connection.exec_driver_sql("SELECT max(id) FROM case_index_docsize").scalar_one() or 0
