"""Uploads, downloads and attachments, kept in the database in pieces: workers need no shared disk and little memory."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from sqlmodel import Session, col, delete, insert, select

from core.errors import NotFound
from core.store.database import reading
from core.store.tables.jobs import FileChunkRow, FileRow
from core.translations import msg

CHUNK_BYTES = 4 * 2**20


def put(session: Session, name: str, content: IO[bytes]) -> int:
    file = FileRow(name=name)
    session.add(file)
    session.flush()
    for number, data in enumerate(iter(lambda: content.read(CHUNK_BYTES), b"")):
        session.exec(insert(FileChunkRow).values(file_id=file.id, number=number, data=data))
        file.size += len(data)
    return file.id


@contextmanager
def opened(file_id: int) -> Iterator[tuple[str, IO[bytes]]]:
    """Open a stored file, yielding its name and its content in a temporary file."""
    with tempfile.TemporaryFile() as content:
        with reading() as session:
            file = session.get(FileRow, file_id)
            if file is None:
                raise NotFound("file_not_found", msg("This file is no longer stored."))
            content.writelines(chunks(session, file_id))
        content.seek(0)
        yield file.name, content


def chunks(session: Session, file_id: int) -> Iterable[bytes]:
    found = select(FileChunkRow.data).where(FileChunkRow.file_id == file_id).order_by(col(FileChunkRow.number))
    return session.exec(found.execution_options(yield_per=1))


def remove(session: Session, file_id: int) -> None:
    session.exec(delete(FileRow).where(col(FileRow.id) == file_id))
