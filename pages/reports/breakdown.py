"""The Breakdown tab, which shows where a task fails: the pass rate by a column, by set or by turn."""

import streamlit as st

from core import reports
from core.reports import Report, drilldown, sections
from core.translations import _
from pages.reports import charts, figures
from pages.widgets import pagination

PAGE_SIZE = 15


def show(report: Report) -> None:
    if not (known := {each.key: each for each in reports.dimensions(report.task)}):
        st.info(_("Add a column to the set, such as a category, and the pass rate can be broken down by it."))
        return
    dimension = _choice(report, known)
    first = (pagination.number("groups") - 1) * PAGE_SIZE
    found = reports.breakdown(report.task, report.basis, dimension, first, PAGE_SIZE)
    if first and not found.groups:
        found = reports.breakdown(report.task, report.basis, dimension, 0, PAGE_SIZE)
    if not found.groups:
        st.caption(_("There are no results yet."))
        return
    series = {name: [group.rates[index] for group in found.groups] for index, name in enumerate(report.names)}
    figure = charts.rate_bars([group.name for group in found.groups], series)
    height = 80 + len(found.groups) * (12 + 16 * len(series))
    if click := charts.draw(figure, "breakdown", _("Breakdown: {name}", name=dimension.name), height):
        group, unit = found.groups[click.mark], drilldown.counted_unit(report.nouns)
        figures.drill(report, drilldown.in_group(report.basis, click.series, dimension, group, unit))
    figures.tables(report, "breakdown", [sections.grouped(report, found)])
    pagination.pager("groups", found.total, PAGE_SIZE)


def _choice(report: Report, known: dict[str, reports.Dimension]) -> reports.Dimension:
    def chosen() -> None:
        st.query_params["by"] = st.session_state["report:by"]
        pagination.rewind("groups")

    current = known.get(st.query_params.get("by", "")) or [*reports.categories(report.task), *known.values()][0]
    st.session_state["report:by"] = current.key
    names = {key: _("Column: {name}", name=each.name) if each.header else each.name for key, each in known.items()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            _("Break down by"), names, format_func=names.__getitem__, key="report:by", on_change=chosen, width=300
        )
        st.caption(_("Click a count or a bar to see the results behind it."))
    return current
