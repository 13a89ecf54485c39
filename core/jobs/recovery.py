"""Finding jobs that nobody is going to finish, and forgetting those that ended long ago."""

import time
from datetime import timedelta

from sqlmodel import and_, col, delete, or_, select

from core.jobs import process, records, workers
from core.jobs.job import ACTIVE
from core.jobs.kinds import KINDS
from core.store.columns import now
from core.store.database import reading, shrink, writing
from core.store.tables.jobs import JobRow

#: How long a shard waits for a process that has no other shard of its task.
SPREAD_SECONDS = 3
KEPT = timedelta(days=30)


class Recovery:
    def __init__(self) -> None:
        #: When we first saw each attempt waiting on the queue.
        self._waiting: dict[tuple[int, int], float] = {}

    def look(self) -> None:
        from core.jobs import queue

        taken = or_(col(JobRow.worker_id).is_not(None), JobRow.dispatched == JobRow.attempt)
        with reading() as session:
            rows = session.exec(select(JobRow).where(col(JobRow.status).in_(ACTIVE), taken)).all()
        # After the jobs, so that a process which has only just begun one is among them.
        alive = workers.alive() if rows else set()
        waiting = {}
        for row in rows:
            if row.worker_id not in alive if row.worker_id else queue.is_lost(row, alive):
                take_over(row)
            elif row.worker_id is None:
                since = waiting[row.id, row.attempt] = self._waiting.get((row.id, row.attempt), time.monotonic())
                if time.monotonic() - since > SPREAD_SECONDS:
                    queue.offer_to_all(row)
        self._waiting = waiting


def take_over(seen: JobRow, to: str | None = None) -> None:
    """Queue the job afresh, unless it has moved on since it was seen. `to` is a command that asked for it."""
    with writing() as session:
        # A row that is locked can wait for the next look, and the others must not wait with it.
        row = session.get(JobRow, seen.id, with_for_update={"skip_locked": True})
        if not row or row.status not in ACTIVE or (row.attempt, row.worker_id) != (seen.attempt, seen.worker_id):
            return
        records.after_crash(session, row, to)
    process.wake.set()


def tidy(older_than: timedelta = KEPT) -> None:
    """Forget old jobs and the queue's records of attempts that are over, and give back the disk that is free."""
    from core.jobs import queue

    lasting = and_(col(JobRow.kind).in_([name for name, kind in KINDS.items() if kind.keep]), JobRow.status == "done")
    old = col(JobRow.created_at) < now() - older_than
    with writing() as session:
        session.exec(delete(JobRow).where(old, col(JobRow.status).not_in(ACTIVE), ~lasting))
    queue.tidy(workers.alive)
    shrink()
