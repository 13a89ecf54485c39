"""A stored event, with what is needed to review it: its series, the runs to compare with, and whom to tell."""

from dataclasses import dataclass

from sqlmodel import Session

from core import events, tasks
from core.alerts.faults import schedule_series
from core.errors import AssayError
from core.store.tables.tasks import TaskRow
from core.store.tables.watch import RunEventRow, ScheduleRow, ScheduleRunRow
from core.tasks import Task, TaskDraft, scheduled_runs
from core.tasks.draft import Recipient
from core.tasks.gates import series_name
from core.translations import Message, msg


@dataclass(frozen=True)
class RunEvent:
    kind: str
    reason: AssayError | None
    #: None for a run that couldn't start. A missed one has the schedule's latest.
    task: Task | None
    #: The task's name, or the schedule's where no run is the subject.
    name: str
    series: str
    recipients: tuple[Recipient, ...]
    sealed_keys: str | None
    #: The completed run before it, and the pinned release. Without a schedule, the baseline of its gate is that.
    last_id: int | None
    pinned_id: int | None
    is_scheduled: bool = False
    is_late: bool = False

    @property
    def trouble(self) -> Message:
        """Say what paused, failed or was missed, and why."""
        if self.reason is None:
            return msg("“{name}” was paused on request.", name=self.name)
        if self.kind == "missed":
            return self.reason.message
        stopped = events.TaskPaused if self.kind == "paused" else events.TaskFailed
        return stopped(0, self.name, self.reason.message).message


def read_event(session: Session, row: RunEventRow) -> RunEvent:
    reason = AssayError.from_json(row.reason) if row.reason else None
    stored = session.get(TaskRow, row.task_id) if row.task_id else None
    task = tasks.task_of(stored) if stored else None
    if row.schedule_id is None:
        assert task and stored
        last = task.draft.previous_task_id or next(iter(tasks.earlier_runs(task)), None)
        baseline = task.plan.gates.overlaid(task.plan.flags).baseline_id
        series, told = f"name {series_name(task)}", (task.draft.notify, stored.sealed_keys)
        return RunEvent(row.event, reason, task, task.name, series, *told, last, baseline)
    schedule = session.get_one(ScheduleRow, row.schedule_id)
    run = session.get(ScheduleRunRow, task.id) if task else None
    earlier = [each for each in scheduled_runs.runs(session, schedule.id, "completed") if task and each < task.id]
    return RunEvent(
        kind=row.event,
        reason=reason,
        task=task,
        name=task.name if task and row.event != "missed" else schedule.name,
        series=schedule_series(schedule.id),
        recipients=TaskDraft.model_validate(schedule.draft).notify,
        sealed_keys=schedule.sealed_keys,
        last_id=earlier[-1] if earlier else None,
        pinned_id=scheduled_runs.pinned_id(session, schedule),
        is_scheduled=True,
        is_late=bool(run and run.is_late),
    )
