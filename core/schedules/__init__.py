"""Schedules: rules that run a task again at set times. docs/watch.md says how they behave."""

from core.schedules.blind_spots import blind_spots
from core.schedules.stored import (
    Schedule,
    ScheduleSettings,
    change,
    count,
    create,
    delete,
    get,
    listed,
    named,
    of_task,
    overview,
    pause,
    resume,
)
from core.schedules.timetable import DAY_NAMES, Timetable, read_time, read_timetable, read_zone, zones
