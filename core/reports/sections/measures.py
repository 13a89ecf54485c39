"""The tables of labels, of retrieval's share in failures, and of each measure against a baseline."""

from collections.abc import Sequence
from typing import Any

from core.annotation import results
from core.annotation.filters import RETRIEVAL_CAUSES, ResultFilter
from core.reports import phrases
from core.reports.classification import Classification
from core.reports.drilldown import behind, single_unit
from core.reports.measures import MeasureDifference
from core.reports.report import Report
from core.reports.tables import TONES, Cell, Kind, Table, TableColumn
from core.translations import _

#: More would not be read. The JSON has them all.
MOST_LABELS, MOST_CONFUSED = 100, 30


def labels(report: Report) -> list[Table]:
    columns = [TableColumn(_("Evaluator"), "text"), TableColumn(_("Variant"), "text")]
    columns += [TableColumn(_("Accuracy"), "share"), TableColumn(_("95% interval"), "share_range")]
    columns += [TableColumn(_("Macro-F1"), "score"), TableColumn(_("95% interval"), "score_range")]
    rows = [
        [
            *(report.plan.evaluators[each.evaluator].name, report.names[each.variant]),
            *(each.accuracy, each.accuracy_interval, each.macro_f1, each.macro_f1_interval),
        ]
        for each in report.classifications
    ]
    note = _(
        "Macro-F1 is the plain mean of the labels' F1, so a rare label weighs as much as a common one. "
        "Results with no score, such as agent errors, are left out."
    )
    tables = [Table(_("Accuracy of labels"), columns, rows, [note])]
    return tables + [draw(report, each) for each in report.classifications for draw in (_confusion, _by_label)]


def _title(report: Report, found: Classification) -> str:
    name = report.plan.evaluators[found.evaluator].name
    return f"{name} · {report.names[found.variant]}" if len(report.names) > 1 else name


def _scored(report: Report, found: Classification, **labels: str) -> ResultFilter:
    return ResultFilter(variant=found.variant, evaluator=found.evaluator, unit=single_unit(report.nouns)).but(**labels)


def _left_out(found: Classification, most: int) -> list[str]:
    cut = _("Labels shown: {shown:,} of {total:,}.", shown=most, total=len(found.labels))
    return [cut] if len(found.labels) > most else []


def _confusion(report: Report, found: Classification) -> Table:
    shown = list(found.labels)[:MOST_CONFUSED]
    columns = [TableColumn(_("Expected ↓  Given →"), "text")]
    columns += [TableColumn(found.name(label, _("(blank)"))) for label in shown]
    columns += [TableColumn(_("Other labels"))] if len(shown) < len(found.labels) else []

    def row(expected: str) -> list[Any]:
        counts = {given: found.confusion[expected, given] for given in shown}
        cells = [
            Cell(
                n,
                _scored(report, found, expected=expected, given=given),
                "" if not n else "good" if given == expected else "bad",
            )
            for given, n in counts.items()
        ]
        return [found.name(expected), *cells, found.labels[expected].support - sum(counts.values())][: len(columns)]

    rows = [row(label) for label in shown if found.labels[label].support]
    return Table(
        _("Confusion matrix: {name}", name=_title(report, found)), columns, rows, _left_out(found, MOST_CONFUSED)
    )


def _by_label(report: Report, found: Classification) -> Table:
    columns = [TableColumn(_("Label"), "text"), TableColumn(_("Precision"), "share"), TableColumn(_("Recall"), "share")]
    columns += [TableColumn("F1", "score"), TableColumn(_("Times expected")), TableColumn(_("Times given"))]
    rows = [
        [
            *(found.name(label, _("(blank)")), each.precision, each.recall, each.f1),
            Cell(each.support, _scored(report, found, expected=label)),
            Cell(each.given, _scored(report, found, given=label)),
        ]
        for label, each in list(found.labels.items())[:MOST_LABELS]
    ]
    notes = _left_out(found, MOST_LABELS)
    if strays := sum(not each.support for each in found.labels.values()):
        notes.append(_("Labels that were given but never expected: {n:,}. Each counts in macro-F1, as 0.", n=strays))
    return Table(_("Each label: {name}", name=_title(report, found)), columns, rows, notes)


def retrieval(report: Report) -> list[Table]:
    """Return the table that sorts failures by whether the relevant passages had come."""
    if not any(each.spec.records("retrieval") for each in report.plan.scoring.values()):
        return []

    def counted(variant: int, cause: str) -> Cell:
        its = behind(report.basis, variant, retrieval=cause, unit=single_unit(report.nouns))
        return Cell(results.count(report.task.id, its), its)

    cells = {cause: [counted(variant, cause) for variant in range(len(report.names))] for cause in RETRIEVAL_CAUSES}
    always = ("not_retrieved", "answered_wrongly")
    causes = [cause for cause, its in cells.items() if cause in always or any(cell.value for cell in its)]
    columns = [TableColumn(_("Variant"), "text"), *(TableColumn(str(RETRIEVAL_CAUSES[cause])) for cause in causes)]
    rows = [[name, *(cells[cause][variant] for cause in causes)] for variant, name in enumerate(report.names)]
    note = _(
        "Failed results, by whether the relevant passages came at any rank. Mend the first kind in the knowledge base "
        "or the search, and a wrong answer in the prompt or the model."
    )
    others = _(
        "A failure that retrieval didn't score, such as an unanswerable case or an agent error, is in no column."
    )
    return [Table(_("Retrieval or answer?"), columns, rows, [note, others])]


def measures(report: Report) -> list[Table]:
    return measure_tables(report, report.measures, report.names, report.names[0])


def measure_tables(
    report: Report, found: Sequence[MeasureDifference], baselines: Sequence[str], name: str
) -> list[Table]:
    """Return a table of scores, one of latency and one of cost. `baselines` names the other side's variants."""

    def table(title: str, kinds: Sequence[str], figure: Kind, gap: Kind, ends: Kind, notes: list[str]) -> Table:
        headers = (_("Measure"), _("Variant"), _("Baseline"), _("Conclusion"))
        columns = [TableColumn(header, "text") for header in headers]
        columns += [TableColumn(_("Its value"), figure), TableColumn(_("The baseline's"), figure)]
        columns += [TableColumn(_("Difference"), gap), TableColumn(_("95% interval"), ends)]
        columns += [TableColumn(_("Pairs compared")), TableColumn(_("Adjusted p-value"), "p")]
        rows = [
            [
                *(
                    phrases.measure_name(report.plan, each.measure),
                    report.names[each.variant],
                    baselines[each.baseline],
                ),
                Cell(str(phrases.CONCLUSION_NAMES[each.conclusion]), tone=TONES[each.conclusion]),
                *(each.after, each.before, each.value, each.interval, each.pairs, each.adjusted_p_value),
            ]
            for each in found
            if each.pairs and each.measure.kind in kinds
        ]
        return Table(title, columns, rows, notes)

    scores = _(
        "The evaluators' own scores, on the results that were scored on both sides. “Better” and “worse” allow for "
        "the number of measures and variants."
    )
    tables = [
        table(_("Scores against “{name}”", name=name), ("mean", "macro_f1"), "score", "gap", "gap_range", [scores]),
        table(_("Latency against “{name}”", name=name), ("latency_ms",), "tenths", "gap", "gap_range", []),
        table(_("Cost against “{name}”", name=name), ("cost",), "small", "gap", "gap_range", []),
    ]
    return [each for each in tables if each.rows]
