"""Tables for people's annotations of results, their choices between outputs, and their assignments."""

from datetime import datetime

from sqlalchemy import Index, column
from sqlmodel import SQLModel

from core.store.columns import json_field, text_field
from core.store.tables.base import Authored, owner, table_args, unique_where


class AnnotationRow(Authored, table=True):
    """All that one person says of one result. A change adds a row and supersedes the last, which is the history."""

    __tablename__ = "annotations"
    __table_args__ = table_args(
        unique_where("uq_annotations_current", column("superseded_at").is_(None), "result_id", "created_by"),
        Index(None, "result_id"),
    )

    task_id: int = owner("tasks", index=True)
    result_id: int = owner("results")
    superseded_at: datetime | None = None
    #: pass or fail.
    verdict: str | None = text_field(default=None)
    #: Corrected scores on each evaluator's own scale, by the evaluator's index in the plan.
    scores: dict[str, float] = json_field(default_factory=dict)
    tags: list[str] = json_field(default_factory=list)
    note: str | None = text_field(default=None)
    corrected_output: str | None = text_field(default=None)
    #: "workbook" or "earlier_task", when it wasn't typed in a page.
    source: str | None = text_field(default=None)


class ChoiceRow(Authored, table=True):
    """Which of two variants' outputs one person finds better. Its history is kept as an annotation's is."""

    __tablename__ = "choices"
    __table_args__ = table_args(
        unique_where("uq_choices_current", column("superseded_at").is_(None), "first_id", "second_id", "created_by"),
    )

    task_id: int = owner("tasks", index=True)
    #: The result of the variant with the lower index.
    first_id: int = owner("results", index=True)
    second_id: int = owner("results", index=True)
    superseded_at: datetime | None = None
    #: first, second or tie; None once withdrawn.
    winner: str | None = text_field(default=None)


class AssignmentRow(SQLModel, table=True):
    """Who is to annotate a result."""

    __tablename__ = "assignments"
    __table_args__ = (Index(None, "task_id", "person"),)

    result_id: int = owner("results", primary_key=True)
    task_id: int = owner("tasks")
    person: str = text_field()
