"""Starts the runs that are due. Any number of processes may try: a schedule's next time moves on with its run."""

import logging
from datetime import datetime, timedelta

from sqlmodel import Session, col, update

from core import caller, people, tasks
from core.caller import Caller, Role
from core.errors import AssayError
from core.schedules.old_runs import thin
from core.schedules.run_draft import next_draft
from core.schedules.stored import SCHEDULES, timetable_of
from core.store import database
from core.store.columns import now
from core.store.tables.tasks import TaskRow
from core.store.tables.watch import RunEventRow, ScheduleRow, ScheduleRunRow
from core.tasks import scheduled_runs
from core.tasks.keys import Keyring
from core.translations import msg

log = logging.getLogger("assay.schedules")

#: A run that starts later than this, or after its next time, has missed its own.
LATE = timedelta(minutes=10)


class _Taken(Exception):
    """Another process has dealt with this time, or somebody has changed the schedule."""


def start_due(moment: datetime | None = None) -> None:
    """Start each run whose time has come by this moment, unless the one before is still under way."""
    moment = moment or now()
    with database.reading() as session:
        due = session.exec(
            SCHEDULES.live().where(col(ScheduleRow.next_at) <= moment).order_by(col(ScheduleRow.id))
        ).all()
    for schedule in due:
        try:
            _serve(schedule, moment)
        except _Taken:
            continue


def _serve(schedule: ScheduleRow, moment: datetime) -> None:
    assert schedule.next_at
    with database.reading() as session:
        busy = scheduled_runs.runs(session, schedule.id, "queued", "running")
    late = moment - schedule.next_at > LATE or timetable_of(schedule).times(1, schedule.next_at)[0] <= moment
    if late and not schedule.missed:
        _miss(schedule, busy)
    if busy:
        return
    try:
        with caller.acting_as(_owner(schedule)):
            _start(schedule, moment)
    except _Taken:
        raise
    except Exception as error:
        if database.is_away(error) or database.is_full(error):
            raise
        _fail(schedule, moment, error)
    else:
        thin(schedule.id, moment)


def _owner(schedule: ScheduleRow) -> Caller:
    role = people.role_of(schedule.owner)
    if role is None or role < Role.EDITOR:
        demoted = msg(
            "Its owner, {name}, may no longer start tasks. An editor takes it over by saving it.", name=schedule.owner
        )
        raise AssayError("forbidden", demoted)
    return Caller(schedule.owner, role, caller.current().language)


def _start(schedule: ScheduleRow, moment: datetime) -> None:
    with database.reading() as session:
        completed = scheduled_runs.runs(session, schedule.id, "completed")
        previous = (
            scheduled_runs.pinned_id(session, schedule) if schedule.against_pinned else max(completed, default=None)
        )
        names = [session.get_one(TaskRow, latest).name for latest in scheduled_runs.runs(session, schedule.id)[-1:]]
    # Numbers go on rising, though thinning frees the old ones.
    number = next(
        (int(end) for name in names if name != schedule.name and (end := name.rpartition(" ")[2]).isdecimal()), 1
    )

    def join(session: Session, task: TaskRow) -> None:
        row = _claim(session, schedule)
        session.add(ScheduleRunRow(task_id=task.id, schedule_id=row.id, due_at=row.next_at, is_late=row.missed))
        _move_on(row, moment)
        session.flush()

    keyring = Keyring.unsealed(schedule.sealed_keys)
    task_id = tasks.start(
        next_draft(schedule, previous), keyring=keyring, rename=True, number_from=number + 1, join=join
    )
    log.info("scheduled run started", extra={"task": task_id, "schedule": schedule.id})


def _miss(schedule: ScheduleRow, busy: list[int]) -> None:
    assert schedule.next_at
    due = {"name": schedule.name, "time": f"{timetable_of(schedule).shown(schedule.next_at)} ({schedule.timezone})"}
    why = msg("“{name}” missed its run of {time}, since no server was up. One run now catches up.", **due)
    if busy:
        why = msg("“{name}” missed its run of {time}, since the run before hasn't ended. One run will catch up.", **due)
    with database.writing() as session:
        row = _claim(session, schedule)
        if not row.missed:
            row.missed = True
            session.exec(update(ScheduleRunRow).where(col(ScheduleRunRow.task_id).in_(busy)).values(is_late=True))
            latest = max(scheduled_runs.runs(session, row.id, *(tasks.STATUS_NAMES.keys() - {"draft"})), default=None)
            reason = AssayError("missed", why).to_json()
            session.add(RunEventRow(event="missed", task_id=latest, schedule_id=row.id, reason=reason))


def _fail(schedule: ScheduleRow, moment: datetime, error: Exception) -> None:
    """Give up this time, and say why. A run that someone resumed just now is only waited for."""
    if not isinstance(error, AssayError):
        log.error("a scheduled run could not start", exc_info=error, extra={"schedule": schedule.id})
        error = AssayError("not_started", msg("It could not start. The log has the cause."))
    if error.code != scheduled_runs.OVERLAP:
        with database.writing() as session:
            _move_on(_claim(session, schedule), moment)
            session.add(RunEventRow(event="failed", schedule_id=schedule.id, reason=error.to_json()))


def _claim(session: Session, seen: ScheduleRow) -> ScheduleRow:
    row = session.get(ScheduleRow, seen.id, with_for_update={"key_share": True})
    if row is None or (row.next_at, row.updated_at) != (seen.next_at, seen.updated_at):
        raise _Taken
    return row


def _move_on(row: ScheduleRow, moment: datetime) -> None:
    row.next_at, row.missed = next(iter(timetable_of(row).times(1, moment)), None), False
