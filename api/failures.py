"""Why a task fails: the themes that a model finds, the groups that need none, and references to check."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.jobs import Job
from api.shapes import Body, Id, Page, Window
from core import llm, tasks
from core.annotation import results
from core.reports import trust

router = APIRouter(prefix="/tasks/{task_id}", tags=["trust"])


class NewThemes(Body):
    model: str | None = Field(None, description="A stored model's name. By default, the server's default model.")


class Theme(BaseModel):
    id: int = Field(description="`results?theme=` lists what was sorted into it.")
    kind: Literal["named", "agent_errors", "other"]
    name: str
    description: str
    mend: str
    count: int = Field(description="Of its results, those that still fail.")


class Themes(BaseModel):
    themes: list[Theme]
    unanswered: int = Field(description="In `other` for want of a usable answer.")
    since: int = Field(description="Failures that came after the grouping.")
    outdated: bool = Field(description="Re-scoring changed the task's unit, so the themes that were found are gone.")
    job: Job | None = Field(description="The latest grouping.")
    calls_needed: int = Field(description="About how many calls a grouping takes.")


class FailureGroup(BaseModel):
    by: str = Field(description="A column's header, or what else it is grouped by, in words.")
    name: str
    count: int


class FailureGroups(BaseModel):
    failures: int = Field(description="With people's corrections. One may stand in several groups.")
    groups: list[FailureGroup]


class DoubtfulReference(BaseModel):
    query: str
    reference: str
    tasks: int = Field(description="Those that it failed in.")
    tries: int = Field(description="Their variants, in all.")
    conversation: int = Field(description="As in a result.")
    turn: int | None


@router.get("/themes")
def get_themes(task_id: Id) -> Themes:
    found = trust.themes(task_id)
    more = {"job": found.job and Job.of(found.job), "calls_needed": trust.calls_needed(task_id)}
    return Themes.model_validate(vars(found) | more, from_attributes=True)


@router.post("/themes", status_code=202)
def find_themes(task_id: Id, given: NewThemes | None = None) -> Themes:
    """A model groups the failures in the background, in the language of `Accept-Language`. The old themes then go."""
    trust.group_failures(task_id, llm.named_or_default(given.model if given else None))
    return get_themes(task_id)


@router.post("/themes/cancel")
def cancel_themes(task_id: Id) -> Themes:
    """The themes that it had before stay."""
    trust.cancel_grouping(task_id)
    return get_themes(task_id)


@router.get("/failure-groups")
def get_failure_groups(task_id: Id) -> FailureGroups:
    """Where it fails: by evaluator, by kind of error, and by the columns' values with the most failures."""
    task = tasks.get(task_id)
    groups = [FailureGroup(**vars(each)) for each in trust.failure_groups(task)]
    return FailureGroups(failures=results.count(task_id, trust.failures_of(task)), groups=groups)


@router.get("/references-to-check")
def list_references_to_check(task_id: Id, window: Window) -> Page[DoubtfulReference]:
    """The cases that every variant has failed in every task, the most tried first."""
    found, total = trust.references_to_check(task_id, window.offset, window.limit)
    shown = [
        DoubtfulReference(**vars(each), **each.results.model_dump(include={"conversation", "turn"})) for each in found
    ]
    # A page past the end has no row to count from.
    return window.page(shown, total or trust.references_to_check(task_id, 0, 1)[1])
