"""The tables of how scenarios went."""

from dataclasses import astuple

from core.annotation.results import ResultFilter
from core.conversations import ENDING_NAMES
from core.reports.report import Report
from core.reports.tables import Cell, Table, TableColumn
from core.translations import _


def scenarios(report: Report) -> list[Table]:
    if not (user := report.plan.user):
        return []
    variant, courses = TableColumn(_("Variant"), "text"), list(zip(report.names, report.courses, strict=True))
    ended = [
        [name, *(Cell(each.endings[ending], ResultFilter(variant=index, ended=ending)) for ending in ENDING_NAMES)]
        for index, (name, each) in enumerate(courses)
        if any(each.endings.values())
    ]
    endings = [variant, *(TableColumn(str(name)) for name in ENDING_NAMES.values())]
    taken = [[name, *astuple(each.turns)] for name, each in courses if each.turns]
    turns = [variant, TableColumn(_("Conversations")), TableColumn(_("Mean"), "tenths")]
    turns += [TableColumn(_("Median"), "tenths"), TableColumn(_("Most"))]
    note = _("The agent's answers in a conversation that no error cut short. The limit is {n}.", n=user.max_turns)
    return [Table(_("How conversations ended"), endings, ended), Table(_("Turns taken"), turns, taken, [note])]
