"""A task as it is asked for, in the words of a task file. Its sets, agents and models are stored ones."""

from pydantic import Field

from api.shapes import Body
from core import tasks
from core.tasks.description import Description, DescriptionReader
from core.written import Number, Part


class Filter(Part):
    column: str
    values: list[str | None]


class Sample(Part):
    conversations: Number
    seed: int = Field(0, ge=0, le=2**31 - 1)


class NewTask(Body, Description, coerce_numbers_to_str=False):
    # These narrow the task file's bounds to numbers that any JSON client can hold.
    filter: Filter | None = None  # type: ignore[assignment]
    sample: Sample | None = None  # type: ignore[assignment]
    concurrency: Number | None = None  # type: ignore[assignment]
    repeats: Number = 1
    token_budget: int | None = Field(None, ge=1, le=2**53)


def draft_of(given: NewTask) -> tasks.TaskDraft:
    return DescriptionReader().draft(given)
