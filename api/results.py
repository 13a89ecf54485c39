"""A task's results, each as a line of its .jsonl download."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from api.errors import as_core
from api.shapes import CaseAttachment, Id, Page, Search, Window
from core import annotation, tasks
from core.annotation import results
from core.conversations import Ending, Mistake
from core.errors import AssayError
from core.reports.downloads.lines import records
from core.translations import msg

router = APIRouter(prefix="/tasks/{task_id}/results", tags=["results"])

Verdict = Literal["pass", "fail", "unscored"]
Checked = Literal["clear", "flagged", "error"]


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


class ResultToolCall(Published):
    name: str
    arguments: Any
    result: str | None
    error: str | None


class ResultPassage(Published):
    text: str
    source: str | None
    score: float | None
    id: str | None = Field(None, description="Only where the agent gave one.", exclude_if=lambda given: given is None)


class ResultTurn(Published):
    query: str
    output: str | None = Field(description="Null if no answer came.")
    tool_calls: list[ResultToolCall] | None
    context: list[ResultPassage] | None
    latency_ms: int | None


class ResultUserCheck(Published):
    state: Checked
    mistake: Mistake | None
    turn: int | None = Field(description="From 1: the turn whose query holds `quote`.")
    quote: str | None
    reason: str | None
    error: str | None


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
    tool_calls: list[ResultToolCall] | None = Field(description="Null if unknown, and empty if there were none.")
    context: list[ResultPassage] | None = Field(description="The retrieved passages. Null if unknown.")
    attachments: list[CaseAttachment]
    fields: dict[str, str | None] | None = Field(description="Further output fields. Null without an output.")
    reasoning: str | None
    state: Any = Field(description="The state hook's reply, on a conversation's last turn.")
    transcript: list[ResultTurn] | None = Field(description="Of a scenario.")
    ended: Ending | None = Field(description="Of a scenario.")
    fault: Literal["hook", "user_error", "no_earlier_output"] | None = Field(
        description="Set if `error` is a hook's or the simulated user's, and so not the agent's."
    )
    user_check: ResultUserCheck | None = Field(description="Of a failed scenario whose simulated user was checked.")
    conversation: int = Field(description="Its conversation's number in the task, from 0.")
    conversation_verdict: Verdict | None = Field(
        description="The machine's, for this run of the conversation. Null unless the task's rates count conversations."
    )
    conversation_corrected_verdict: Verdict | None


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
    fault: Literal["any", "hook", "user_error", "no_earlier_output"] | None = None,
    ended: Ending | None = None,
    user_check: Checked | None = None,
    unit: Annotated[
        Literal["result", "conversation"],
        Query(description="By conversation, each run is listed as its last turn, and `verdict` is the run's."),
    ] = "result",
) -> Page[Result]:
    """In the set's order. Every filter that is given must hold."""
    task = tasks.get(task_id)
    plan = task.plan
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
        "unit": unit,
        "fault": fault,
        "ended": ended,
        "user_check": user_check,
    }
    wanted = as_core(results.ResultFilter, filters)
    found = results.page(task_id, wanted, offset=window.offset, limit=window.limit)
    return window.page([Result(**each) for each in records(task, found)], results.count(task_id, wanted))


@router.get("/{result_id}")
def get_result(task_id: Id, result_id: Id) -> Result:
    return Result(**records(tasks.get(task_id), [annotation.read_case(task_id, result_id).own.result])[0])


def evaluators_of(plan: tasks.Plan) -> dict[str, int]:
    return {each.name: index for index, each in plan.scoring.items()}


def index_of(name: str, known: Mapping[str, int]) -> int:
    if name not in known:
        raise AssayError(
            "unknown_name", msg("This task has no “{name}”. It has: {names}.", name=name, names=", ".join(known))
        )
    return known[name]
