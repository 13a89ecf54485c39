"""The backup file: a zip of `manifest.json` and, for each table, `tables/NAME.jsonl` with one array a row.

It names its own schema and columns, so a later release can read it without knowing today's tables.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import IO, Any, Literal
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic import BaseModel
from sqlalchemy import JSON, Boolean, Column, Connection, DateTime, LargeBinary, Table, Text, cast, select

from core.settings import RELEASE
from core.store import ids, schema, tables
from core.store.columns import now
from core.store.database import reading

FORMAT = 1
MANIFEST = "manifest.json"
#: These describe running processes and open forms, and not what people saved.
LEFT_OUT = ("workers", "facts", "form_drafts")

#: A time is in ISO 8601 and bytes are in Base64. A JSON column is "plain": it holds the stored text.
Kind = Literal["plain", "boolean", "time", "bytes"]
_ENCODERS: dict[Kind, Callable[[Any], Any]] = {"time": datetime.isoformat, "bytes": lambda b: b64encode(b).decode()}
_DECODERS: dict[Kind, Callable[[Any], Any]] = {"time": datetime.fromisoformat, "bytes": b64decode}


class TableEntry(BaseModel):
    columns: dict[str, Kind]
    rows: int
    #: The highest id ever given out, which may be a deleted row's.
    last_id: int | None


class Manifest(BaseModel):
    assay_backup: int
    release: str
    schema_version: str
    created_at: datetime
    tables: dict[str, TableEntry]

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables.values())


def write(target: IO[bytes]) -> Manifest:
    """Write a backup from one snapshot, which holds up no writer."""
    created_at = now()
    with reading() as session, ZipFile(target, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        connection = session.connection()
        version = str(schema.version_of(connection))
        kept = [table for table in tables.metadata().sorted_tables if table.name not in LEFT_OUT]
        entries = {table.name: _write_table(archive, connection, table) for table in kept}
        manifest = Manifest(
            assay_backup=FORMAT, release=RELEASE, schema_version=version, created_at=created_at, tables=entries
        )
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def read_rows(archive: ZipFile, name: str, entry: TableEntry, batch_bytes: int = 2**21) -> Iterator[list[list[Any]]]:
    decode = _converter(entry.columns, _DECODERS)
    with archive.open(f"tables/{name}.jsonl") as lines:
        while batch := lines.readlines(batch_bytes):
            yield [decode(json.loads(line)) for line in batch]


def _write_table(archive: ZipFile, connection: Connection, table: Table) -> TableEntry:
    kinds = {column.name: _kind(column) for column in table.columns}
    encode, count = _converter(kinds, _ENCODERS), 0
    values = (cast(column, Text) if isinstance(column.type, JSON) else column for column in table.columns)
    # A piece of a stored file is megabytes long.
    rows = (
        select(*values)
        .order_by(*table.primary_key)
        .execution_options(yield_per=8 if "bytes" in kinds.values() else 500)
    )
    with archive.open(f"tables/{table.name}.jsonl", "w", force_zip64=True) as lines:
        for batch in connection.execute(rows).partitions():
            lines.write("".join(json.dumps(encode(list(row)), ensure_ascii=False) + "\n" for row in batch).encode())
            count += len(batch)
    return TableEntry(columns=kinds, rows=count, last_id=ids.last(connection, table))


def _kind(column: Column[Any]) -> Kind:
    stored = getattr(column.type, "impl_instance", column.type)
    kinds: dict[type, Kind] = {Boolean: "boolean", DateTime: "time", LargeBinary: "bytes"}
    return next((kind for type_, kind in kinds.items() if isinstance(stored, type_)), "plain")


def _converter(columns: dict[str, Kind], ways: dict[Kind, Callable[[Any], Any]]) -> Callable[[list[Any]], list[Any]]:
    special = [(place, ways[kind]) for place, kind in enumerate(columns.values()) if kind in ways]

    def convert(row: list[Any]) -> list[Any]:
        for place, way in special:
            row[place] = None if row[place] is None else way(row[place])
        return row

    return convert
