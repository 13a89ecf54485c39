"""A pass rate and a difference of two, with the keys that a report gives them."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from api.reports import Interval
from core import reports, tasks
from core.reports.document import difference_json, rate_json

Basis = Literal["machine", "people"]


class PassRate(BaseModel):
    results: int
    passed: int
    failed: int = Field(description="It includes `agent_errors`.")
    agent_errors: int
    unscored: int
    pass_rate: float | None
    interval: Interval

    @staticmethod
    def of(rate: reports.Rate) -> "PassRate":
        return PassRate(**rate_json(rate))

    @staticmethod
    def by_variant(plan: tasks.Plan, rates: Sequence[reports.Rate]) -> "dict[str, PassRate]":
        return {variant.name: PassRate.of(rate) for variant, rate in zip(plan.variants, rates, strict=True)}


class RateDifference(BaseModel):
    """On the same cases, paired. The baseline is the earlier of the two, or the other task."""

    pairs: int
    only_baseline: int
    only_variant: int
    difference: float | None = Field(description="The variant minus the baseline.")
    interval: Interval
    p_value: float | None
    adjusted_p_value: float | None
    conclusion: Literal["better", "worse", "unclear"]
    detectable_difference: float | None
    cases_needed: int | None

    @staticmethod
    def of(found: reports.Difference) -> "RateDifference":
        return RateDifference(**difference_json(found))
