"""Making, changing and listing schedules."""

from dataclasses import dataclass, replace
from datetime import datetime

from sqlmodel import Session, col, func, select

from core import caller, channels, tasks
from core.access import requires
from core.alerts.faults import Standing, keep_standing, schedule_series, standing_of
from core.caller import Role
from core.errors import AssayError, validated
from core.schedules.run_draft import next_draft
from core.schedules.timetable import Timetable, read_timetable
from core.store.catalogue import LARGEST_ID, Catalogue
from core.store.database import reading, writing
from core.store.tables.tasks import TaskRow
from core.store.tables.watch import ScheduleRow, ScheduleRunRow, StandingRow
from core.tasks import TASKS, Task, TaskDraft, scheduled_runs
from core.tasks.draft import Recipient
from core.tasks.gates import series_name
from core.tasks.keys import Keyring
from core.translations import _, msg

SCHEDULES = Catalogue(ScheduleRow, msg("schedule"))
MOST_DAYS = 36_500


@dataclass(frozen=True)
class ScheduleSettings:
    timetable: Timetable
    channel_ids: tuple[int, ...] = ()
    #: With none, the first run that completed is the pinned release.
    pinned_task_id: int | None = None
    #: A run's report compares it with the pinned release, and not with the run before. Alerts look at both.
    against_pinned: bool = False
    #: Runs take the latest version of stored agents and evaluators too.
    latest_versions: bool = False
    #: Older runs are thinned to one a week.
    keep_days: int | None = None
    #: Of each run.
    token_budget: int | None = None

    @staticmethod
    def of(draft: TaskDraft, timetable: Timetable) -> "ScheduleSettings":
        """Return the settings that keep a draft's channels and budget."""
        existing = {channel.id for channel in channels.listed()}
        told = tuple(each.channel_id for each in draft.notify if each.channel_id and each.channel_id in existing)
        return ScheduleSettings(timetable, told, token_budget=draft.token_budget)


@dataclass(frozen=True)
class Schedule:
    id: int
    name: str
    settings: ScheduleSettings
    draft: TaskDraft
    owner: str
    #: None while it is paused.
    next_at: datetime | None
    runs: int
    latest: Task | None
    pinned: Task | None
    standing: Standing

    @property
    def next_times(self) -> list[datetime]:
        """Return the next three times. The first is past while a run waits to start."""
        return [self.next_at, *self.settings.timetable.times(2, self.next_at)] if self.next_at else []

    @property
    def coming(self) -> str:
        return self.settings.timetable.listed(self.next_times) if self.next_at else _("Paused")


def listed() -> list[Schedule]:
    with reading() as session:
        return [_schedule(session, row) for row in session.exec(SCHEDULES.live().order_by(col(ScheduleRow.name))).all()]


def count() -> int:
    with reading() as session:
        return session.exec(select(func.count(col(ScheduleRow.id)))).one()


def get(schedule_id: int) -> Schedule:
    with reading() as session:
        return _schedule(session, SCHEDULES.get(session, schedule_id))


def of_task(task_id: int) -> Schedule | None:
    """Return the schedule that a task is a run of, or was made from."""
    with reading() as session:
        run = session.get(ScheduleRunRow, task_id) if 0 < task_id <= LARGEST_ID else None
        return _schedule(session, SCHEDULES.get(session, run.schedule_id)) if run else None


def named(name: str) -> Schedule:
    """Return the schedule of this name or, without one, that of the task of this name."""
    with reading() as session:
        task = None if SCHEDULES.named(session, name) else TASKS.named(session, name)
        return (task and of_task(task.id)) or _schedule(session, SCHEDULES.by_name(session, name))


def overview() -> list[tuple[object, ...]]:
    """Return a cheap summary that changes when a schedule or its standing faults do."""
    with reading() as session:
        rows = session.exec(
            select(ScheduleRow.id, ScheduleRow.updated_at, ScheduleRow.next_at).order_by(col(ScheduleRow.id))
        )
        faults = select(StandingRow.faults).where(col(StandingRow.series).startswith("schedule "))
        return [*map(tuple, rows), tuple(session.exec(faults.order_by(col(StandingRow.series))))]


@requires(Role.EDITOR)
def create(task_id: int, settings: ScheduleSettings) -> Schedule:
    """Repeat a task. The schedule has its own copy of it, and the task counts as its first run."""
    with reading() as session:
        stored = TASKS.get(session, task_id)
    task = tasks.task_of(stored)
    draft = task.draft.model_copy(update={"label": "", "copied_from": None, "previous_task_id": None})
    name = series_name(task) if task.frozen_plan else task.name
    row = ScheduleRow(
        name=name, draft=draft.model_dump(mode="json"), sealed_keys=stored.sealed_keys, cron="", timezone="", owner=""
    )
    _apply(row, settings)
    _check(row)
    with writing() as session:
        TASKS.get(session, task_id, lock=True)
        if run := session.get(ScheduleRunRow, task_id):
            other = SCHEDULES.get(session, run.schedule_id).name
            taken = msg("“{name}” is repeated already, by the schedule “{other}”.", name=task.name, other=other)
            raise AssayError("already_scheduled", taken)
        _store(session, row, SCHEDULES.free_name(session, name))
        session.add(ScheduleRunRow(task_id=task_id, schedule_id=row.id))
    return get(row.id)


