"""A task's results, each as a line of its .jsonl download."""

from collections.abc import Mapping
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from api.errors import as_core
from api.shapes import Id, Page, Search, Window
from core import annotation, tasks
from core.annotation import results
from core.errors import AssayError
from core.reports.downloads.lines import record
from core.translations import msg

router = APIRouter(prefix="/tasks/{task_id}/results", tags=["results"])

Verdict = Literal["pass", "fail", "unscored"]


class Published(BaseModel, extra="allow"):
    """Also a JSON output of the command line, and so it gains whatever that gains."""


class Score(Published):
    score: float | None = Field(description="From 0 to 1, and higher is better. Null unless it was scored.")
    raw_score: float | None
    reason: str | None
    error: str | None
    state: Literal["scored", "not_applicable", "error"] | None
    passed: bool | None


class Annotation(Published):
    by: str
    at: Annotated[str, Field(json_schema_extra={"format": "date-time"})]
    verdict: Verdict | None
    scores: dict[str, float]
    tags: list[str]
    note: str | None
    corrected_output: str | None


class Result(Published):
    id: int
    set: str
    session_id: str | None
    turn: int | None
    query: str
    reference: str | None
    columns: dict[str, str | None]
    variant: str
    repeat: int
    output: str | None
    error: str | None
    error_kind: str | None
    latency_ms: int | None
    first_token_ms: int | None
    tokens_in: int | None
    tokens_out: int | None
    tokens: int | None
    verdict: Verdict | None = Field(description="The machine's. Null while it waits to be scored.")
    corrected_verdict: Verdict | None
    disputed: bool
    scores: dict[str, Score]
    annotations: list[Annotation]


@router.get("")
def list_results(
    task_id: Id,
    window: Window,
    search: Search = "",
    variant: str | None = None,
    verdict: Annotated[Verdict | None, Query(description="The machine's.")] = None,
    evaluator: Annotated[str | None, Query(description="Whose `outcome` counts. By default, any's.")] = None,
    outcome: Literal["passed", "failed", "error", "not_applicable"] | None = None,
    agent_error: bool | None = None,
    annotation: Literal["annotated", "unannotated", "disputed", "overruled"] | None = None,
    tag: str | None = None,
) -> Page[Result]:
    """In the set's order. Every filter that is given must hold."""
    plan = tasks.get(task_id).plan
    variants = {each.name: index for index, each in enumerate(plan.variants)}
    filters = {
        "text": search or None,
        "variant": None if variant is None else index_of(variant, variants),
        "basis": "machine",
        "verdict": verdict,
        "evaluator": None if evaluator is None else index_of(evaluator, evaluators_of(plan)),
        "outcome": outcome,
        "agent_error": agent_error,
        "annotation": annotation,
        "tag": tag,
    }
    wanted = as_core(results.ResultFilter, filters)
    found = results.page(task_id, wanted, offset=window.offset, limit=window.limit)
    return window.page([Result(**record(plan, each)) for each in found], results.count(task_id, wanted))


@router.get("/{result_id}")
def get_result(task_id: Id, result_id: Id) -> Result:
    return Result(**record(tasks.get(task_id).plan, annotation.read_case(task_id, result_id).own.result))


def evaluators_of(plan: tasks.Plan) -> dict[str, int]:
    return {each.name: index for index, each in plan.scoring.items()}


def index_of(name: str, known: Mapping[str, int]) -> int:
    if name not in known:
        raise AssayError(
            "unknown_name", msg("This task has no “{name}”. It has: {names}.", name=name, names=", ".join(known))
        )
    return known[name]
