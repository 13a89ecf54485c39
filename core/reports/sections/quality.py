"""The tables that show how good the outputs are."""

from typing import Any

from core.annotation.results import ResultFilter
from core.reports.breakdown import Breakdown, breakdown, categories
from core.reports.drilldown import behind, in_band, in_group
from core.reports.headline import SOURCE_NAMES, Figure, headline_figures, other_figures
from core.reports.rates import Rate
from core.reports.report import Report
from core.reports.scores import BANDS, Scores
from core.reports.tables import Cell, Table, TableColumn
from core.reports.verdict_counts import BASIS_NAMES
from core.translations import _


def pass_rates(report: Report) -> list[Table]:
    """Return the table of each variant's headline figure."""
    return [Table(_("Pass rate"), _figure_columns(), [_figure(report, each) for each in headline_figures(report)])]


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
    return [Table(_("Other rates"), _figure_columns(), [_figure(report, each) for each in figures], notes, folded=True)]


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

    def row(scores: Scores) -> list[Any]:
        its = ResultFilter(variant=scores.variant, evaluator=scores.evaluator)
        return [
            *(evaluator_name(report, scores.evaluator), report.names[scores.variant], scores.mean, scores.pass_rate),
            Cell(scores.passed, its.but(outcome="passed")),
            Cell(scores.failed, its.but(outcome="failed")),
            Cell(scores.not_applicable, its.but(outcome="not_applicable")),
            Cell(scores.errors, its.but(outcome="error"), "bad" if scores.errors else ""),
            *((scores.corrected, scores.corrected_mean, scores.corrected_pass_rate) if corrected else ()),
        ]

    note = _("Scores are the evaluators' own, put on a scale of 0 to 1 where higher is better. An error is never a 0.")
    return [Table(_("Evaluators"), columns, [row(each) for each in report.scores], [note])]


def distributions(report: Report) -> list[Table]:
    columns = [TableColumn(_("Evaluator"), "text"), TableColumn(_("Variant"), "text")]
    rows = [
        [
            *(evaluator_name(report, each.evaluator), report.names[each.variant]),
            *(Cell(n, in_band(each.variant, each.evaluator, band)) for band, n in enumerate(each.distribution)),
        ]
        for each in report.scores
    ]
    return [
        Table(_("Distribution of scores"), columns + [TableColumn(f"{low:g}–{high:g}") for low, high in BANDS], rows)
    ]


def conversations(report: Report) -> list[Table]:
    rows = [
        [report.names[index], str(BASIS_NAMES[on.basis]), *_rate(on.whole_conversations[index], None)]
        for index in range(len(report.whole_conversations))
        for on in report.bases
    ]
    note = _("A conversation passes whole when every one of its turns passes. Each repeat counts once.")
    return [Table(_("Conversations passed whole"), [*_variant_and_basis(), *_rate_columns()], rows, [note])]


def repeats(report: Report) -> list[Table]:
    rows = [
        [
            *(report.names[index], str(BASIS_NAMES[on.basis]), *_rate(on.stability[index].every_time, None)),
            Cell(on.stability[index].unstable, behind(on.basis, index, unstable=True)),
        ]
        for index in range(len(report.stability))
        for on in report.bases
    ]
    columns = [*_variant_and_basis(), *_rate_columns(), TableColumn(_("Unstable cases"))]
    note = _("Each case was asked {n} times. An unstable case both passed and failed.", n=report.plan.repeats)
    return [Table(_("Cases that passed every time"), columns, rows, [note])]


def breakdowns(report: Report) -> list[Table]:
    if all(rate.value is None for rate in report.rates):
        return []
    return [grouped(report, breakdown(report.task, report.basis, each)) for each in categories(report.task)]


def grouped(report: Report, found: Breakdown) -> Table:
    rows = [
        [group.name, name, *_rate(group.rates[index], in_group(report.basis, index, found.dimension, group))]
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
    return Table(_("Breakdown: {name}", name=found.dimension.name), columns, rows, [note])


def evaluator_name(report: Report, index: int) -> str:
    name = report.plan.evaluators[index].name
    return name if index in report.plan.deciding else _("{name} (report only)", name=name)


def _figure_columns() -> list[TableColumn]:
    return [*_variant_and_basis(), *_rate_columns(), TableColumn(_("Agent errors"))]


def _figure(report: Report, figure: Figure) -> list[Any]:
    results = behind(figure.basis, figure.variant)
    _value, _interval, passed, failed, unscored = _rate(figure.counts, results)
    return [
        *(report.names[figure.variant], str(SOURCE_NAMES[figure.source]), figure.value, figure.interval),
        # Nobody counted an estimate's passes.
        *((None, None) if figure.source == "sample" else (passed, failed)),
        unscored,
        Cell(figure.counts.agent_errors, results.but(agent_error=True)),
    ]


def _variant_and_basis() -> list[TableColumn]:
    return [TableColumn(_("Variant"), "text"), TableColumn(_("Basis"), "text")]


def _rate_columns() -> list[TableColumn]:
    counts = [TableColumn(_("Passed")), TableColumn(_("Not passed")), TableColumn(_("Unscored"))]
    return [TableColumn(_("Pass rate"), "share"), TableColumn(_("95% interval"), "share_range"), *counts]


def _rate(rate: Rate, results: ResultFilter | None) -> list[Any]:
    counts = {"pass": rate.passed, "fail": rate.failed, "unscored": rate.unscored}
    cells = [Cell(number, results and results.but(verdict=verdict)) for verdict, number in counts.items()]
    return [rate.value, rate.interval, *cells]
