"""Restores a backup in one transaction: build its schema, fill that, and migrate to today's."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from sqlalchemy import (
    Boolean,
    Connection,
    DateTime,
    LargeBinary,
    MetaData,
    column,
    insert,
    inspect,
    select,
    table,
    text,
)
from sqlalchemy.exc import StatementError
from sqlalchemy.types import NullType, TypeEngine
from sqlmodel import Session

from core.errors import AssayError
from core.store import archive, database, ids, schema, secrets, tables
from core.store.archive import Manifest, TableEntry
from core.translations import msg

_TYPES: dict[archive.Kind, TypeEngine[Any]] = {
    "plain": NullType(),
    "boolean": Boolean(),
    "time": DateTime(timezone=True),
    "bytes": LargeBinary(),
}


def manifest_of(source: IO[bytes]) -> Manifest:
    with _intact(), ZipFile(source) as backup:
        found = json.loads(backup.read(archive.MANIFEST))
        if found["assay_backup"] > archive.FORMAT or not schema.is_known(found["schema_version"]):
            newer = msg("This backup was made by a newer release of Assay. Upgrade to restore it.")
            raise AssayError("newer_backup", newer)
        return Manifest.model_validate(found)


@contextmanager
def restored(source: IO[bytes], manifest: Manifest) -> Iterator[Session]:
    """Restore a backup and yield the session for last changes. Unless those succeed, the workspace stays empty."""
    database.engine()
    with database.as_found() as engine, schema.rebuilding(engine) as connection:
        _clear(connection)
        schema.migrate(connection, manifest.schema_version)
        with _intact(), ZipFile(source) as backup:
            for name in _in_order(connection, manifest):
                _fill(connection, backup, name, manifest.tables[name])
        # Before, for a migration that adds rows; after, for one that rebuilds a table.
        _carry_ids(connection, manifest)
        schema.migrate(connection)
        _carry_ids(connection, manifest)
        if engine.name != "sqlite":
            connection.execute(text("ANALYZE"))
        elif connection.execute(text("PRAGMA foreign_key_check")).first():
            raise _damaged()
        with Session(connection) as session:
            secrets.prove(session)
            yield session
            session.flush()
    database.close()


def _clear(connection: Connection) -> None:
    """Drop our tables, which must be empty. Whatever else shares the database is left alone."""
    ours = tables.metadata().sorted_tables
    if connection.engine.name != "sqlite":
        connection.execute(
            text(f"LOCK TABLE {', '.join(map(connection.dialect.identifier_preparer.format_table, ours))}")
        )
    if used := [
        each.name
        for each in ours
        if each.name not in archive.LEFT_OUT and connection.scalar(select(select(each).exists()))
    ]:
        in_use = msg(
            "This workspace is not empty: it has rows in {tables}. Restore into a new ASSAY_HOME or a new database.",
            tables=", ".join(used),
        )
        raise AssayError("workspace_not_empty", in_use)
    tables.metadata().drop_all(connection)
    if connection.engine.name == "sqlite":
        # It may still describe deleted cases, whose ids the backup's are about to take.
        connection.execute(text("DROP TABLE IF EXISTS case_index_terms"))
        connection.execute(text("DROP TABLE IF EXISTS case_index"))
    connection.execute(text("DELETE FROM alembic_version"))


def _reflected(connection: Connection, manifest: Manifest) -> MetaData:
    found = MetaData()
    found.reflect(connection, only=[name for name in inspect(connection).get_table_names() if name in manifest.tables])
    return found


def _in_order(connection: Connection, manifest: Manifest) -> list[str]:
    """List the backup's tables, parents before their children."""
    names = [each.name for each in _reflected(connection, manifest).sorted_tables]
    if set(names) != set(manifest.tables):
        raise _damaged()
    return names


def _fill(connection: Connection, backup: ZipFile, name: str, entry: TableEntry) -> None:
    statement = insert(table(name, *(column(each, _TYPES[kind]) for each, kind in entry.columns.items())))
    count = 0
    for rows in archive.read_rows(backup, name, entry):
        try:
            connection.execute(statement, [dict(zip(entry.columns, row, strict=True)) for row in rows])
        except StatementError as error:
            if database.is_away(error) or database.is_full(error):
                raise
            refused = msg(
                "The database refused a row of “{table}” ({reason}). Nothing was restored.",
                table=name,
                reason=type(error.orig).__name__,
            )
            raise AssayError("bad_backup", refused) from None
        count += len(rows)
    if count != entry.rows:
        raise _damaged()


def _carry_ids(connection: Connection, manifest: Manifest) -> None:
    for name, each in _reflected(connection, manifest).tables.items():
        if (entry := manifest.tables.get(name)) and (entry.last_id or entry.rows):
            ids.skip_to(connection, each, entry.last_id or 0)


@contextmanager
def _intact() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, NotImplementedError):
        raise _damaged() from None


def _damaged() -> AssayError:
    return AssayError("bad_backup", msg("This file is not an Assay backup, or it is damaged. Nothing was restored."))
