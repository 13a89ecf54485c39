"""Running tasks again at set times."""

from dataclasses import replace
from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.shapes import Body, Id, Page, Window
from core import channels, schedules, tasks
from core.written import Number

router = APIRouter(prefix="/schedules", tags=["schedules"])

_PLAIN = {"against_pinned", "latest_versions", "keep_days", "token_budget"}


class ScheduleChange(Body):
    """What is left out stays as it is."""

    cron: str | None = Field(None, examples=["0 2 * * *"])
    timezone: str | None = Field(None, examples=["Asia/Shanghai"])
    notify: list[str] = Field([], description="The names of the channels to tell.")
    pinned: str | None = Field(None, description="The task to hold runs against. Null is the first run.")
    against_pinned: bool = Field(False, description="Reports compare with it, and not with the run before.")
    latest_versions: bool = Field(False, description="Also take the latest version of agents and evaluators.")
    keep_days: Number | None = Field(None, description="Older runs are thinned to one a week.")
    token_budget: Number | None = None


class NewSchedule(ScheduleChange):
    """By default it is in UTC, with the task's channels and budget."""

    task: str = Field(description="The name of the task to repeat.")
    cron: str = Field(examples=["0 2 * * *"])


class Schedule(BaseModel):
    id: int
    name: str
    cron: str
    timezone: str
    next: list[datetime] = Field(description="The next three times. None while it is paused.")
    notify: list[str]
    pinned: str | None
    against_pinned: bool
    latest_versions: bool
    keep_days: int | None
    token_budget: int | None
    owner: str | None
    runs: int
    latest_task_id: int | None
    faults: list[str] = Field(description="What has been announced, and has not ended.")
    blind_spots: list[str] = Field(description="What its runs would not notice.")


@router.get("")
def list_schedules(window: Window) -> Page[Schedule]:
    return window.cut(schedules.listed(), _shown)


@router.post("", status_code=201)
def create_schedule(given: NewSchedule) -> Schedule:
    task = tasks.named(given.task)
    own = schedules.ScheduleSettings.of(task.draft, schedules.Timetable(given.cron, "UTC"))
    return _shown(schedules.create(task.id, _changed(own, given)))


@router.get("/{schedule_id}")
def get_schedule(schedule_id: Id) -> Schedule:
    return _shown(schedules.get(schedule_id))


@router.patch("/{schedule_id}")
def change_schedule(schedule_id: Id, given: ScheduleChange) -> Schedule:
    """You become its owner."""
    return _shown(schedules.change(schedule_id, _changed(schedules.get(schedule_id).settings, given)))


@router.post("/{schedule_id}/pause")
def pause_schedule(schedule_id: Id) -> Schedule:
    schedules.pause(schedule_id)
    return get_schedule(schedule_id)


@router.post("/{schedule_id}/resume")
def resume_schedule(schedule_id: Id) -> Schedule:
    schedules.resume(schedule_id)
    return get_schedule(schedule_id)


@router.delete("/{schedule_id}", status_code=204)
def delete_schedule(schedule_id: Id) -> None:
    """Its runs stay."""
    schedules.delete(schedule_id)


def _changed(settings: schedules.ScheduleSettings, given: ScheduleChange) -> schedules.ScheduleSettings:
    changes, was = given.model_dump(include=_PLAIN, exclude_unset=True), settings.timetable
    if "notify" in given.model_fields_set:
        changes["channel_ids"] = tuple(channels.named(name).id for name in given.notify)
    if "pinned" in given.model_fields_set:
        changes["pinned_task_id"] = None if given.pinned is None else tasks.named(given.pinned).id
    cron, zone = (old if new is None else new for old, new in ((was.cron, given.cron), (was.timezone, given.timezone)))
    return replace(settings, timetable=schedules.read_timetable(cron, zone), **changes)


def _shown(found: schedules.Schedule) -> Schedule:
    settings = found.settings
    return Schedule(
        id=found.id,
        name=found.name,
        cron=settings.timetable.cron,
        timezone=settings.timetable.timezone,
        next=found.next_times,
        notify=[channels.get(each).name for each in settings.channel_ids],
        pinned=found.pinned.name if found.pinned else None,
        owner=found.owner or None,
        runs=found.runs,
        latest_task_id=found.latest.id if found.latest else None,
        faults=found.standing.described,
        blind_spots=[str(each) for each in schedules.blind_spots(found.latest)],
        **{name: getattr(settings, name) for name in _PLAIN},
    )
