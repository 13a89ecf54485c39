"""Labels for many results at once: given alike, or taken over from earlier tasks."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.annotations import AnnotationChange, Whole
from api.names import By, named
from api.results import Annotation, known_results
from api.shapes import Body, Id, Page, Window
from core import annotation, tasks
from core.errors import NotFound
from core.reports.downloads.lines import annotation_json
from core.translations import msg
from core.written import Number

router = APIRouter(prefix="/tasks/{task_id}", tags=["results"])


class AnnotationsChange(Body):
    results: list[Number] = Field(min_length=1)
    annotation: AnnotationChange = AnnotationChange()
    add_tags: list[str] = Field([], description="Beside those that you gave each result before.")


class ChangedResults(BaseModel):
    changed: int


class OfferedLabel(BaseModel):
    result_id: int
    query: str = Field(description="Its start.")
    task: str = Field(description="The earlier one.")
    annotations: list[Annotation]


class TakenOffers(Body):
    results: list[Number] | None = Field(None, min_length=1, description="By default, all that are offered.")


@router.patch("/annotations")
def annotate_results(
    task_id: Id, given: AnnotationsChange, by: By = None, conversation: Whole = False
) -> ChangedResults:
    """All of them or none."""
    ids, changes = known_results(task_id, given.results), given.annotation.changes(tasks.get(task_id).plan)
    with named(by):
        changed = annotation.annotate(task_id, ids, changes, ",".join(given.add_tags), whole=conversation)
    return ChangedResults(changed=changed)


@router.get("/tags")
def list_tags(task_id: Id) -> list[str]:
    """Those in use, the commonest first."""
    return annotation.tags(tasks.get(task_id).id)


@router.get("/offered-labels")
def list_offered_labels(task_id: Id, window: Window) -> Page[OfferedLabel]:
    """For results that nobody has annotated here, whose case and output were annotated in an earlier task."""
    plan = tasks.get(task_id).plan

    def shown(offer: annotation.Offer) -> OfferedLabel:
        said = [Annotation(**annotation_json(plan, each)) for each in offer.annotations]
        return OfferedLabel(result_id=offer.result_id, query=offer.query, task=offer.task_name, annotations=said)

    return window.cut(annotation.offers(task_id), shown)


@router.post("/offered-labels/accept")
def accept_offered_labels(task_id: Id, given: TakenOffers | None = None) -> ChangedResults:
    """Each is copied under the name of the person who gave it."""
    ids = set(given.results) if given and given.results else None
    if ids and (unknown := ids - {each.result_id for each in annotation.offers(task_id)}):
        raise NotFound("result_not_found", msg("No label is offered for result {id}.", id=min(unknown)))
    return ChangedResults(changed=annotation.accept_offers(task_id, ids))
