"""A task against another, on the cases that they share."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from api.figures import Basis, RateDifference
from api.reports import ScoreDifference
from api.results import index_of, variants_of
from api.shapes import Id
from core import reports, tasks
from core.errors import AssayError
from core.reports.between import compare_measures
from core.reports.document import measure_json
from core.translations import msg

router = APIRouter(prefix="/tasks/{task_id}", tags=["reports"])


class MeasureDifference(ScoreDifference):
    """Of an evaluator's mean score or macro F1, of latency, or of cost."""

    kind: str
    pairs: int
    baseline_value: float | None
    variant_value: float | None


class ComparedVariant(RateDifference):
    variant: str
    baseline: str = Field(description="The other task's variant.")
    basis: Basis = Field(description="The machine's, unless people labelled both sides whole.")
    pass_rate: float | None = Field(description="Over the pairs.")
    baseline_pass_rate: float | None
    measures: list[MeasureDifference]


class TaskComparison(BaseModel):
    against: str
    against_id: int
    unit: tasks.Unit
    summary: list[str]
    shared: int
    only_here: int
    only_there: int
    differing_evaluators: list[str] = Field(description="The deciding ones that the two tasks don't have alike.")
    differing_user: bool = Field(description="Different simulated users played.")
    variants: list[ComparedVariant]


@router.get("/comparison")
def compare_with_task(
    task_id: Id,
    against: Annotated[str | None, Query(description="A task's name. By default, the run that this repeats.")] = None,
    variant: Annotated[
        str | None, Query(description="The other task's. By default, the one of the same name, or else the first.")
    ] = None,
) -> TaskComparison:
    report = reports.report(task_id)
    if (other := reports.previous_run(report.task) if against is None else tasks.named(against)) is None:
        raise AssayError("invalid_request", msg("{field} is required.", field="against"))
    versus = None if variant is None else index_of(variant, variants_of(other.plan))
    found = reports.compare_tasks(task_id, other.id, versus)
    measures = compare_measures(report.task, found)
    variants = [
        ComparedVariant(
            **dict(RateDifference.of(each.difference)),
            variant=report.names[each.variant],
            baseline=other.plan.variants[each.other_variant].name,
            basis=each.basis.value,
            pass_rate=each.rate,
            baseline_pass_rate=each.other_rate,
            measures=[
                MeasureDifference(**measure_json(report, one), kind=one.measure.kind)
                for one in measures
                if one.variant == each.variant
            ],
        )
        for each in found
    ]
    told = {"against": other.name, "against_id": other.id, "summary": reports.phrases.task_sentences(report, found)}
    return TaskComparison.model_validate(vars(found[0]) | told | {"variants": variants})
