"""A task's results, each as a line of its .jsonl download."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from api.errors import as_core, missing
from api.shapes import CaseAttachment, Id, Page, Search, Window
from core import annotation, people, tasks
from core.annotation import results
from core.conversations import Ending, Mistake
from core.errors import AssayError, NotFound
from core.reports import trust
from core.reports.downloads.lines import records
from core.translations import msg
from core.written import LARGEST

router = APIRouter(prefix="/tasks/{task_id}/results", tags=["results"])

Verdict = Literal["pass", "fail", "unscored"]
Checked = Literal["clear", "flagged", "error"]
Exchange = Annotated[
    dict[str, Any] | None, Field(description="The `request` as it was sent and the raw `reply`, with keys masked.")
]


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


class ResultExchange(BaseModel):
    exchange: Exchange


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
    column: Annotated[str | None, Query(description="A header. With no `value`, its blank cells.")] = None,
    value: str | None = None,
    assignee: Annotated[str | None, Query(description="The person whose share it is in.")] = None,
    theme: Annotated[int | None, Query(ge=1, le=LARGEST, description="The id of a theme of failures.")] = None,
    audit: Annotated[
        Literal["sample", "disagreed", "lenient", "strict", "both_pass", "both_fail", "disputed"] | None,
        Query(description="A part of the audit: for `evaluator`, or else for the verdict. `lenient` is too generous."),
    ] = None,
) -> Page[Result]:
    """In the set's order. Every filter that is given must hold."""
    task = tasks.get(task_id)
    plan = task.plan
    if column is not None:
        index_of(column, dict.fromkeys(plan.headers, 0))
    elif value is not None:
        raise AssayError("invalid_request", msg("{field} is required.", field="column"))
    if theme is not None and theme not in {each.id for each in trust.themes(task_id).themes}:
        raise missing(msg("theme"))
    filters = {
        "text": search or None,
        "variant": None if variant is None else index_of(variant, variants_of(plan)),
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
        "column": column,
        "value": value,
        "assignee": None if assignee is None else assignee_of(task_id, assignee),
        "theme": theme,
        "audit": audit,
    }
    wanted = as_core(results.ResultFilter, filters)
    found = results.page(task_id, wanted, offset=window.offset, limit=window.limit)
    return window.page([Result(**each) for each in records(task, found)], results.count(task_id, wanted))


@router.get("/{result_id}")
def get_result(task_id: Id, result_id: Id) -> Result:
    return Result(**records(tasks.get(task_id), [annotation.read_case(task_id, result_id).own.result])[0])


@router.get("/{result_id}/exchange")
def get_result_exchange(task_id: Id, result_id: Id) -> ResultExchange:
    """Null where nothing was called."""
    return ResultExchange(exchange=annotation.read_case(task_id, result_id).own.exchange)


def known_results(task_id: int, result_ids: list[int]) -> list[int]:
    if unknown := set(result_ids).difference(results.ids(task_id)):
        raise NotFound("result_not_found", msg("This task has no result {id}.", id=min(unknown)))
    return result_ids


def assignee_of(task_id: int, name: str) -> str:
    for share in annotation.shares(task_id):
        if people.name_key(share.person) == people.name_key(name):
            return share.person
    raise NotFound("not_found", msg("“{name}” has no share of this task.", name=name))


def variants_of(plan: tasks.Plan) -> dict[str, int]:
    return {each.name: index for index, each in enumerate(plan.variants)}


def evaluators_of(plan: tasks.Plan) -> dict[str, int]:
    return {each.name: index for index, each in plan.scoring.items()}


def index_of(name: str, known: Mapping[str, int]) -> int:
    if name not in known:
        raise AssayError(
            "unknown_name", msg("This task has no “{name}”. It has: {names}.", name=name, names=", ".join(known))
        )
    return known[name]
