"""The tasks that belong to a schedule: which they are, which is pinned, and that no two run at once."""

from sqlmodel import Session, col, select

from core.errors import AssayError
from core.store.database import take_turns
from core.store.tables.tasks import TaskRow
from core.store.tables.watch import ScheduleRow, ScheduleRunRow
from core.translations import msg

OVERLAP = "run_overlaps"


def runs(session: Session, schedule_id: int, *statuses: str) -> list[int]:
    """List the ids of a schedule's tasks, oldest first: all, or those with one of these statuses.

    A first run that stopped early doesn't count as completed.
    """
    ids = select(TaskRow.id).join(ScheduleRunRow).where(ScheduleRunRow.schedule_id == schedule_id)
    ids = ids.where(col(TaskRow.status).in_(statuses)) if statuses else ids
    ids = ids.where(TaskRow.cases_left == 0) if statuses == ("completed",) else ids
    return list(session.exec(ids.order_by(col(TaskRow.id))))


def pinned_id(session: Session, schedule: ScheduleRow) -> int | None:
    """Return the pinned release: the task that was chosen or, without one, the first run that completed."""
    return schedule.pinned_task_id or next(iter(runs(session, schedule.id, "completed")), None)


def check_alone(session: Session, task: TaskRow) -> None:
    """Refuse to queue a schedule's task while another of them is under way."""
    if run := session.get(ScheduleRunRow, task.id):
        take_turns(session, "schedule runs", str(run.schedule_id))
        for other in set(runs(session, run.schedule_id, "queued", "running")) - {task.id}:
            busy = msg(
                "“{name}” is under way, and two runs of one schedule never overlap. Try again when it has ended.",
                name=session.get_one(TaskRow, other).name,
            )
            raise AssayError(OVERLAP, busy)
