"""What people say of a result. Each has their own annotation, and its history is kept.

A run's tool calls can also be taken as what its case expects.
"""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from api.names import By, named
from api.results import Annotation, Result, evaluators_of, get_result, index_of
from api.shapes import Body, Id
from core import annotation, tasks
from core.reports.downloads.lines import annotation_json

router = APIRouter(prefix="/tasks/{task_id}/results/{result_id}", tags=["results"])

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

    def changes(self, plan: tasks.Plan) -> dict[str, str | None]:
        """Return the fields as core takes them."""
        changes = self.model_dump(exclude={"scores"}, exclude_unset=True)
        if self.tags is not None:
            changes["tags"] = ",".join(self.tags)
        known = evaluators_of(plan)
        for name, score in self.scores.items():
            changes[annotation.score_field(index_of(name, known))] = None if score is None else str(score)
        return changes


@router.patch("/annotation")
def annotate(task_id: Id, result_id: Id, given: AnnotationChange, by: By = None, conversation: Whole = False) -> Result:
    changes = given.changes(tasks.get(task_id).plan)
    with named(by):
        annotation.annotate(task_id, [result_id], changes, whole=conversation)
    return get_result(task_id, result_id)


@router.delete("/annotation", status_code=204)
def withdraw_annotation(task_id: Id, result_id: Id, by: By = None, conversation: Whole = False) -> None:
    """Take back all that you said of this result."""
    with named(by):
        annotation.withdraw(task_id, [result_id], whole=conversation)


@router.get("/annotation-history")
def list_annotation_history(task_id: Id, result_id: Id) -> list[Annotation]:
    """Every change that anybody made, oldest first. An empty annotation is a withdrawal."""
    plan, side = tasks.get(task_id).plan, annotation.read_case(task_id, result_id).own
    return [Annotation(**annotation_json(plan, each)) for each in side.history]


class Expectation(BaseModel):
    """One cell of a set's draft, and what a run's tool calls make of it."""

    evaluator: str
    set_id: int
    case_id: int = Field(description="For an evaluator of whole conversations, the last turn's.")
    column: str
    old: str | None = Field(description="What is replaced.")
    new: str
    changed: bool = Field(description="The cell or a query in the draft is no longer what the task ran.")
    stamp: str

    @staticmethod
    def of(evaluator: str, found: annotation.Expectation) -> "Expectation":
        return Expectation.model_validate(vars(found) | {"evaluator": evaluator, "column": found.header})


class NewExpectation(Body):
    evaluator: str
    stamp: str | None = Field(None, description="From the preview. Needed if it says that the draft has `changed`.")


@router.get("/expectations")
def preview_expectations(task_id: Id, result_id: Id, evaluator: str | None = None) -> list[Expectation]:
    """What this run's calls would replace, for each evaluator that reads expected calls from a column, or for one."""
    plan = tasks.get(task_id).plan
    annotation.read_case(task_id, result_id)
    asked = annotation.expecting(plan) if evaluator is None else [index_of(evaluator, evaluators_of(plan))]
    return [
        Expectation.of(plan.evaluators[index].name, annotation.preview_expectation(task_id, result_id, index))
        for index in asked
    ]


@router.post("/expectations")
def use_as_expectation(task_id: Id, result_id: Id, given: NewExpectation) -> Expectation:
    """Write this run's calls to the set's draft, in the cell from which the evaluator reads expected calls."""
    index = index_of(given.evaluator, evaluators_of(tasks.get(task_id).plan))
    return Expectation.of(given.evaluator, annotation.use_as_expectation(task_id, result_id, index, given.stamp))
