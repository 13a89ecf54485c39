"""Tasks, and what they use."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Index
from sqlmodel import Field, SQLModel

from core.store.columns import json_field, text_field
from core.store.tables.base import Named, owner, table_args, unique_name

UNFINISHED = ("queued", "running", "paused")


class TaskRow(Named, table=True):
    __tablename__ = "tasks"
    __table_args__ = table_args(unique_name("tasks"))

    status: str = text_field(default="draft")
    #: Why it is paused or failed: {"code": ..., "message": a Message}.
    reason: dict[str, Any] | None = json_field(default=None)
    #: What was asked for, by reference to stored things.
    draft: dict[str, Any] = json_field()
    #: The same, frozen at the start with a copy of every setting.
    plan: dict[str, Any] | None = json_field(default=None)
    #: Keys of the agents and models that a task file defined in place.
    sealed_keys: str | None = text_field(default=None)
    token_budget: int | None = Field(default=None, sa_type=BigInteger)
    tokens_used: int = Field(default=0, sa_type=BigInteger)
    cases: int = 0
    conversations: int = 0
    clusters: int = 0
    #: The cases that it left out by stopping early. The counts above are without them.
    cases_left: int = 0
    #: The answers whose latency is in doubt, since the clock was held up, and the longest such doubt.
    held_up: int = 0
    held_up_ms: float = 0
    #: How many times in a row an endpoint that kept failing has paused it.
    outages: int = 0
    started_at: datetime | None = None
    finished_at: datetime | None = None
    #: When it last began to run, and how many results were done then: the basis of "time left".
    resumed_at: datetime | None = None
    done_at_resume: int = 0
    #: Time spent running.
    seconds: float = 0


class TaskUseRow(SQLModel, table=True):
    """A task uses this version of a set, agent or evaluator, or this model (version 0)."""

    __tablename__ = "task_uses"
    __table_args__ = (Index(None, "kind", "item_id"),)

    task_id: int = owner("tasks", primary_key=True)
    #: The item's table.
    kind: str = text_field(primary_key=True)
    item_id: int = Field(primary_key=True)
    version: int = Field(primary_key=True)


class TaskCaseRow(SQLModel, table=True):
    """A case that a task runs, after its filter or sample."""

    __tablename__ = "task_cases"
    __table_args__ = (Index(None, "task_id", "conversation"),)

    task_id: int = owner("tasks", primary_key=True)
    #: Its place in the task, from 0: the sets' own order.
    place: int = Field(primary_key=True)
    case_row_id: int = Field(foreign_key="cases.id", index=True)
    #: Numbered from 0 in order of first appearance or, where the task may stop early, in a random order.
    conversation: int
    #: The same, but shared by the conversations that are trials of one case. Statistics count these as independent.
    cluster: int
