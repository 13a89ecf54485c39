"""The tables of speed, errors, tokens and cost."""

from dataclasses import astuple
from typing import Any

from core import tasks
from core.annotation.results import ResultFilter
from core.reports.drilldown import single_unit
from core.reports.report import Report
from core.reports.tables import Cell, Table, TableColumn
from core.tasks import Usage
from core.translations import _


def speed(report: Report) -> list[Table]:
    columns = [TableColumn(_("Variant"), "text"), TableColumn(_("Measure"), "text"), TableColumn(_("Answers"))]
    columns += [TableColumn(header, "whole") for header in (_("Mean"), "p50", "p90", "p95", "p99")]
    variants = list(zip(report.names, report.performance, strict=True))
    times = [[name, _("Latency"), *astuple(each.latency)] for name, each in variants if each.latency]
    times += [
        [name, _("Time to first token"), *astuple(each.first_token)] for name, each in variants if each.first_token
    ]
    timed = _("Of the attempt that succeeded, without queueing or waiting to retry. 95% of answers take p95 or less.")
    pace = [
        [name, each.answers, report.task.seconds, report.plan.concurrency, each.answers_per_minute]
        for name, each in variants
        if each.answers_per_minute
    ]
    paced = [TableColumn(_("Variant"), "text"), TableColumn(_("Answers")), TableColumn(_("Running time (s)"), "tenths")]
    paced += [TableColumn(_("Concurrency")), TableColumn(_("Answers a minute"), "tenths")]
    shared = _("Over the whole task's running time, which the variants share with each other and with the scoring.")
    notes = [timed] if report.plan.connections else []
    if any("latency_ms" in each.answer_columns for each in report.plan.variants):
        notes.append(_("The latency of recorded answers is as the set gives it."))
    if any("latency_ms" in each.recorded_parts for each in report.plan.reused.values()):
        notes.append(_("The latency of an earlier task's outputs is as it was measured then."))
    if late := report.task.clock_warning:
        notes.insert(0, str(late.message))
    return [Table(_("Speed (ms)"), columns, times, notes), Table(_("Throughput"), paced, pace, [shared])]


def errors(report: Report) -> list[Table]:
    """Return the tables of the agents' errors, and of the faults that are not theirs."""
    columns = [TableColumn(_("Variant"), "text"), TableColumn(_("Kind"), "text")]
    if report.plan.user:
        columns += [TableColumn(_("Conversations")), TableColumn(_("Share of conversations"), "share")]
    else:
        columns += [TableColumn(_("Results")), TableColumn(_("Share of results"), "share")]

    def rows(kinds: list[dict[str, int]]) -> list[list[Any]]:
        return [
            [
                *(report.names[index], str(tasks.ERROR_NAMES.get(kind, kind))),
                Cell(number, ResultFilter(variant=index, error_kind=kind, unit=single_unit(report.nouns))),
                number / report.performance[index].results,
            ]
            for index, its in enumerate(kinds)
            for kind, number in its.items()
        ]

    note = _("These are unscored, and can be retried. Gates count them as failed.")
    if report.plan.reused:
        note = _("These are unscored. Gates count them as failed.")
    return [
        Table(_("Agent errors"), columns, rows([each.errors for each in report.performance])),
        Table(_("Not the agent's fault"), columns, rows([each.faults for each in report.performance]), [note]),
    ]


def usage(report: Report) -> list[Table]:
    spending, plan = report.spending, report.plan
    used = [(_("Variant: {name}", name=report.names[index]), each) for index, each in spending.variants.items()]
    used += [(_("Evaluator: {name}", name=plan.evaluators[i].name), each) for i, each in spending.evaluators.items()]
    used += [(_("Pairwise judge"), spending.pairwise)] if plan.pairwise else []
    used += [(_("Simulated user"), spending.user)] if plan.user else []
    used += [(_("Total"), spending.agents + spending.judges + spending.user)] if len(used) > 1 else []
    columns = [
        TableColumn(_("Used by"), "text"),
        TableColumn(_("Calls")),
        TableColumn(_("Tokens")),
        TableColumn(_("Cost"), "cost"),
        TableColumn(_("Note"), "text"),
    ]
    note = _("Cost is in the currency of the prices that were entered. Results that a retry replaced count too.")
    rows = [_used(name, each) for name, each in used]
    rows += [_recorded(report.names[index], each) for index, each in spending.recorded.items()]
    return [Table(_("Tokens and cost"), columns, rows, [note] if used else [])]


def _recorded(name: str, used: Usage) -> list[Any]:
    notes = [_("Recorded, and not spent by this task")]
    notes += [_("Answers with no token count: {n:,}", n=used.unreported)] if used.unreported else []
    return [_("Variant: {name}", name=name), None, used.tokens, None, " · ".join(notes)]


def _used(name: str, used: Usage) -> list[Any]:
    gaps = [_("Calls that reported no tokens: {n:,}", n=used.unreported)] if used.unreported else []
    gaps += [_("Some tokens have no price") if used.cost is not None else _("No price")] if used.unpriced else []
    return [name, used.calls, used.tokens, used.cost, " · ".join(gaps)]
