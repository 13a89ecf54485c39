"""One attempt at a job, as the code that does the work sees it."""

import logging
import threading
import time
from contextlib import AbstractContextManager, suppress
from typing import Any

from sqlmodel import Session, col, select

from core import caller
from core.errors import AssayError
from core.jobs import process, records
from core.jobs.job import ACTIVE
from core.jobs.kinds import KINDS, log_fields
from core.jobs.process import Lease, Process
from core.store import database, reserve
from core.store.database import reading, writing
from core.store.tables.jobs import JobRow
from core.translations import Message, msg

log = logging.getLogger("assay.jobs")

PROGRESS_SECONDS = 0.3

_CRASHED = AssayError("internal_error", msg("Something went wrong inside Assay. The log has the details."))

_here: set["Running"] = set()
_taken: dict[tuple[int, int], object] = {}


class Interrupted(Exception):
    """The job was cancelled or handed to another process, or this one is shutting down. Let it pass."""


class Died(Interrupted):
    """The child process that was doing the work has ended."""


Outcome = dict[str, Any] | AssayError | Interrupted | None


class Running:
    def __init__(self, row: JobRow, lease: Lease) -> None:
        self.id, self.attempt, self.subject_id, self.payload = row.id, row.attempt, row.subject_id, row.payload
        #: Set when the work should wind down.
        self.stop = threading.Event()
        #: Set when it can't wait even for calls in flight.
        self.abandon = threading.Event()
        self.lease = lease
        self._reported: tuple[Message | None, float] = (None, 0.0)

    def check(self) -> None:
        """Raise `Interrupted` if the job should stop. It costs nothing, so call it often."""
        if self.stop.is_set():
            raise Interrupted

    def must_stop(self) -> bool:
        """Return whether told to stop, or frozen or cut off for so long that the job may be another process's."""
        # The lease first: a process that was struck off stops its jobs before it extends that.
        return self.lease.lapsed() or self.stop.is_set()

    def progress(self, stage: Message, done: int = 0, total: int = 0) -> None:
        """Report progress and `check`. It writes a few times a second at most, so never call it in a transaction."""
        self.check()
        if stage != self._reported[0] or time.monotonic() - self._reported[1] > PROGRESS_SECONDS:
            self._reported = (stage, time.monotonic())
            with writing() as session:
                row = self.hold(session)
                row.stage, row.done, row.total = stage.model_dump(), done, total

    def hold(self, session: Session) -> JobRow:
        """Lock the job's row. A transaction begun with this commits only while this attempt is the current one."""
        row = session.get(JobRow, self.id, with_for_update=True, populate_existing=True)
        if row is None or row.attempt != self.attempt or row.status not in ("running", "stopping"):
            self.stop.set()
            raise Interrupted
        return row

    def finish(self, session: Session, result: dict[str, Any] | None = None) -> None:
        """Mark the job done in the transaction that does its work, so that a crash can't have it done twice."""
        row = self.hold(session)
        if row.status == "stopping":
            raise Interrupted
        records.end(session, row, "done", result)


def run(job_id: int, attempt: int, me: Process) -> None:
    # An attempt can be on two queues, and both may give it to this process.
    token = object()
    if _taken.setdefault((job_id, attempt), token) is not token:
        return
    try:
        if row := database.patiently(lambda: _claim(job_id, attempt, me), me.leaving):
            _see_through(row, me)
    finally:
        del _taken[job_id, attempt]


def _see_through(row: JobRow, me: Process) -> None:
    job = Running(row, me.lease)
    _here.add(job)
    if me.leaving.is_set():
        job.stop.set()
    try:
        with acting_for(row):
            apart = me.run_apart if row.kind in KINDS and KINDS[row.kind].lane == "runs" else None
            outcome = (apart or attempt_here)(row, job)
            database.patiently(lambda: _record(job, outcome, me), me.leaving)
    except Exception as error:
        # Otherwise it would be running for as long as this process lives.
        if not me.leaving.is_set():
            log.error("job could not be ended", exc_info=error, extra=log_fields(row))
            database.patiently(lambda: _give_up(job), me.leaving)
    finally:
        _here.discard(job)
        process.wake.set()


def acting_for(row: JobRow) -> AbstractContextManager[object]:
    return caller.acting_as(
        caller.Caller(row.created_by, caller.Role(row.role), "zh" if row.language == "zh" else "en")
    )


def here() -> list[Running]:
    return list(_here)


def pass_on_stops() -> None:
    """Tell the jobs in this process that have been cancelled or handed on."""
    if jobs := here():
        with reading() as session:
            current = select(JobRow.id, JobRow.attempt).where(
                col(JobRow.id).in_([job.id for job in jobs]), JobRow.status == "running"
            )
            wanted = {tuple(row) for row in session.exec(current)}
        for job in jobs:
            if (job.id, job.attempt) not in wanted:
                job.stop.set()


def _claim(job_id: int, attempt: int, me: Process) -> JobRow | None:
    with writing() as session:
        row = session.get(JobRow, job_id, with_for_update=True)
        if row is None or row.attempt != attempt or row.status not in ACTIVE:
            return None
        if row.status != "queued":
            # If it is ours, the last try committed after all, and only the word of it was lost.
            return row if row.worker_id == me.id else None
        row.status, row.worker_id, row.done = "running", me.id, 0
        return row


def attempt_here(row: JobRow, job: Running) -> Outcome:
    log.info("job started", extra=log_fields(row))
    try:
        return KINDS[row.kind].run(job)
    except (Interrupted, AssayError) as error:
        return error
    except Exception as error:
        if database.is_full(error):
            reserve.release()
            return reserve.disk_full()
        if database.is_away(error):
            return Interrupted()
        log.exception("job crashed", extra=log_fields(row))
        return _CRASHED


def _record(job: Running, outcome: Outcome, me: Process) -> None:
    with writing() as session:
        try:
            row = job.hold(session)
        except Interrupted:
            return
        if isinstance(outcome, Died):
            records.after_crash(session, row)
        elif isinstance(outcome, Interrupted):
            records.hand_on(session, row, to=me.id if me.kind == "command" else None)
        elif isinstance(outcome, AssayError):
            records.end(session, row, "failed", error=outcome)
        else:
            records.end(session, row, "done", outcome)


def _give_up(job: Running) -> None:
    with suppress(Interrupted), writing() as session:
        row = job.hold(session)
        row.status, row.error = "failed", _CRASHED.to_json()
