"""The filters that lead from a figure to the results behind it."""

from typing import Any

from core.annotation.results import ResultFilter
from core.reports.between import TaskComparison
from core.reports.breakdown import Dimension, Group
from core.reports.scores import BANDS
from core.reports.verdict_counts import Basis


def behind(basis: Basis, variant: int, **more: Any) -> ResultFilter:
    return ResultFilter(variant=variant, basis="corrected" if basis is Basis.PEOPLE else "machine", **more)


def in_group(basis: Basis, variant: int, dimension: Dimension, group: Group) -> ResultFilter:
    if dimension.kind == "column":
        return behind(basis, variant, column=dimension.header, value=group.value)
    return behind(basis, variant, **{"set_id" if dimension.kind == "set" else "turn": group.value})


def against(found: TaskComparison) -> ResultFilter:
    return behind(found.basis, found.variant, versus=found.other_variant, against=found.other.id)


def in_band(variant: int, evaluator: int, band: int) -> ResultFilter:
    low, high = BANDS[band]
    return ResultFilter(variant=variant, evaluator=evaluator, score_from=low, score_below=high if high < 1 else None)
