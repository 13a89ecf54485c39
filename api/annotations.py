"""What people say of a result. Each has their own annotation, and its history is kept."""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import Field

from api.results import Result, evaluators_of, get_result, index_of
from api.shapes import Body, Id
from core import annotation, caller, people, tasks
from core.errors import Forbidden
from core.translations import msg

router = APIRouter(prefix="/tasks/{task_id}/results/{result_id}/annotation", tags=["results"])

By = Annotated[str | None, Query(description="Your name, on a server without sign-in.")]
Whole = Annotated[
    bool,
    Query(
        description="In a task that counts conversations: annotate the one that this result is in. The verdict "
        "is given to the whole, and the other fields go to its last turn."
    ),
]


class AnnotationChange(Body):
    """What is left out stays as it is. Null clears a field."""

    verdict: Literal["pass", "fail"] | None = None
    scores: dict[str, float | None] = Field({}, description="By evaluator, each on its own scale.")
    tags: list[str] | None = None
    note: str | None = None
    corrected_output: str | None = None


@router.patch("")
def annotate(task_id: Id, result_id: Id, given: AnnotationChange, by: By = None, conversation: Whole = False) -> Result:
    changes = given.model_dump(exclude={"scores"}, exclude_unset=True)
    if given.tags is not None:
        changes["tags"] = ",".join(given.tags)
    known = evaluators_of(tasks.get(task_id).plan)
    for name, score in given.scores.items():
        changes[annotation.score_field(index_of(name, known))] = None if score is None else str(score)
    with _named(by):
        annotation.annotate(task_id, [result_id], changes, whole=conversation)
    return get_result(task_id, result_id)


@router.delete("", status_code=204)
def withdraw_annotation(task_id: Id, result_id: Id, by: By = None, conversation: Whole = False) -> None:
    """Take back all that you said of this result."""
    with _named(by):
        annotation.withdraw(task_id, [result_id], whole=conversation)


def _named(by: str | None) -> AbstractContextManager[None]:
    me = caller.current()
    if me.name and by is not None and people.name_key(by) != people.name_key(me.name):
        raise Forbidden("forbidden", msg("You are signed in as {name}, and annotate under that name.", name=me.name))
    return caller.acting_as(replace(me, name=me.name or by or ""))
