"""The tokens that a job's calls to a model used. They are added up in the job's row, so they outlast a restart."""

from dataclasses import asdict, dataclass

from sqlmodel import Session

from core.jobs.job import Job
from core.store.tables.jobs import JobRow
from core.translations import _


@dataclass(frozen=True)
class Tokens:
    #: None is unknown, which is not 0.
    total: int | None = None
    #: Calls whose reply didn't give its tokens, so that the total is a lower bound.
    unreported: int = 0

    @classmethod
    def of_call(cls, total: int | None) -> "Tokens":
        return cls(total, unreported=int(total is None))

    @classmethod
    def of_job(cls, job: Job | JobRow) -> "Tokens":
        return cls(**job.payload.get("tokens", {}))

    def __add__(self, other: "Tokens") -> "Tokens":
        total = other.total if self.total is None else self.total + (other.total or 0)
        return Tokens(total, self.unreported + other.unreported)

    def __str__(self) -> str:
        if self.total is None:
            return _("Tokens used: unknown.")
        return _("Tokens used: {tokens}.", tokens=f"{'≥ ' if self.unreported else ''}{self.total:,}")


def add_tokens(session: Session, job_id: int, used: Tokens) -> None:
    """Add to a job's count. Any attempt may, since its calls were paid for."""
    if used != Tokens() and (row := session.get(JobRow, job_id, with_for_update=True)):
        row.payload = row.payload | {"tokens": asdict(Tokens.of_job(row) + used)}
