"""Thins a schedule's old runs to one a week, sparing those that people or other tasks have a use for."""

import logging
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from sqlmodel import Session, col, select

from core.alerts.faults import schedule_series, standing_of
from core.store.database import reading, writing
from core.store.tables.annotations import AnnotationRow, AssignmentRow, ChoiceRow
from core.store.tables.tasks import TaskRow
from core.store.tables.trust import AuditDrawRow
from core.store.tables.watch import DeliveryRow, RunEventRow, ScheduleRow, ScheduleRunRow
from core.tasks import lifecycle, reuse, scheduled_runs

log = logging.getLogger("assay.schedules")

#: A row in one of these spares its task.
_SPARING = (AnnotationRow, ChoiceRow, AssignmentRow, AuditDrawRow, RunEventRow, DeliveryRow)


def thin(schedule_id: int, moment: datetime) -> None:
    with reading() as session:
        schedule = session.get(ScheduleRow, schedule_id)
        if not (schedule and schedule.keep_days):
            return
        surplus = _surplus(session, schedule, moment - timedelta(days=schedule.keep_days))
    for task_id in surplus:
        with writing() as session:
            # The strongest lock, which keeps out a new annotation while this looks.
            task = session.get(TaskRow, task_id, with_for_update=True)
            if task and not _is_spared(session, task):
                lifecycle.remove(session, task)
                log.info("old run removed", extra={"task": task_id, "schedule": schedule_id})


def _surplus(session: Session, schedule: ScheduleRow, before: datetime) -> list[int]:
    """List the runs due before a time, but for each week's last completed one and those that are compared with."""
    its = select(TaskRow.id, TaskRow.status, ScheduleRunRow.due_at).join(ScheduleRunRow)
    its = its.where(ScheduleRunRow.schedule_id == schedule.id, col(ScheduleRunRow.due_at) < before)
    old = session.exec(its.order_by(col(TaskRow.id))).all()
    zone = ZoneInfo(schedule.timezone)
    weekly = {due.astimezone(zone).isocalendar()[:2]: run for run, status, due in old if due and status == "completed"}
    drops = standing_of(session, schedule_series(schedule.id)).drops.values()
    kept = {*weekly.values(), scheduled_runs.pinned_id(session, schedule)}
    kept |= {run for drop in drops for run in (*drop.below, drop.told_at)}
    draft, plan = col(TaskRow.draft), col(TaskRow.plan)
    named = (draft["previous_task_id"], plan["previous_id"], plan["gates", "baseline_id"], plan["flags", "baseline_id"])
    # An old run doesn't spare the one before it, or none would ever go.
    others = select(*(each.as_integer() for each in named)).where(
        col(TaskRow.id).not_in(its.with_only_columns(col(TaskRow.id)))
    )
    kept |= {run for row in session.exec(others) for run in row}
    return [run for run, _status, _due in old if run not in kept]


def _is_spared(session: Session, task: TaskRow) -> bool:
    uses = [select(table.task_id).where(table.task_id == task.id) for table in _SPARING]
    uses.append(select(ScheduleRow.id).where(ScheduleRow.pinned_task_id == task.id))
    used = any(session.exec(rows.limit(1)).first() for rows in uses)
    drafts = [select(ScheduleRow.draft), select(TaskRow.draft).where(TaskRow.status != "completed")]
    used = used or any(reuse.reuses(draft, task.id) for rows in drafts for draft in session.exec(rows))
    return used or bool(task.draft.get("label")) or task.status in ("queued", "running")
