"""Which processes are alive. DBOS doesn't notice a dead one, so each keeps a heartbeat row and holds a lock file."""

import logging
import os
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout
from sqlmodel import col, delete, select

from core.jobs.process import Process
from core.jobs.process import WorkerKind as WorkerKind
from core.settings import RELEASE, settings
from core.store import postgresql
from core.store.columns import now
from core.store.database import BUSY_SECONDS, is_sqlite, reading, writing
from core.store.tables.jobs import JobRow, WorkerRow

log = logging.getLogger("assay.jobs")

BEAT_SECONDS = 2
SILENT_SECONDS = 15
#: A process that can't beat stops calling out this long before the others may take its jobs.
MARGIN_SECONDS = 4


@dataclass(frozen=True)
class Worker:
    id: str
    kind: str
    host: str
    pid: int
    release: str
    started_at: datetime
    seen_at: datetime
    jobs: int

    @property
    def silent(self) -> bool:
        """Return whether its heartbeat is late. That is by two machines' clocks, so only tell people: take no work."""
        return (now() - self.seen_at).total_seconds() > _patience() - MARGIN_SECONDS


def workers() -> list[Worker]:
    with reading() as session:
        busy = list(session.exec(select(JobRow.worker_id).where(col(JobRow.status).in_(("running", "stopping")))))
        rows = session.exec(select(WorkerRow).order_by(col(WorkerRow.started_at))).all()
    living = (row for row in rows if not _has_exited(row.id))
    return [Worker(r.id, r.kind, r.host, r.pid, r.release, r.started_at, r.seen_at, busy.count(r.id)) for r in living]


def alive() -> set[str]:
    """Return the ids of the processes that have not been struck off."""
    with reading() as session:
        return set(session.exec(select(WorkerRow.id)))


class Pulse:
    """This process's heartbeat, and its watch on the others'. It locks no task or job, so it never waits for one."""

    def __init__(self, me: Process, on_struck_off: Callable[[], None]) -> None:
        self._me, self._on_struck_off = me, on_struck_off
        self._lock = FileLock(_lock_file(me.id), thread_local=False)
        self._lock.acquire()
        self._beaten = self._watched = float("-inf")
        #: Each process's last heartbeat, and when we first saw it. Our clock decides, since machines' clocks differ.
        self._heard: dict[str, tuple[datetime, float]] = {}
        self.tick()

    def tick(self) -> None:
        if time.monotonic() - self._beaten >= BEAT_SECONDS or self._me.lease.lapsed():
            self._beat()
        self._watch()

    def stop(self) -> None:
        self._lock.release()
        _lock_file(self._me.id).unlink(missing_ok=True)
        with writing() as session:
            session.exec(delete(WorkerRow).where(col(WorkerRow.id) == self._me.id))

    def _beat(self) -> None:
        me, began = self._me, time.monotonic()
        with writing() as session:
            row = session.get(WorkerRow, me.id, with_for_update=True)
            if row is None:
                self._on_struck_off()
                row = WorkerRow(id=me.id, kind=me.kind, host=socket.gethostname(), pid=os.getpid(), release=RELEASE)
            row.seen_at, row.client = now(), postgresql.CLIENT
            session.add(row)
        self._beaten = began
        me.lease.extend(began + _patience() - MARGIN_SECONDS)

    def _watch(self) -> None:
        with reading() as session:
            others = session.exec(select(WorkerRow).where(WorkerRow.id != self._me.id)).all()
        moment = time.monotonic()
        # If we were frozen or the database was away, the others' silence says nothing about them.
        heard = self._heard if moment - self._watched < SILENT_SECONDS / 3 else {}
        self._watched = moment
        self._heard = {
            r.id: last if (last := heard.get(r.id)) and last[0] == r.seen_at else (r.seen_at, moment) for r in others
        }
        for row in others:
            if _has_exited(row.id) or moment - self._heard[row.id][1] > _patience():
                _strike_off(row)


def _patience() -> float:
    # On SQLite a heartbeat may be waiting behind a long import.
    return SILENT_SECONDS + (BUSY_SECONDS if is_sqlite() else 0)


def _lock_file(worker_id: str) -> Path:
    return settings().home / "workers" / f"{worker_id}.lock"


def _has_exited(worker_id: str) -> bool:
    """Tell by its lock if a process has exited. The system frees the lock, so on one machine there is no wait."""
    path = _lock_file(worker_id)
    if not path.exists():
        return is_sqlite()
    try:
        with FileLock(path, timeout=0):
            return True
    except Timeout:
        return False


def _strike_off(row: WorkerRow) -> None:
    with writing() as session:
        if row.client and not is_sqlite():
            # Frozen inside a transaction, it would hold up everyone who needs the same rows.
            postgresql.disconnect(session, row.client)
        unchanged = delete(WorkerRow).where(col(WorkerRow.id) == row.id, col(WorkerRow.seen_at) == row.seen_at)
        if session.exec(unchanged).rowcount:
            log.warning("worker lost", extra={"worker": row.id, "kind": row.kind})
    if _has_exited(row.id):
        _lock_file(row.id).unlink(missing_ok=True)
