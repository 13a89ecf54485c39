"""A read-only view of a job."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from core.errors import AssayError
from core.store.tables.jobs import JobRow
from core.translations import Message

#: A job ends as done, failed or cancelled. "stopping" is cancelled but still winding down.
ACTIVE = ("queued", "running", "stopping")


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    subject_id: int | None
    payload: dict[str, Any]
    status: str
    stage: Message | None
    done: int
    total: int
    result: dict[str, Any] | None
    error: AssayError | None
    created_by: str
    created_at: datetime

    @classmethod
    def of(cls, row: JobRow) -> "Job":
        stage = Message(**row.stage) if row.stage else None
        error = AssayError.from_json(row.error) if row.error else None
        return cls(
            row.id, row.kind, row.subject_id, row.payload, row.status, stage, row.done, row.total, row.result, error,
            row.created_by, row.created_at,
        )  # fmt: skip

    @property
    def active(self) -> bool:
        return self.status in ACTIVE

    @property
    def share_done(self) -> float:
        return min(1.0, self.done / self.total) if self.total else 0.0
