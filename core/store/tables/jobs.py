"""Background jobs, the processes that run them, the files that they read and write, and notices of their end."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Index
from sqlmodel import Field, SQLModel

from core.store.columns import json_field, now, text_field
from core.store.tables.base import Authored, owner, table_args


class JobRow(Authored, table=True):
    __tablename__ = "jobs"
    __table_args__ = table_args(Index(None, "kind", "subject_id"))

    kind: str = text_field()
    #: The task or set that it works on.
    subject_id: int | None = None
    payload: dict[str, Any] = json_field(default_factory=dict)
    language: str = text_field()
    #: Its owner's, when it was queued. The default is an editor's, which serves every job that release 0.1.0 left.
    role: int = Field(default=3, sa_column_kwargs={"server_default": "3"})
    status: str = text_field(default="queued", index=True)
    #: Only the current attempt may write.
    attempt: int = 1
    #: The attempt that was last handed to the queue.
    dispatched: int = 0
    #: How many attempts in a row have ended with the death of their process.
    crashes: int = Field(default=0, sa_column_kwargs={"server_default": "0"})
    #: The process that runs it, or the command that has reserved it.
    worker_id: str | None = text_field(default=None)
    stage: dict[str, Any] | None = json_field(default=None)
    done: int = 0
    total: int = 0
    result: dict[str, Any] | None = json_field(default=None)
    error: dict[str, Any] | None = json_field(default=None)


class WorkerRow(SQLModel, table=True):
    __tablename__ = "workers"

    id: str = text_field(primary_key=True)
    #: server, worker or command.
    kind: str = text_field()
    host: str = text_field()
    pid: int
    release: str = text_field()
    #: PostgreSQL's name for its connections.
    client: str | None = text_field(default=None)
    started_at: datetime = Field(default_factory=now)
    seen_at: datetime = Field(default_factory=now)


class FactRow(SQLModel, table=True):
    """One fact that the workspace records about itself: see core.store.facts."""

    __tablename__ = "facts"

    name: str = text_field(primary_key=True)
    value: str = text_field()


class FileRow(Authored, table=True):
    __tablename__ = "files"
    __table_args__ = table_args()

    name: str = text_field()
    size: int = Field(default=0, sa_type=BigInteger)


class FileChunkRow(SQLModel, table=True):
    __tablename__ = "file_chunks"

    file_id: int = owner("files", primary_key=True)
    number: int = Field(primary_key=True)
    data: bytes


class NoticeRow(Authored, table=True):
    __tablename__ = "notices"
    __table_args__ = table_args()

    #: Whose bell rings. Blank rings everyone's.
    person: str = text_field(default="")
    #: The name of its class in `core.events`. A notice from release 0.1.0 has none.
    event: str | None = text_field(default=None)
    message: dict[str, Any] = json_field()
    #: Where it leads: a page's name and the query of its URL.
    page: str = text_field()
    query: dict[str, Any] = json_field(default_factory=dict)


class NoticeReadRow(SQLModel, table=True):
    __tablename__ = "notice_reads"

    notice_id: int = owner("notices", primary_key=True)
    person: str = text_field(primary_key=True)
