"""A task's report, as `assay report --json` gives it, and its downloads."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from api.errors import Error
from api.results import Published
from api.shapes import A_FILE, Id, download
from api.tasks import Status, UsedSet
from core import reports, sets, tasks

router = APIRouter(prefix="/tasks/{task_id}", tags=["reports"])

Interval = Annotated[list[float] | None, Field(description="95%, from low to high.")]


class Latency(Published):
    p50: int | None
    p95: int | None


class VariantFigures(Published):
    name: str
    results: int
    passed: int
    failed: int = Field(description="It includes `agent_errors`.")
    agent_errors: int
    unscored: int = Field(description="It includes `faults`.")
    faults: int = Field(description="Unscored because a hook or the simulated user broke.")
    flagged: int | None = Field(description="Failed, with a mistake of the simulated user's. Null without its check.")
    pass_rate: float | None
    interval: Interval
    pass_k: list[float] = Field(description="For k from 1: the chance that k runs of one conversation all pass.")
    latency_ms: Latency


class Preferences(Published):
    """`wins` are the variant's."""

    wins: int
    losses: int
    ties: int
    flipped: int
    errors: int


class ScoreDifference(Published):
    """Of an evaluator's mean score: the variant's minus the baseline's."""

    name: str
    difference: float | None
    interval: Interval
    p_value: float | None
    conclusion: Literal["better", "worse", "unclear"]


class Comparison(Published):
    baseline: str
    variant: str
    pairs: int
    only_baseline: int
    only_variant: int
    difference: float | None = Field(description="The variant minus the baseline.")
    interval: Interval
    p_value: float | None
    conclusion: Literal["better", "worse", "unclear"]
    pairwise: Preferences | None
    evaluators: list[ScoreDifference]


class Gate(BaseModel):
    gate: str
    variant: str
    passed: bool
    message: str
    broken: list[int] = Field(description="The ids of the results that broke since the baseline, or that had to pass.")


class Gates(BaseModel, extra="forbid"):
    """A mistyped one is refused, or it would gate nothing."""

    fail_under: float | None = Field(None, ge=0, le=1, description="A gate: the least pass rate.")
    baseline: str | None = Field(None, description="A gate: the name of a task not to be worse than.")
    against_previous: bool = Field(False, description="A gate: not to be worse than the last good run of its name.")


class Report(Published):
    """The figures are the machine's. Those corrected by people stand under `people`, once there are any."""

    id: int
    name: str
    status: Status
    partial: bool
    reason: Error | None
    unit: tasks.Unit = Field(description="What the rates, comparisons and gates count.")
    summary: list[str] = Field(description="The findings, a sentence each.")
    sets: list[UsedSet]
    variants: list[VariantFigures]
    comparisons: list[Comparison]
    gates: list[Gate] = Field([], description="Only if the task has a gate, or one was asked for.")


@router.get("/report", response_model_exclude_unset=True)
def get_report(task_id: Id, asked: Annotated[Gates, Query()]) -> Report:
    """As far as the task has got. One that hasn't finished passes no gate."""
    baseline_id = None if asked.baseline is None else tasks.named(asked.baseline).id
    gates = reports.check_gates(task_id, baseline_task_id=baseline_id, **asked.model_dump(exclude={"baseline"}))
    return Report(**reports.document(task_id, gates))


@router.get("/download", response_class=FileResponse, responses=A_FILE)
def download_results(task_id: Id, format: Literal["xlsx", "csv", "jsonl", "html"] = "xlsx") -> FileResponse:
    """The file is made while the request waits."""
    return download(sets.file_name(tasks.get(task_id).name, format), partial(reports.write, task_id))
