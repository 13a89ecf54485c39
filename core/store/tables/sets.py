"""Sets, their versions and their cases."""

from datetime import datetime
from secrets import token_hex
from typing import Any

from sqlalchemy import Index, UniqueConstraint
from sqlmodel import SQLModel

from core.store.columns import json_field, text_field
from core.store.tables.base import Named, Row, Version, owner, table_args, unique_name


class SetRow(Named, table=True):
    __tablename__ = "sets"
    __table_args__ = table_args(unique_name("sets"))

    #: The draft's custom columns, in order: {"id": "c1", "header": ..., "description": ...}.
    columns: list[dict[str, Any]] = json_field(default_factory=list)
    latest_version: int = 0
    #: The names of the files that the draft was imported from.
    sources: list[str] = json_field(default_factory=list)
    #: How many cases the draft has, and whether it differs from the latest version.
    cases: int = 0
    pending: bool = False
    #: Raised by every change, so that work prepared outside a transaction can tell that it is out of date.
    revision: int = 0
    #: The highest ids given out so far. None is given twice.
    last_case_id: int = 0
    last_column_id: int = 0
    #: Stands before the number in an exported case id, so that another set's ids are not taken for this one's.
    id_prefix: str = text_field(default_factory=lambda: token_hex(4))
    #: What a task file's set last held, and the version that it became.
    file_digest: str | None = text_field(default=None)
    file_version: int | None = None
    #: The failure of this job, or of an earlier one, has been seen.
    dismissed_job: int = 0


class SetVersionRow(Version, table=True):
    __tablename__ = "set_versions"
    __table_args__ = table_args(UniqueConstraint("set_id", "number"))

    set_id: int = owner("sets")
    columns: list[dict[str, Any]] = json_field(default_factory=list)
    cases: int = 0


class CaseRow(Row, table=True):
    """One state of a case, which holds for the versions `since <= number < until`.

    The draft is the rows with no `until`. A row that a version holds never changes, so tasks point at rows.
    """

    __tablename__ = "cases"
    __table_args__ = table_args(
        Index(None, "set_id", "until", "position"),
        Index(None, "set_id", "case_id", "until"),
        Index(None, "set_id", "session_id", "until"),
        Index(None, "set_id", "since"),
    )

    set_id: int = owner("sets")
    #: Lasts across versions, and is unique within the set.
    case_id: int
    since: int
    until: int | None = None
    position: float
    session_id: str | None = text_field(default=None)
    turn: int | None = None
    query: str = text_field()
    reference: str | None = text_field(default=None)
    #: By column id. A blank cell is left out. A removed column's cells stay, so read by the version's columns.
    cells: dict[str, str] = json_field(default_factory=dict)


class AttachmentRow(SQLModel, table=True):
    """The content of an attachment, stored once however many cases name it."""

    __tablename__ = "attachments"

    sha256: str = text_field(primary_key=True)
    media_type: str = text_field()
    file_id: int = owner("files", index=True)
    #: An upload that no case has yet is kept until then.
    held_until: datetime | None = None
    #: Of an image, as JPEG.
    thumbnail: bytes | None = None


class AttachmentUseRow(SQLModel, table=True):
    """A case row names this attachment. One that has no use left is removed."""

    __tablename__ = "attachment_uses"

    case_row_id: int = owner("cases", primary_key=True)
    sha256: str = text_field(primary_key=True, foreign_key="attachments.sha256", index=True)
