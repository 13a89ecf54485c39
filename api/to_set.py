"""Saving a task's conversations to a set: as fixed turns, or as briefs that a model drafts."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.generations import Generation, get_generation
from api.results import known_results
from api.shapes import Body, Id
from core import annotation, llm, sets
from core.written import Number

router = APIRouter(prefix="/tasks/{task_id}", tags=["results"])


class ChosenResults(Body):
    results: list[Number] = Field(min_length=1, description="Ids of this task's results.")
    into: str = Field(description="The set to append to. It is created if it doesn't exist.")
    keep_duplicates: bool = Field(False, description="Keep conversations that are like another, here or in the set.")


class NewTurns(ChosenResults):
    whole: bool = Field(True, description="If false, a turn brings only its earlier turns.")
    keep_recorded: bool = Field(False, description="Keep a log's `actual_output`, and the columns that go with it.")


class NewBriefs(ChosenResults):
    model: str | None = Field(None, description="A stored model's name. By default, the server's default model.")


class AddedTurns(BaseModel):
    set_id: int
    cases: int
    corrected: int = Field(description="Of the cases: those whose reference is a corrected answer.")
    earlier_turns: int = Field(description="Of the cases: those that came only as earlier turns.")
    duplicates: int = Field(description="Conversations that were left out as near-duplicates.")
    corrections_left_out: int = Field(description="Corrected answers in those.")


@router.post("/add-to-set")
def add_to_set(task_id: Id, given: NewTurns) -> AddedTurns:
    """Add these results' conversations to a set's draft, as fixed turns."""
    options = given.model_dump(include={"whole", "keep_duplicates", "keep_recorded"})
    return AddedTurns(
        **vars(annotation.add_to_set(task_id, known_results(task_id, given.results), _target(given), **options))
    )


@router.post("/draft-briefs", status_code=202)
def draft_briefs(task_id: Id, given: NewBriefs) -> Generation:
    """Have a model draft a scenario from each of these results' conversations. Follow it under `/generations`."""
    model_id = llm.named_or_default(given.model)
    ids, target = known_results(task_id, given.results), _target(given)
    return get_generation(
        annotation.draft_briefs(task_id, ids, target, model_id, keep_duplicates=given.keep_duplicates)
    )


def _target(given: ChosenResults) -> int | str:
    return existing.id if (existing := sets.named(given.into)) else given.into
