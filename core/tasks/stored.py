"""Stored tasks, as lists and fronts see them."""

import re
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, case
from sqlmodel import col, func, or_, select

from core.errors import AssayError
from core.store.catalogue import Catalogue
from core.store.columns import clean
from core.store.database import reading
from core.store.search import contains
from core.store.tables.sets import SetRow
from core.store.tables.tasks import UNFINISHED, TaskRow, TaskUseRow
from core.tasks.draft import TaskDraft
from core.tasks.plan import Plan, PlanWarning
from core.translations import msg

TASKS = Catalogue(TaskRow, msg("task"))
free_name = TASKS.first_free

STATUS_NAMES = {
    "draft": msg("Draft"),
    "queued": msg("Queued"),
    "running": msg("Running"),
    "paused": msg("Paused"),
    "completed": msg("Completed"),
    "cancelled": msg("Cancelled"),
    "failed": msg("Failed"),
}


@dataclass(frozen=True)
class Task:
    id: int
    name: str
    description: str
    status: str
    #: Why it is paused or failed.
    reason: AssayError | None
    draft: TaskDraft
    #: None while it is a draft.
    frozen_plan: Plan | None
    cases: int
    conversations: int
    #: Its conversations, with the trials of one case counted once.
    clusters: int
    token_budget: int | None
    tokens_used: int
    #: Time spent running.
    seconds: float
    created_by: str
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    #: The cases that it left out by stopping early.
    cases_left: int = 0
    #: The answers whose latency is in doubt, and the longest such doubt.
    held_up: int = 0
    held_up_ms: float = 0

    @property
    def stopped_early(self) -> bool:
        return self.cases_left > 0

    @property
    def clock_warning(self) -> PlanWarning | None:
        """Warn if enough latencies are in doubt to move the 99th percentile."""
        if not self.held_up or self.held_up * 100 < self.cases * self.plan.repeats * len(self.plan.connections):
            return None
        late = msg(
            "Assay's machine was too busy to time every answer well. Latencies that may read too long, by up to "
            "{ms:,} ms: {count:,}. For true ones, run it with less concurrency, or on an idle machine.",
            ms=round(self.held_up_ms),
            count=self.held_up,
        )
        return PlanWarning(code="clock_held_up", message=late)

    @property
    def plan(self) -> Plan:
        if self.frozen_plan is None:
            raise AssayError("not_started", msg("“{name}” hasn't been started, so it has no results.", name=self.name))
        return self.frozen_plan

    @property
    def live(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def out_of_budget(self) -> bool:
        return self.token_budget is not None and self.tokens_used >= self.token_budget

    @property
    def unfinished(self) -> bool:
        return self.status in UNFINISHED


def task_of(row: TaskRow) -> Task:
    return Task(
        reason=AssayError.from_json(row.reason) if row.reason else None,
        draft=TaskDraft.model_validate(row.draft),
        frozen_plan=Plan.model_validate(row.plan) if row.plan else None,
        **row.model_dump(include=Task.__dataclass_fields__.keys() - {"reason", "draft"}),
    )


def get(task_id: int) -> Task:
    with reading() as session:
        return task_of(TASKS.get(session, task_id))


def named(name: str) -> Task:
    with reading() as session:
        return task_of(TASKS.by_name(session, name))


def later_namesake(task: Task) -> str | None:
    """Return the newest name that is this task's with a number added."""
    names = select(TaskRow.name).where(col(TaskRow.id) > task.id, col(TaskRow.deleted_at).is_(None))
    with reading() as session:
        later = session.exec(names.order_by(col(TaskRow.id).desc()))
        return next((name for name in later if re.fullmatch(rf"{re.escape(task.name)} \d+", name)), None)


def listed(
    search: str = "", *, set_id: int | None = None, started: bool = False, offset: int = 0, limit: int | None = None
) -> list[Task]:
    """List the tasks, newest first. `started` leaves drafts out."""
    rows = TASKS.live().where(*_matching(search, set_id, started)).order_by(col(TaskRow.id).desc())
    with reading() as session:
        return [task_of(row) for row in session.exec(rows.offset(offset).limit(limit))]


def count(search: str = "", *, set_id: int | None = None, started: bool = False) -> int:
    with reading() as session:
        return session.exec(select(func.count(col(TaskRow.id))).where(*_matching(search, set_id, started))).one()


def overview() -> list[tuple[object, ...]]:
    """Return a cheap summary that changes when a task is added, deleted or changes status, but not as one runs."""
    at_rest = func.sum(case((col(TaskRow.status) != "running", TaskRow.tokens_used)))
    summary = select(TaskRow.status, func.sum(TaskRow.id), func.max(TaskRow.updated_at), at_rest)
    with reading() as session:
        return [tuple(row) for row in session.exec(summary.group_by(col(TaskRow.status)).order_by(col(TaskRow.status)))]


def _matching(search: str, set_id: int | None, started: bool) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = []
    if words := clean(search).strip():
        texts = (TaskRow.name, TaskRow.description, col(TaskRow.draft)["label"].as_string())
        conditions.append(or_(*(contains(text, words) for text in texts)))
    if set_id is not None:
        users = select(TaskUseRow.task_id).where(TaskUseRow.kind == SetRow.__tablename__, TaskUseRow.item_id == set_id)
        conditions.append(col(TaskRow.id).in_(users))
    if started:
        conditions.append(col(TaskRow.status) != "draft")
    return conditions
