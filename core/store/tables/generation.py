"""The table of a generation's steps so far. Its request and its result are kept on its job."""

from typing import Any

from sqlmodel import SQLModel

from core.store.columns import json_field, text_field
from core.store.tables.base import owner


class GenerationStepRow(SQLModel, table=True):
    __tablename__ = "generation_steps"

    job_id: int = owner("jobs", primary_key=True)
    #: "documents", "topics", "material", "round 1", "batch 1.4" and so on.
    name: str = text_field(primary_key=True)
    outcome: dict[str, Any] = json_field()
