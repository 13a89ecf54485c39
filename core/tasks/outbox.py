"""Stores that a task has stopped, in the transaction that stops it. `core.alerts` tells the channels."""

from sqlmodel import Session, select

from core import events, notices
from core.errors import AssayError
from core.store.database import reading
from core.store.tables.tasks import TaskRow
from core.store.tables.watch import DeliveryRow, RunEventRow, ScheduleRunRow


def post(session: Session, task: TaskRow, reason: AssayError | None = None) -> None:
    """Post a task's new status: completed, paused or failed. A pause that a person asked for has no reason."""
    run = session.get(ScheduleRunRow, task.id)
    if run or task.draft.get("notify"):
        stored = reason.to_json() if reason else None
        session.add(
            RunEventRow(event=task.status, task_id=task.id, schedule_id=run.schedule_id if run else None, reason=stored)
        )
    # A scheduled run rings the bell only for a new fault, which `core.alerts` finds.
    if run and run.due_at:
        return
    if task.status == "completed":
        notices.post(session, events.TaskCompleted(task.id, task.name))
    elif reason:
        stopped = events.TaskPaused if task.status == "paused" else events.TaskFailed
        notices.post(session, stopped(task.id, task.name, reason.message))


def has_news(task_id: int) -> bool:
    """Say whether anything of a task's waits to be told."""
    with reading() as session:
        waiting = (select(table.id).where(table.task_id == task_id) for table in (RunEventRow, DeliveryRow))
        return any(session.exec(rows).first() for rows in waiting)
