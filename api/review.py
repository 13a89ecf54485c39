"""Reviewing a set's generated cases. Changes go to its draft."""

from dataclasses import replace

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.cases import Case, Deleted, case_of
from api.errors import missing
from api.generations import Generation, get_generation
from api.shapes import Body, Id, Page, Window
from core import generation, sets
from core.generation.flags import Flag
from core.translations import msg
from core.written import Part

router = APIRouter(prefix="/sets/{set_id}", tags=["generations"])


class GeneratedCase(BaseModel):
    case: Case
    review: str = Field(description="unreviewed, accepted or edited.")
    flags: list[Flag] = Field(description="Why it is in doubt, as it reads now.")
    kind: str
    topic: str
    source: str
    quotation: str
    passage: str
    follows: str = Field(description="The query of the turn before.")


class ReviewCounts(BaseModel):
    unreviewed: int
    flagged: int
    all: int
    not_accepted: int = Field(description="What `keep-accepted` would remove: the unreviewed, and their later turns.")


class SeenCase(Part):
    query: str
    reference: str | None


class Acceptance(Body):
    query: str | None = None
    reference: str | None = None
    seen: SeenCase | None = Field(None, description="The case as you read it. Another's edit since then is refused.")


class Coverage(BaseModel):
    """Cases by name, the most first. A topic or document that was planned and has no case counts 0."""

    kinds: dict[str, int]
    topics: dict[str, int]
    documents: dict[str, int]


@router.get("/generation")
def get_latest_generation(set_id: Id) -> Generation:
    """The last one that wrote to this set, which may be under way or paused."""
    if (found := generation.latest(sets.get(set_id).id)) is None:
        raise missing(msg("generation"))
    return get_generation(found.id)


@router.get("/review")
def list_cases_to_review(set_id: Id, window: Window, show: generation.Show = "unreviewed") -> Page[GeneratedCase]:
    columns, found = sets.get(set_id).columns, generation.to_review(set_id, show, window.offset, window.limit)
    shown = [GeneratedCase(**vars(each) | {"case": case_of(each.case, columns), "flags": each.flags}) for each in found]
    return window.page(shown, generation.review_counts(set_id)[show])


@router.get("/review/counts")
def count_cases_to_review(set_id: Id) -> ReviewCounts:
    counts = {str(show): number for show, number in generation.review_counts(set_id).items()}
    return ReviewCounts(**counts, not_accepted=len(generation.not_accepted(set_id)))


@router.post("/review/{case_id}/accept")
def accept_case(set_id: Id, case_id: Id, given: Acceptance | None = None) -> Case:
    """As it is, or with another query or reference."""
    given, case = given or Acceptance(), generation.rejected_with(set_id, case_id)[0]
    seen = replace(case, **given.seen.model_dump()) if given.seen else case
    return case_of(generation.accept(set_id, seen, given.query, given.reference), sets.get(set_id).columns)


@router.post("/review/{case_id}/reject")
def reject_case(set_id: Id, case_id: Id) -> Deleted:
    """The later turns of its conversation go with it."""
    return Deleted(deleted=generation.reject(set_id, case_id))


@router.post("/review/keep-accepted")
def keep_accepted_cases(set_id: Id) -> Deleted:
    """Remove the unreviewed cases, and the turns that follow them."""
    return Deleted(deleted=generation.keep_accepted(set_id))


@router.get("/coverage")
def get_coverage(set_id: Id) -> Coverage:
    return Coverage(**vars(generation.coverage(set_id)))