@requires(Role.EDITOR)
def change(schedule_id: int, settings: ScheduleSettings) -> Schedule:
    """Change a schedule, and become its owner. Pinning another release accepts a standing drop."""
    with reading() as session:
        tried = SCHEDULES.get(session, schedule_id)
    _apply(tried, settings)
    _check(tried)
    with writing() as session:
        row = SCHEDULES.get(session, schedule_id, lock=True)
        if settings.pinned_task_id not in (row.pinned_task_id, scheduled_runs.pinned_id(session, row)):
            series = schedule_series(row.id)
            keep_standing(session, series, standing_of(session, series).model_copy(update={"drops": {}}))
        _apply(row, settings)
        _store(session, row, row.name)
    return get(schedule_id)


@requires(Role.EDITOR)
def pause(schedule_id: int) -> None:
    """Start no more runs. One that is under way goes on."""
    with writing() as session:
        row = SCHEDULES.get(session, schedule_id, lock=True)
        row.next_at, row.missed = None, False


@requires(Role.EDITOR)
def resume(schedule_id: int) -> None:
    """Go on from the next time. Those that passed during the pause aren't missed."""
    with writing() as session:
        row = SCHEDULES.get(session, schedule_id, lock=True)
        row.next_at = row.next_at or timetable_of(row).times(1)[0]


@requires(Role.EDITOR)
def delete(schedule_id: int) -> None:
    """Delete a schedule. Its runs stay, as tasks."""
    with writing() as session:
        row = SCHEDULES.get(session, schedule_id, lock=True)
        standing_of(session, schedule_series(schedule_id))
        keep_standing(session, schedule_series(schedule_id), None)
        session.delete(row)


def timetable_of(row: ScheduleRow) -> Timetable:
    return Timetable(row.cron, row.timezone)


def _apply(row: ScheduleRow, settings: ScheduleSettings) -> None:
    if settings.keep_days is not None and not 1 <= settings.keep_days <= MOST_DAYS:
        raise AssayError("invalid_schedule", msg("Runs are kept whole for 1 to {most:,} days.", most=MOST_DAYS))
    timetable = read_timetable(settings.timetable.cron, settings.timetable.timezone)
    if timetable != timetable_of(row) and (row.next_at or not row.cron):
        row.next_at, row.missed = timetable.times(1)[0], False
    row.cron, row.timezone, row.owner = timetable.cron, timetable.timezone, caller.current().name
    row.pinned_task_id, row.against_pinned = settings.pinned_task_id, settings.against_pinned
    row.latest_versions, row.keep_days = settings.latest_versions, settings.keep_days
    webhooks = [each for each in TaskDraft.model_validate(row.draft).notify if each.origin]
    told = [Recipient(channel_id=channels.get(each).id) for each in dict.fromkeys(settings.channel_ids)]
    changes = {"notify": told + webhooks, "token_budget": settings.token_budget}
    row.draft = validated(TaskDraft, row.draft | changes, "invalid_schedule").model_dump(mode="json")


def _check(row: ScheduleRow) -> None:
    """Refuse now what would keep every run from starting."""
    if row.pinned_task_id:
        tasks.check_baseline(tasks.get(row.pinned_task_id))
    tasks.check_repeatable(next_draft(row), Keyring.unsealed(row.sealed_keys))


def _store(session: Session, row: ScheduleRow, name: str) -> None:
    if row.pinned_task_id:
        TASKS.get(session, row.pinned_task_id)
    SCHEDULES.label(session, row, name, "")


def _schedule(session: Session, row: ScheduleRow) -> Schedule:
    def task(task_id: int | None) -> Task | None:
        return tasks.task_of(session.get_one(TaskRow, task_id)) if task_id else None

    draft = TaskDraft.model_validate(row.draft)
    started = scheduled_runs.runs(session, row.id, *(tasks.STATUS_NAMES.keys() - {"draft"}))
    own = row.model_dump(include={"pinned_task_id", "against_pinned", "latest_versions", "keep_days"})
    return Schedule(
        id=row.id,
        name=row.name,
        settings=replace(ScheduleSettings.of(draft, timetable_of(row)), **own),
        draft=draft,
        owner=row.owner,
        next_at=row.next_at,
        runs=len(started),
        latest=task(max(started, default=None)),
        pinned=task(scheduled_runs.pinned_id(session, row)),
        standing=standing_of(session, schedule_series(row.id)),
    )
