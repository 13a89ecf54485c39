"""The tables that show how good the outputs are."""

import math
from dataclasses import replace
from typing import Any

from core.annotation.results import ResultFilter
from core.reports.breakdown import Breakdown, breakdown, categories
from core.reports.drilldown import counted, counted_unit, in_band, in_group, single_unit
from core.reports.headline import SOURCE_NAMES, Figure, headline_figures, other_figures
from core.reports.nouns import Nouns
from core.reports.rates import Rate
from core.reports.report import Report
from core.reports.scores import BANDS, Scores
from core.reports.tables import Cell, Table, TableColumn
from core.reports.verdict_counts import BASIS_NAMES
from core.translations import _

#: The values of k that a table has room for.
MOST_RUNS_SHOWN = 10


def pass_rates(report: Report) -> list[Table]:
    """Return the table of each variant's headline figure."""
    return [_figures(report, _("Pass rate"), headline_figures(report))]


def other_rates(report: Report) -> list[Table]:
    figures = other_figures(report)
    meanings = {
        "corrections": _(
            "“Corrected by people” takes people's verdict where they gave one, and the machine's for all the rest. "
            "The judge's mistakes on the results that nobody read are still in it."
        ),
        "machine": _("“Machine” takes the evaluators' verdicts alone. Gates always go by those."),
    }
    notes = [meaning for source, meaning in meanings.items() if any(each.source == source for each in figures)]
    return [replace(_figures(report, _("Other rates"), figures), notes=notes, folded=True)]


def evaluators(report: Report) -> list[Table]:
    columns = [
        TableColumn(_("Evaluator"), "text"),
        TableColumn(_("Variant"), "text"),
        TableColumn(_("Mean score"), "score"),
    ]
    columns += [TableColumn(_("Pass rate"), "share"), TableColumn(_("Passed")), TableColumn(_("Not passed"))]
    columns += [TableColumn(_("Not applicable")), TableColumn(_("Evaluator errors"))]
    if corrected := any(each.corrected for each in report.scores):
        columns += [TableColumn(_("Scores corrected")), TableColumn(_("Corrected mean"), "score")]
        columns.append(TableColumn(_("Pass rate after correction"), "share"))
    # Last, so that the other columns stay where formulas and scripts expect them.
    columns.append(TableColumn(_("95% interval of the mean"), "score_range"))

    def has_no_rate(scores: Scores) -> bool:
        spec = report.plan.evaluators[scores.evaluator].spec
        return spec.is_measure and spec.scale.threshold is None

    def row(scores: Scores) -> list[Any]:
        rate = None if has_no_rate(scores) else scores.pass_rate
        its = ResultFilter(variant=scores.variant, evaluator=scores.evaluator, unit=single_unit(report.nouns))
        return [
            *(evaluator_name(report, scores.evaluator), report.names[scores.variant], scores.mean, rate),
            Cell(scores.passed, its.but(outcome="passed")),
            Cell(scores.failed, its.but(outcome="failed")),
            Cell(scores.not_applicable, its.but(outcome="not_applicable")),
            Cell(scores.errors, its.but(outcome="error"), "bad" if scores.errors else ""),
            *((scores.corrected, scores.corrected_mean, scores.corrected_pass_rate) if corrected else ()),
            report.score_intervals.get((scores.evaluator, scores.variant)),
        ]

    note = _("Scores are the evaluators' own, put on a scale of 0 to 1 where higher is better. An error is never a 0.")
    measures = _("A measure such as recall is read by its mean, and has a pass rate only if you set its threshold.")
    notes = [note, measures] if any(map(has_no_rate, report.scores)) else [note]
    return [Table(_("Evaluators"), columns, [row(each) for each in report.scores], notes)]


def distributions(report: Report) -> list[Table]:
    columns = [TableColumn(_("Evaluator"), "text"), TableColumn(_("Variant"), "text")]
    unit = single_unit(report.nouns)
    rows = [
        [
            *(evaluator_name(report, each.evaluator), report.names[each.variant]),
            *(Cell(n, in_band(each.variant, each.evaluator, band, unit)) for band, n in enumerate(each.distribution)),
        ]
        for each in report.scores
    ]
    return [
        Table(_("Distribution of scores"), columns + [TableColumn(f"{low:g}–{high:g}") for low, high in BANDS], rows)
    ]


def conversations(report: Report) -> list[Table]:
    if report.plan.by_conversation:
        # The pass rate itself says it.
        return []
    rows = [
        [report.names[index], str(BASIS_NAMES[on.basis]), *_rate(on.whole_conversations[index], None)]
        for index in range(len(report.whole_conversations))
        for on in report.bases
    ]
    note = _("A conversation passes whole when every one of its turns passes. Each repeat counts once.")
    return [Table(_("Conversations passed whole"), [*_variant_and_basis(), *_rate_columns()], rows, [note])]


