"""Job rows: queueing, reading, cancelling and ending them. None of this needs the engine."""

import logging
import time
from collections.abc import Callable
from typing import Any

from sqlalchemy import event
from sqlmodel import Session, col, select

from core import caller
from core.errors import AssayError, NotFound
from core.jobs import process
from core.jobs.job import ACTIVE, Job
from core.jobs.kinds import KINDS, log_fields
from core.store.database import patiently, reading
from core.store.tables.jobs import JobRow
from core.translations import msg

log = logging.getLogger("assay.jobs")

#: A job fails when its process dies this many times in a row. A shard that stored something starts the count again,
#: so its attempts are bounded too.
MOST_CRASHES, MOST_ATTEMPTS = 5, 200


def submit(session: Session, kind: str, subject_id: int | None = None, payload: dict[str, Any] | None = None) -> int:
    """Queue a job, if and when the transaction commits. It acts with the caller's name, role and language."""
    owner = caller.current()
    row = JobRow(
        kind=kind, subject_id=subject_id, payload=payload or {}, language=owner.language, role=owner.role.value
    )
    if (me := process.current()) and me.kind == "command":
        row.worker_id = me.id
    session.add(row)
    session.flush()
    event.listen(session, "after_commit", lambda _session: process.wake.set(), once=True)
    return row.id


def get(job_id: int) -> Job:
    with reading() as session:
        if row := session.get(JobRow, job_id):
            return Job.of(row)
    raise NotFound("job_not_found", msg("This job doesn't exist."))


def latest(session: Session, kinds: tuple[str, ...], subject_id: int) -> Job | None:
    rows = select(JobRow).where(col(JobRow.kind).in_(kinds), JobRow.subject_id == subject_id)
    row = session.exec(rows.order_by(col(JobRow.id).desc()).limit(1)).first()
    return Job.of(row) if row else None


def active(session: Session, kinds: tuple[str, ...], subject_id: int | None = None) -> list[Job]:
    rows = select(JobRow).where(col(JobRow.kind).in_(kinds), col(JobRow.status).in_(ACTIVE))
    if subject_id is not None:
        rows = rows.where(JobRow.subject_id == subject_id)
    return [Job.of(row) for row in session.exec(rows.order_by(col(JobRow.id)))]


def cancel(session: Session, job_id: int) -> None:
    """Cancel a job. A queued one ends now. A running one is told to stop, and ends when it has."""
    row = session.get(JobRow, job_id, with_for_update=True, populate_existing=True)
    if row and row.status == "queued":
        end(session, row, "cancelled")
    elif row and row.status == "running":
        row.status = "stopping"


def wait(job_id: int, on_progress: Callable[[Job], object] = lambda job: None) -> Job:
    while (job := patiently(lambda: get(job_id))).active:
        on_progress(job)
        time.sleep(0.1)
    return job


def end(
    session: Session, row: JobRow, status: str, result: dict[str, Any] | None = None, error: AssayError | None = None
) -> None:
    row.status, row.result, row.error = status, result, error.to_json() if error else None
    session.flush()
    fields = log_fields(row) | {"status": status, "code": error.code if error else None}
    log.log(logging.WARNING if error else logging.INFO, "job ended", extra=fields)
    if (kind := KINDS.get(row.kind)) and kind.ended:
        kind.ended(session, Job.of(row))


def hand_on(session: Session, row: JobRow, to: str | None = None) -> None:
    """Take the job from the process that held it, which may then write no more."""
    if row.status == "stopping":
        end(session, row, "cancelled")
    else:
        row.status, row.attempt, row.worker_id = "queued", row.attempt + 1, to


def after_crash(session: Session, row: JobRow, to: str | None = None) -> None:
    """Queue a job whose process has died, unless that keeps happening. `to` is a command that asked for it."""
    crashed = row.status == "running" and to is None
    if crashed:
        row.crashes = 1 if KINDS[row.kind].lane == "runs" and row.done else row.crashes + 1
    if crashed and (row.crashes >= MOST_CRASHES or row.attempt >= MOST_ATTEMPTS):
        deadly = msg("The process that ran this died again and again, perhaps for lack of memory.")
        end(session, row, "failed", error=AssayError("process_keeps_dying", deadly))
    else:
        log.warning("job recovered", extra=log_fields(row) | {"worker": row.worker_id})
        hand_on(session, row, to)
