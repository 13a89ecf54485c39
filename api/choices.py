"""People's choice of the better of two variants' outputs, with the variants' names hidden."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from api.blind import BlindResult, read_blind
from api.names import By, named
from api.results import index_of, variants_of
from api.shapes import Body, Id
from core import annotation, tasks
from core.annotation import Better, results
from core.errors import AssayError, NotFound
from core.translations import msg
from core.written import LARGEST, Number

router = APIRouter(prefix="/tasks/{task_id}/choices", tags=["results"])


class Pair(BaseModel):
    """Which variant is `a` is as good as random, but the same each time for one person."""

    a: BlindResult
    b: BlindResult
    better: Better | None = Field(description="Your choice so far.")
    number: int = Field(description="From 1, in the set's order.")
    total: int
    done: int = Field(description="The pairs that you have chosen in.")
    back: int | None = Field(description="What `at` takes for the pair before.")
    next: int | None


class Choice(Body):
    a: Number = Field(description="A result's id.")
    b: Number = Field(description="That of another variant, for the same case and repeat.")
    better: Better | None = Field(description="Null withdraws your choice.")


class ChoiceCounts(BaseModel):
    """Pairs by their majority's choice. `wins` are the variant's, and a split vote is a tie."""

    baseline: str
    variant: str
    wins: int
    losses: int
    ties: int


@router.get("")
def count_choices(task_id: Id) -> list[ChoiceCounts]:
    names = list(variants_of(tasks.get(task_id).plan))
    counted = sorted(annotation.chosen(task_id).items())
    return [ChoiceCounts(baseline=names[one], variant=names[other], **vars(each)) for (one, other), each in counted]


@router.get("/pair")
def get_pair(
    task_id: Id,
    variant: Annotated[
        list[str] | None, Query(min_length=2, max_length=2, description="Give it twice. By default, the first two.")
    ] = None,
    at: Annotated[int | None, Query(ge=1, le=LARGEST, description="A pair's `next` or `back`.")] = None,
    by: By = None,
) -> Pair:
    """The first pair in which you haven't chosen, or else the first of all."""
    known = variants_of(tasks.get(task_id).plan)
    if len(pair := sorted({index_of(name, known) for name in variant or list(known)[:2]})) < 2:
        raise AssayError("choice_invalid", msg("A choice is between two variants' outputs for one case."))
    with named(by):
        found = annotation.blind_pair(task_id, results.EVERY, (pair[0], pair[1]), at)
    if found is None or at not in (None, found.step.result_id):
        raise NotFound("result_not_found", msg("No case has both outputs and matches."))
    a, b = read_blind(task_id, [found.a.result.id, found.b.result.id])
    return Pair(a=a, b=b, better=found.better, **vars(found.step))


@router.put("", status_code=204)
def choose_better(task_id: Id, given: Choice, by: By = None) -> None:
    a, b = (annotation.read_case(task_id, each).own.result for each in (given.a, given.b))
    with named(by):
        annotation.choose_better(task_id, a, b, given.better)
