"""The filters that lead from a figure to the results behind it."""

from typing import Any

from core.annotation.results import ResultFilter
from core.reports.between import TaskComparison
from core.reports.breakdown import Dimension, Group
from core.reports.nouns import Nouns
from core.reports.report import Report
from core.reports.scores import BANDS
from core.reports.verdict_counts import Basis
from core.tasks import Unit


def behind(basis: Basis, variant: int, **more: Any) -> ResultFilter:
    return ResultFilter(variant=variant, basis="corrected" if basis is Basis.PEOPLE else "machine", **more)


def counted_unit(nouns: Nouns) -> Unit | None:
    """Return the unit that a link from a rate names. Only scripted conversations can be listed in two ways."""
    return "conversation" if nouns is Nouns.CONVERSATIONS else None


def single_unit(nouns: Nouns) -> Unit | None:
    """Return the unit that a link from a count of scores, errors or pairs names."""
    return "result" if nouns is Nouns.CONVERSATIONS else None


def counted(report: Report, variant: int, basis: Basis | None = None) -> ResultFilter:
    """Lead to what a variant's rate counts."""
    return behind(basis or report.basis, variant, unit=counted_unit(report.nouns))


def in_group(basis: Basis, variant: int, dimension: Dimension, group: Group, unit: Unit | None = None) -> ResultFilter:
    results = behind(basis, variant, unit=unit)
    if dimension.kind == "column":
        return results.but(column=dimension.header, value=group.value)
    return results.but(**{"set_id" if dimension.kind == "set" else "turn": group.value})


def against(found: TaskComparison) -> ResultFilter:
    unit = counted_unit(found.nouns)
    return behind(found.basis, found.variant, versus=found.other_variant, against=found.other.id, unit=unit)


def in_band(variant: int, evaluator: int, band: int, unit: Unit | None = None) -> ResultFilter:
    low, high = BANDS[band]
    below = high if high < 1 else None
    return ResultFilter(variant=variant, evaluator=evaluator, score_from=low, score_below=below, unit=unit)
