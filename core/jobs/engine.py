"""Starts and stops the engine, whose threads dispatch jobs, pass on cancellations and recover from dead processes."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from sqlmodel import col, select, update

from core.jobs import attempts, process, recovery
from core.jobs.admission import admit
from core.jobs.child import Child
from core.jobs.job import ACTIVE
from core.jobs.kinds import CHORES, SLOW_CHORES
from core.jobs.process import Process, WorkerKind
from core.jobs.workers import Pulse, alive
from core.settings import RELEASE
from core.store import database
from core.store.database import reading, writing
from core.store.tables.jobs import JobRow

log = logging.getLogger("assay.jobs")

WATCH_SECONDS = 0.2
CHORE_SECONDS = 0.5
TIDY_SECONDS = 600
#: How long a process that is shutting down waits for calls in flight.
GRACE_SECONDS = 8


@dataclass(frozen=True)
class _Engine:
    me: Process
    pulse: Pulse
    threads: list[threading.Thread]
    child: Child | None


_engines: list[_Engine] = []
_away = threading.Event()


def start(kind: WorkerKind, runner: str | None = None) -> None:
    """Start the engine. `runner` names the module that does the work of runs, in a child process."""
    admit(kind)
    child = Child(runner) if runner else None
    me = Process(kind, run_apart=child.attempt if child else None)
    pulse = Pulse(me, on_struck_off=abandon)
    process.become(me)
    # Each has a thread of its own: writes may wait on the database, and neither a heartbeat nor a pause must.
    threads = [_repeat(me, lambda: _beat(pulse), me.leaving, CHORE_SECONDS)]
    if kind != "command":
        from core.jobs import queue

        queue.launch(me)
    lookout = recovery.Recovery()
    threads.append(_repeat(me, attempts.pass_on_stops, me.leaving, WATCH_SECONDS))
    threads.append(_repeat(me, lambda: _keep_house(me, lookout), process.wake, CHORE_SECONDS))
    if kind != "command":
        threads.append(_repeat(me, recovery.tidy, me.leaving, TIDY_SECONDS, wait_first=True))
        threads += [_repeat(me, chore, me.leaving, CHORE_SECONDS) for chore in SLOW_CHORES]
    _engines.append(_Engine(me, pulse, threads, child))
    log.info("engine started", extra={"worker": me.id, "kind": kind, "release": RELEASE})


def stop() -> None:
    """Stop the engine. Jobs end before DBOS does, since it can't interrupt them. Unfinished ones are queued again."""
    engine = _engines.pop()
    engine.me.leaving.set()
    process.wake.set()
    deadline = time.monotonic() + GRACE_SECONDS
    while (jobs := attempts.here()) and time.monotonic() < deadline + GRACE_SECONDS:
        for job in jobs:
            job.stop.set()
        if time.monotonic() >= deadline:
            abandon()
        time.sleep(0.02)
    if engine.child:
        engine.child.close()
    for thread in engine.threads:
        thread.join(GRACE_SECONDS)
    if engine.me.kind != "command":
        from core.jobs import queue

        queue.close()
    process.become(None)
    _tolerate(engine.pulse.stop)
    log.info("engine stopped", extra={"worker": engine.me.id})


def abandon() -> None:
    """Have this process's jobs drop their calls in flight."""
    for job in attempts.here():
        job.stop.set()
        job.abandon.set()


def serving() -> WorkerKind | None:
    """Return this process's kind of worker, if the engine is running here."""
    return me.kind if (me := process.current()) else None


def finish_here(kind: str, subject_id: int) -> None:
    """Have this command take over the subject's jobs that no living process has begun or is running."""
    engine = _engines[-1]
    jobs = select(JobRow).where(JobRow.kind == kind, JobRow.subject_id == subject_id)
    with reading() as session:
        rows = session.exec(jobs.where(col(JobRow.status).in_(ACTIVE))).all()
    living = alive()
    for row in rows:
        if row.worker_id not in living:
            recovery.take_over(row, to=engine.me.id)


def _repeat(
    me: Process, work: Callable[[], None], early: threading.Event, seconds: float, *, wait_first: bool = False
) -> threading.Thread:
    def loop() -> None:
        early.wait(seconds if wait_first else 0)
        while not me.leaving.is_set():
            _tolerate(work)
            early.wait(seconds)

    thread = threading.Thread(target=loop, name="job-engine", daemon=True)
    thread.start()
    return thread


def _tolerate(work: Callable[[], None]) -> None:
    try:
        work()
    except Exception as error:
        if not (database.is_away(error) or database.is_full(error)):
            log.exception("the job engine's housekeeping failed")


def _beat(pulse: Pulse) -> None:
    """Tick the heartbeat. A database outage is logged here, once, and not by everything that meets it."""
    try:
        pulse.tick()
    except Exception as error:
        if database.is_away(error) and not _away.is_set():
            _away.set()
            log.warning("database away")
        raise
    if _away.is_set():
        _away.clear()
        log.warning("database back")


def _keep_house(me: Process, lookout: recovery.Recovery) -> None:
    process.wake.clear()
    if me.kind != "command":
        for chore in (lookout.look, *CHORES):
            _tolerate(chore)
    _dispatch(me)


def _dispatch(me: Process) -> None:
    mine = col(JobRow.worker_id) == me.id if me.kind == "command" else col(JobRow.worker_id).is_(None)
    with reading() as session:
        waiting = select(JobRow).where(JobRow.status == "queued", JobRow.dispatched < JobRow.attempt, mine)
        rows = session.exec(waiting.order_by(col(JobRow.id))).all()
    for row in rows:
        if me.kind == "command":
            # It has reserved the job, so it needs no queue, which takes a second to start.
            threading.Thread(target=attempts.run, args=(row.id, row.attempt, me), name="job", daemon=True).start()
        else:
            from core.jobs import queue

            queue.dispatch(row)
        with writing() as session:
            session.exec(update(JobRow).where(col(JobRow.id) == row.id).values(dispatched=row.attempt))
