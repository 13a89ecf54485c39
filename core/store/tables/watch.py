"""Schedules and their runs, channels, and what waits to be told to those."""

from datetime import datetime
from typing import Any

from sqlalchemy import column
from sqlmodel import Field, SQLModel

from core.store.columns import json_field, now, text_field
from core.store.tables.base import Named, Row, owner, table_args, unique_name, unique_where


class ScheduleRow(Named, table=True):
    __tablename__ = "schedules"
    __table_args__ = table_args(unique_name("schedules"))

    #: Its own copy of the task's draft and keys, so that it outlives the task.
    draft: dict[str, Any] = json_field()
    sealed_keys: str | None = text_field(default=None)
    cron: str = text_field()
    timezone: str = text_field()
    #: Whoever last saved it. Runs start with the role that they have then.
    owner: str = text_field()
    #: None while it is paused.
    next_at: datetime | None = None
    #: That time has passed without a run, and a `missed` event has said so.
    missed: bool = False
    pinned_task_id: int | None = Field(default=None, foreign_key="tasks.id", ondelete="SET NULL")
    against_pinned: bool = False
    latest_versions: bool = False
    keep_days: int | None = None


class ScheduleRunRow(SQLModel, table=True):
    __tablename__ = "schedule_runs"
    __table_args__ = (unique_where("uq_schedule_runs_due", column("due_at").is_not(None), "schedule_id", "due_at"),)

    task_id: int = owner("tasks", primary_key=True)
    schedule_id: int = owner("schedules", index=True)
    #: None for the task that the schedule was made from.
    due_at: datetime | None = None
    #: It caught up on a missed time, or made the next run miss its own.
    is_late: bool = False


class ChannelRow(Named, table=True):
    __tablename__ = "channels"
    __table_args__ = table_args(unique_name("channels"))

    kind: str = text_field()
    #: Of its URL, which is a key, or of its mail server.
    host: str = text_field()
    #: A `MailSettings`, for e-mail.
    mail: dict[str, Any] | None = json_field(default=None)
    sealed_keys: str | None = text_field(default=None)
    every_run: bool = False
    language: str = text_field()
    #: The last attempt to send, and why it failed.
    tried_at: datetime | None = None
    problem: dict[str, Any] | None = json_field(default=None)


class RunEventRow(Row, table=True):
    """What has happened to a watched run or a schedule. It goes when its deliveries are stored."""

    __tablename__ = "run_events"
    __table_args__ = table_args()

    #: completed, paused, failed or missed.
    event: str = text_field()
    task_id: int | None = owner("tasks", default=None, index=True)
    schedule_id: int | None = owner("schedules", default=None, index=True)
    reason: dict[str, Any] | None = json_field(default=None)


class StandingRow(SQLModel, table=True):
    """The faults that have been announced and haven't ended: see core.alerts.faults."""

    __tablename__ = "standing_faults"

    #: A schedule, or the name of tasks that have none.
    series: str = text_field(primary_key=True)
    faults: dict[str, Any] = json_field()


class DeliveryRow(Row, table=True):
    """One message on its way to one recipient. It goes when it has arrived, or is given up."""

    __tablename__ = "deliveries"
    __table_args__ = table_args()

    task_id: int | None = owner("tasks", default=None, index=True)
    #: With none, it is for a task file's own webhook, whose URL is in the keys.
    channel_id: int | None = owner("channels", default=None, index=True)
    sealed_keys: str | None = text_field(default=None)
    #: The channel's name, or the webhook's host.
    recipient: str = text_field()
    message: dict[str, Any] = json_field()
    attempts: int = 0
    #: A process that sends it moves this ahead first, so that no other does.
    next_at: datetime = Field(default_factory=now)
    problem: dict[str, Any] | None = json_field(default=None)
