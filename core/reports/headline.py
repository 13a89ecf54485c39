"""The one pass rate that a report gives each variant: the best estimate that there is."""

from dataclasses import dataclass
from typing import Literal

from core.reports.rates import Rate, labelling
from core.reports.report import Report
from core.reports.verdict_counts import BASIS_NAMES, Basis
from core.statistics import Interval
from core.translations import Message, msg

#: The best first.
Source = Literal["labels", "sample", "corrections", "machine"]
SOURCE_NAMES: dict[Source, Message] = {
    "labels": msg("Labelled by people"),
    "sample": msg("Estimated from a sample"),
    "corrections": BASIS_NAMES[Basis.PEOPLE],
    "machine": BASIS_NAMES[Basis.MACHINE],
}


@dataclass(frozen=True)
class Figure:
    """One of a variant's pass rates."""

    variant: int
    source: Source
    value: float | None
    interval: Interval | None
    #: The verdicts that it rests on, and whose they are. An estimate starts from the machine's.
    counts: Rate
    basis: Basis
    #: For an estimate, the labelled results that it comes from.
    sampled: int = 0


def headline_figures(report: Report) -> list[Figure]:
    """Return the best pass rate figure for each variant."""
    return [_figures(report, variant)[0] for variant in range(len(report.names))]


def other_figures(report: Report) -> list[Figure]:
    return [figure for variant in range(len(report.names)) for figure in _figures(report, variant)[1:]]


def _figures(report: Report, variant: int) -> list[Figure]:
    """List a variant's pass rates, the best first. A report on the machine's basis has that rate alone."""
    if report.basis is not Basis.PEOPLE:
        return [_counted(report, variant, "machine")]
    if not report.plan.deciding:
        return [_counted(report, variant, "labels")]
    machine = _counted(report.machine, variant, "machine")
    if not report.partial and labelling(report.task, variant).whole:
        # Nothing is left to estimate.
        return [_counted(report, variant, "labels"), machine]
    counted = [_counted(report, variant, "corrections"), machine]
    if report.audit and (sample := report.audit.variants[variant]).estimate:
        return [Figure(variant, "sample", *sample.estimate, machine.counts, Basis.MACHINE, sample.results), *counted]
    return counted


def _counted(report: Report, variant: int, source: Source) -> Figure:
    rate = report.rates[variant]
    return Figure(variant, source, rate.value, rate.interval, rate, report.basis)
