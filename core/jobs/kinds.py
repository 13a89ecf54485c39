"""The kinds of job that this release can run, and the chores that servers and workers do between them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from sqlmodel import Session

from core.jobs.job import Job
from core.store.tables.jobs import JobRow

#: Runs have their own queue, so that a download never waits behind a shard.
Lane = Literal["runs", "work"]


Attempt = TypeVar("Attempt")


@dataclass(frozen=True)
class JobKind(Generic[Attempt]):
    name: str
    #: Takes the `Running` attempt, and gives the result or raises.
    run: Callable[[Attempt], dict[str, Any] | None]
    #: Joins the transaction that marks the job done, failed or cancelled.
    ended: Callable[[Session, Job], None] | None = None
    lane: Lane = "work"
    #: A job's row is deleted a month after it was queued. With this, the row of one that is done stays.
    keep: bool = False


KINDS: dict[str, JobKind[Any]] = {}
CHORES: list[Callable[[], None]] = []
SLOW_CHORES: list[Callable[[], None]] = []


def log_fields(row: JobRow) -> dict[str, object]:
    subject = "task" if row.kind in KINDS and KINDS[row.kind].lane == "runs" else "subject"
    return {"job": row.id, "kind": row.kind, subject: row.subject_id, "attempt": row.attempt}


def register(*kinds: JobKind[Any]) -> None:
    KINDS.update({kind.name: kind for kind in kinds})


def define(name: str, run: Callable[[Any], dict[str, Any] | None], **traits: Any) -> None:
    register(JobKind(name, run, **traits))


def chore(*works: Callable[[], None], slow: bool = False) -> None:
    """Register chores, each to be called about twice a second, in any number of processes.

    A slow one gets a thread of its own, so that no job waits for it.
    """
    (SLOW_CHORES if slow else CHORES).extend(works)
