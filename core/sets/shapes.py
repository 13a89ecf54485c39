"""The data types that this package's functions take and return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from core import attachments
from core.answers import Attachment
from core.evaluators import recorded
from core.note_headers import NOTE_HEADERS
from core.translations import Message

#: What every case has, beside its custom columns.
ROLES = ("session_id", "turn", "query", "reference")
RECORDED_OUTPUT = recorded.OUTPUT


class Column(BaseModel, frozen=True):
    id: str
    header: str
    description: str = ""

    @property
    def holds_attachments(self) -> bool:
        return self.id == attachments.COLUMN

    @property
    def generated(self) -> bool:
        """Return whether this holds the generator's own notes, which tasks ignore when they match columns."""
        return any(self.header.lower() in headers for headers in NOTE_HEADERS.values())


@dataclass(frozen=True, slots=True)
class NewCase:
    query: str
    reference: str | None = None
    session_id: str | None = None
    #: By default, the conversation's last turn plus one.
    turn: int | None = None
    #: By header.
    cells: Mapping[str, str | None] = field(default_factory=dict)
    #: Data URLs, links or a stored cell's lines, one a line.
    attachments: str | None = None


@dataclass(slots=True)
class Incoming:
    """A row that reads as a case."""

    row: int
    session_id: str | None
    turn: int | None
    query: str
    reference: str | None
    #: By header.
    cells: dict[str, str]
    exported_id: str | None
    valid: bool
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True, slots=True)
class SetCase:
    case_id: int
    position: float
    session_id: str | None
    turn: int | None
    query: str
    reference: str | None
    #: By column id. A blank cell is left out.
    cells: dict[str, str]

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return attachments.in_cells(self.cells)

    def text(self, field: str) -> str | None:
        """Return the text of a field, which is a role or a column's id."""
        value = getattr(self, field) if field in ROLES else self.cells.get(field)
        return None if value is None else str(value)


@dataclass(frozen=True)
class CasePage:
    cases: list[SetCase]
    #: How many cases match, on all pages.
    total: int
    #: Counting stopped at the total.
    more: bool = False


@dataclass(frozen=True)
class Status:
    state: Literal["ready", "importing", "generating", "paused", "failed"] = "ready"
    #: The stage of work in progress, or the reason for a pause or failure.
    detail: Message | None = None
    #: From 0 to 1.
    progress: float = 0

    @property
    def busy(self) -> bool:
        return self.state in ("importing", "generating")


@dataclass(frozen=True)
class SetSummary:
    """A set, as its draft stands."""

    id: int
    name: str
    description: str
    sources: tuple[str, ...]
    columns: tuple[Column, ...]
    cases: int
    #: 0 until the first commit.
    latest_version: int
    #: The draft differs from the latest version.
    pending: bool
    status: Status
    updated_at: datetime
    created_by: str
    #: Rises with every change to the draft.
    revision: int
    #: Its cases came as scenarios: under such a header, or from the generator.
    scenarios: bool = False


@dataclass(frozen=True)
class SetVersion:
    id: int
    set_id: int
    set_name: str
    description: str
    number: int
    note: str
    columns: tuple[Column, ...]
    cases: int
    created_by: str
    created_at: datetime
    scenarios: bool = False