def repeats(report: Report) -> list[Table]:
    """Return the table of pass^k."""
    if not report.plan.several_runs or not (most := max(len(curve) for on in report.bases for curve in on.pass_k)):
        return []
    shown = [k for k in range(1, most + 1) if k in (1, most) or k % math.ceil(most / MOST_RUNS_SHOWN) == 0]
    rows = [
        [
            *(name, str(BASIS_NAMES[on.basis])),
            *(on.pass_k[index][k - 1] if k <= len(on.pass_k[index]) else None for k in shown),
            Cell(on.stability[index].unstable, counted(on, index).but(unstable=True)),
        ]
        for index, name in enumerate(report.names)
        for on in report.bases
    ]
    columns = [*_variant_and_basis(), *(TableColumn(f"k = {k}", "share") for k in shown)]
    unstable = report.nouns
    whole = Nouns.CONVERSATIONS if report.task.conversations < report.task.cases else report.nouns
    if report.plan.trials:
        unstable = whole = Nouns.CASES
    columns.append(TableColumn(_("Unstable {cases}", cases=unstable.cases)))
    note = _(
        "The chance that one of these {cases} passes all of k runs. Unstable ones both passed and failed.",
        cases=whole.cases,
    )
    return [Table(_("Passing every time (pass^k)"), columns, rows, [note])]


def breakdowns(report: Report) -> list[Table]:
    if all(rate.value is None for rate in report.rates):
        return []
    return [grouped(report, breakdown(report.task, report.basis, each)) for each in categories(report.task)]


def grouped(report: Report, found: Breakdown) -> Table:
    unit = counted_unit(report.nouns)
    rows = [
        [group.name, name, *_rate(group.rates[index], in_group(report.basis, index, found.dimension, group, unit))]
        for group in found.groups
        for index, name in enumerate(report.names)
    ]
    note = _(
        "Worst first. Groups shown: {shown:,} of {total:,}. Basis: {basis}.",
        shown=len(found.groups),
        total=found.total,
        basis=BASIS_NAMES[report.basis],
    )
    columns = [TableColumn(found.dimension.name, "text"), TableColumn(_("Variant"), "text"), *_rate_columns()]
    notes = [note]
    if unit and found.dimension.kind == "column":
        notes.append(_("These are counts of conversations. One whose turns have several values counts under each."))
    return Table(_("Breakdown: {name}", name=found.dimension.name), columns, rows, notes)


def evaluator_name(report: Report, index: int) -> str:
    evaluator = report.plan.evaluators[index]
    name = evaluator.name
    whole = evaluator.spec.scope == "conversation"
    if report.task.conversations < report.task.cases and whole != report.plan.by_conversation:
        # Its counts are in another unit than the pass rate's.
        name = _("{name} (by conversation)", name=name) if whole else _("{name} (by turn)", name=name)
    return (
        name
        if index in report.plan.deciding or evaluator.criterion is not None
        else _("{name} (report only)", name=name)
    )


def counts_beside(rate: Rate, results: ResultFilter) -> list[tuple[str, int, ResultFilter]]:
    """List the failed and unscored that have a cause of their own, the agent's errors first."""
    failed = results.but(verdict="fail")
    return [
        (_("Agent errors"), rate.agent_errors + rate.labelled_errors, failed.but(agent_error=True)),
        (_("Not the agent's fault"), rate.faults, results.but(verdict="unscored", fault="any")),
        (_("Flagged"), rate.flagged, failed.but(user_check="flagged")),
        (_("Check failed"), rate.check_errors, failed.but(user_check="error")),
    ]


def _figures(report: Report, title: str, figures: list[Figure]) -> Table:
    rows, beside = [], []
    for figure in figures:
        results = counted(report, figure.variant, figure.basis)
        _value, _interval, passed, failed, unscored = _rate(figure.counts, results)
        # Nobody counted an estimate's passes.
        decided = (None, None) if figure.source == "sample" else (passed, failed)
        name, source = report.names[figure.variant], str(SOURCE_NAMES[figure.source])
        rows.append([name, source, figure.value, figure.interval, *decided, unscored])
        beside.append(counts_beside(figure.counts, results))
    columns = [*_variant_and_basis(), *_rate_columns()]
    for place, column in enumerate(zip(*beside, strict=True)):
        if not place or any(number for _name, number, _results in column):
            columns.append(TableColumn(column[0][0]))
            for row, (_name, number, results) in zip(rows, column, strict=True):
                row.append(Cell(number, results))
    return Table(title, columns, rows)


def _variant_and_basis() -> list[TableColumn]:
    return [TableColumn(_("Variant"), "text"), TableColumn(_("Basis"), "text")]


def _rate_columns() -> list[TableColumn]:
    counts = [TableColumn(_("Passed")), TableColumn(_("Not passed")), TableColumn(_("Unscored"))]
    return [TableColumn(_("Pass rate"), "share"), TableColumn(_("95% interval"), "share_range"), *counts]


def _rate(rate: Rate, results: ResultFilter | None) -> list[Any]:
    counts = {"pass": rate.passed, "fail": rate.failed, "unscored": rate.unscored}
    cells = [Cell(number, results and results.but(verdict=verdict)) for verdict, number in counts.items()]
    return [rate.value, rate.interval, *cells]
