"""Moves tasks from queued to running, and from running to their end."""

import logging
from collections import Counter
from collections.abc import Collection

from sqlmodel import Session, col, func, select

from core import caller, jobs
from core.caller import Caller, Role
from core.errors import AssayError
from core.settings import settings
from core.store import database
from core.store.columns import now
from core.store.tables.jobs import JobRow, WorkerRow
from core.store.tables.results import PreferenceRow, VerdictRow
from core.store.tables.tasks import TaskRow
from core.tasks import outbox, scheduled_runs
from core.tasks.plan import Plan
from core.translations import msg

log = logging.getLogger("assay.tasks")

SHARD = "shard"
#: Failures that the user can mend, after which the task goes on.
MENDABLE = ("disk_full", "key_unreadable")


def enqueue(session: Session, task: TaskRow) -> None:
    """Queue a task to wait its turn. A command runs its own task at once."""
    scheduled_runs.check_alone(session, task)
    task.status, task.reason, task.finished_at, task.updated_at = "queued", None, None, now()
    if jobs.serving() == "command" and not _shards_at_work(session, task):
        _launch(session, task)


def advance(only: int | None = None) -> None:
    """Close the tasks whose shards have ended, and start queued ones while there is room. Safe to call at any time."""
    live = select(TaskRow).where(col(TaskRow.status).in_(("queued", "running"))).order_by(col(TaskRow.id))
    live = live if only is None else live.where(TaskRow.id == only)
    busy = select(JobRow.subject_id).where(JobRow.kind == SHARD, col(JobRow.status).in_(jobs.ACTIVE))
    with database.reading() as session:
        states = select(TaskRow.status, col(TaskRow.id).in_(busy)).where(live.whereclause)  # type: ignore[arg-type]
        found = [tuple(row) for row in session.exec(states)]
    room = settings().max_running_tasks - found.count(("running", True))
    if ("running", False) not in found and not (("queued", False) in found and room > 0):
        return
    with database.writing() as session:
        tasks = session.exec(live.with_for_update(key_share=True)).all()
        idle = [task for task in tasks if not _shards_at_work(session, task)]
        for task in idle:
            if task.status == "running":
                _close(session, task)
        room = settings().max_running_tasks - sum(task.status == "running" for task in tasks)
        for task in sorted((task for task in idle if task.status == "queued"), key=lambda task: task.updated_at)[
            : max(room, 0)
        ]:
            _launch(session, task)


def halt(task_id: int, reason: AssayError, *, outage: bool = False) -> None:
    """Pause a task on behalf of one of its shards, and record why."""
    with database.writing() as session:
        task = session.get(TaskRow, task_id, with_for_update={"key_share": True})
        if task and task.status == "running" and steps_done(session, task) < steps_in_all(task):
            task.outages += outage
            _pause_for(session, task, reason)


def stop(session: Session, task: TaskRow, status: str) -> None:
    task.status, task.updated_at = status, now()
    task.finished_at = None if status == "paused" else now()
    for job in jobs.active(session, (SHARD,), task.id):
        jobs.cancel(session, job.id)
    log.info("task stopped", extra={"task": task.id, "status": status, "code": task.reason and task.reason["code"]})


def budget_reached(budget: int) -> AssayError:
    reached = msg("The budget of {budget:,} tokens has been reached. Raise it to go on.", budget=budget)
    return AssayError("budget_reached", reached)


def steps_in_all(task: TaskRow) -> int:
    """Count a task's steps. A step is a result with its verdict, or a pairwise preference."""
    plan = Plan.model_validate(task.plan)
    return task.cases * plan.repeats * (len(plan.variants) + len(plan.pairs))


def steps_done(session: Session, task: TaskRow) -> int:
    return steps_done_of(session, [task.id])[task.id]


def steps_done_of(session: Session, task_ids: Collection[int]) -> Counter[int]:
    done: Counter[int] = Counter()
    steps = {
        VerdictRow: col(VerdictRow.machine).is_not(None),
        PreferenceRow: col(PreferenceRow.superseded_at).is_(None),
    }
    for table, finished in steps.items():
        task_id = col(table.task_id)  # type: ignore[attr-defined]
        counts = select(task_id, func.count()).where(task_id.in_(task_ids), finished).group_by(task_id)
        done.update(dict(session.exec(counts).all()))
    return done


def compared(session: Session, task: TaskRow) -> int:
    current = select(func.count()).where(PreferenceRow.task_id == task.id, col(PreferenceRow.superseded_at).is_(None))
    return session.exec(current).one()


def _shards_at_work(session: Session, task: TaskRow) -> bool:
    """Return whether a shard is active. A paused task's finish their calls in flight, which new ones mustn't repeat."""
    return bool(jobs.active(session, (SHARD,), task.id))


def _launch(session: Session, task: TaskRow) -> None:
    plan = Plan.model_validate(task.plan)
    concurrency, shards = plan.concurrency, 1
    serial = any(connection.serial for connection in plan.connections.values())
    in_order = plan.early_stop and plan.early_stop.may_stop
    if not database.is_sqlite() and jobs.serving() != "command" and not serial and not in_order:
        workers = session.exec(select(func.count()).where(WorkerRow.kind != "command")).one()
        shards = max(1, min(workers, concurrency, task.conversations))
    # The engine starts a queued task, but on behalf of the editor who made it.
    with caller.acting_as(Caller(task.created_by, Role.EDITOR, caller.current().language)):
        for shard in range(shards):
            share = len(range(shard, concurrency, shards))
            jobs.submit(session, SHARD, task.id, {"shard": shard, "shards": shards, "concurrency": share})
    log.info("task started", extra={"task": task.id, "shards": shards})
    task.status, task.started_at = "running", task.started_at or now()
    task.resumed_at, task.done_at_resume = now(), steps_done(session, task)


def _close(session: Session, task: TaskRow) -> None:
    """Complete, pause or fail a task. The stored rows decide whether it is complete, not what its shards say."""
    if steps_done(session, task) >= steps_in_all(task):
        stop(session, task, "completed")
        task.outages = 0
        outbox.post(session, task)
        return
    failed = select(JobRow.error).where(JobRow.kind == SHARD, JobRow.subject_id == task.id, JobRow.status == "failed")
    stored = session.exec(
        failed.where(col(JobRow.created_at) >= task.updated_at).order_by(col(JobRow.id).desc())
    ).first()
    reason = AssayError.from_json(stored) if stored else AssayError("incomplete", msg("Some results are missing."))
    if reason.code in MENDABLE:
        _pause_for(session, task, reason)
    else:
        task.reason = reason.to_json()
        stop(session, task, "failed")
        outbox.post(session, task, reason)


def _pause_for(session: Session, task: TaskRow, reason: AssayError) -> None:
    task.reason = reason.to_json()
    stop(session, task, "paused")
    outbox.post(session, task, reason)
