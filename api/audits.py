"""Checking the judge: people label a random sample without seeing the machine's verdicts."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from api.annotations import AnnotationChange
from api.blind import BlindResult, read_blind
from api.names import By, named
from api.reports import Interval
from api.shapes import Body, Id, Page, Window
from core import annotation, reports, tasks
from core.annotation import audit
from core.errors import NotFound
from core.reports.trust import document
from core.translations import msg
from core.written import Number

router = APIRouter(prefix="/tasks/{task_id}/audit", tags=["trust"])

Work = Annotated[
    audit.Work,
    Query(description="A verdict from anyone; your own, as a second opinion; or people's say on each evaluator."),
]


class Forecast(BaseModel):
    conversations: int
    results: int = Field(description="What it adds to be labelled.")
    margin: float | None = Field(description="Half the width of the corrected rate's interval. Null with too few.")
    margin_alone: float | None = Field(description="The same, from the labels alone.")
    wrong: float = Field(description="The share of the machine's verdicts that it takes to be wrong.")


class NewAuditSample(Body):
    conversations: Number = Field(description="In all, with those that are drawn already.")


class Agreement(BaseModel):
    agreement: float | None
    interval: Interval
    kappa: float | None
    both_pass: int
    both_fail: int
    too_generous: int = Field(description="The machine passed what people failed.")
    too_strict: int
    disputed: int
    conversations: int
    unsaid: int = Field(description="Results that lack people's say on this evaluator. With any, there are no figures.")

    @staticmethod
    def of(found: audit.Agreement) -> "Agreement":
        return Agreement(**document.agreement_json(found), unsaid=found.unsaid)


class CorrectedRate(BaseModel):
    name: str = Field(description="The variant's.")
    pass_rate: float | None = Field(description="Null with too few labels.")
    interval: Interval
    conversations: int
    results: int


class Audit(BaseModel):
    conversations: int
    results: int
    labelled: int
    variants: list[CorrectedRate]
    verdict: Agreement
    evaluators: dict[str, Agreement]
    waiting: bool = Field(description="The task is running again, so no label counts for now.")
    rescored: bool = Field(description="The evaluators were changed after the draw.")
    too_small: list[str] = Field(description="The variants with too few conversations for a corrected rate.")


class QueuedResult(BlindResult):
    done: bool


class PeerAgreement(BaseModel):
    subject: Literal["sample", "verdicts", "choices"]
    first: str
    second: str
    shared: int = Field(description="How many both people labelled.")
    same: int
    kappa: float | None


@router.get("/forecasts")
def list_audit_forecasts(task_id: Id) -> list[Forecast]:
    """The next sizes that the task has room for, and how exact each would make the pass rate."""
    return [Forecast(**vars(each)) for each in audit.forecasts(task_id)]


@router.post("")
def draw_audit_sample(task_id: Id, given: NewAuditSample) -> Audit:
    """Draw the sample, or enlarge it. It never shrinks, and can't be drawn anew."""
    audit.draw(task_id, given.conversations)
    return get_audit(task_id)


@router.get("")
def get_audit(task_id: Id) -> Audit:
    """Labels count in the order of the queue, up to the first that is missing."""
    report = reports.report(task_id)
    if (found := report.audit) is None:
        raise _not_drawn()
    shown = {
        "variants": [{"name": name, **(document.corrected(report, i) or {})} for i, name in enumerate(report.names)],
        "verdict": Agreement.of(found.verdict),
        "evaluators": {report.plan.evaluators[i].name: Agreement.of(each) for i, each in found.evaluators.items()},
    }
    return Audit.model_validate(vars(found) | shown)


@router.get("/queue")
def list_audit_queue(
    task_id: Id, window: Window, work: Work = "verdicts", done: bool | None = None, by: By = None
) -> Page[QueuedResult]:
    """What there is to label, in the order of the draw. Where a task counts conversations, each is its last turn."""
    with named(by):
        queue = _queue(task_id, work)
    ids = [result_id for result_id, is_done in queue.items() if done in (None, is_done)]
    shown = read_blind(task_id, ids[window.offset : window.offset + window.limit])
    return window.page([QueuedResult(**dict(each), done=queue[each.id]) for each in shown], len(ids))


@router.patch("/queue/{result_id}", status_code=204)
def label_audit_result(task_id: Id, result_id: Id, given: AnnotationChange, by: By = None) -> None:
    """Annotate a result of the queue, in the task's unit, without being shown the machine's verdict in reply."""
    plan = tasks.get(task_id).plan
    if result_id not in _queue(task_id, "verdicts"):
        raise NotFound("result_not_found", msg("The sample has no result {id} to label.", id=result_id))
    with named(by):
        annotation.annotate(task_id, [result_id], given.changes(plan), whole=plan.by_conversation)


@router.get("/peers")
def list_peer_agreement(task_id: Id) -> list[PeerAgreement]:
    """How far each two people agree, outside the sample too."""
    return [PeerAgreement(**vars(each)) for each in audit.peers(task_id)]


def _queue(task_id: int, work: audit.Work) -> dict[int, bool]:
    if not (queue := audit.queue(task_id, work)) and audit.audit(task_id) is None:
        raise _not_drawn()
    return queue


def _not_drawn() -> NotFound:
    return NotFound("no_sample", msg("No sample of this task has been drawn yet."))
