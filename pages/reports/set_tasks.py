"""The Tasks tab of a set: how its tasks have scored over time, and the tasks themselves."""

import plotly.graph_objects as go
import streamlit as st

from core import reports, sets, tasks
from core.access import may
from core.caller import Role
from core.translations import _
from pages.reports import charts
from pages.tasks.cards import card
from pages.widgets import links, pagination
from pages.widgets.text import when

PAGE_SIZE = 5


def show(summary: sets.SetSummary) -> None:
    total = tasks.count(set_id=summary.id)
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        trend = reports.trend(summary.id)
        if trend.points:
            st.subheader(_("Pass rate over time"), anchor=False, width="content")
        else:
            st.caption(_("A task runs this set against an agent. Completed tasks are charted here."))
        if st.button(_("New task"), type="primary", icon=":material/add:", disabled=not may(Role.EDITOR)):
            links.go("tasks", new=1, set=summary.id)
    if trend.points:
        _chart(trend)
    window = pagination.window("tasks", total, PAGE_SIZE)
    for task in tasks.listed(set_id=summary.id, offset=window.offset, limit=window.limit):
        card(task)
    pagination.pager("tasks", total, PAGE_SIZE)


def _chart(trend: reports.Trend) -> None:
    """Draw the pass rate over time. Tasks stand evenly apart, or an afternoon's runs would be one blot."""
    series: dict[str, dict[int, reports.Rate]] = {}
    for place, point in enumerate(trend.points):
        for variant, rate in zip(point.task.plan.variants, point.rates, strict=True):
            if rate.value is not None:
                series.setdefault(variant.name, {})[place] = rate
    figure, times = go.Figure(), [when(point.task.started_at or point.task.created_at) for point in trend.points]
    for number, (name, rates) in enumerate(series.items()):
        values, style = [rate.value for rate in rates.values()], number % len(charts.COLOURS)
        about = [f"{charts.label(trend.points[at].task.name, 50)} · v{trend.points[at].version}" for at in rates]
        figure.add_scatter(
            name=charts.label(name),
            # A little apart, so that the variants' whiskers don't hide each other.
            x=[at + (number - (len(series) - 1) / 2) * min(0.04, 0.4 / len(series)) for at in rates],
            y=values,
            mode="lines+markers",
            marker={"size": 10, "color": charts.COLOURS[style], "symbol": charts.SYMBOLS[style]},
            error_y=charts.whiskers(values, [rate.interval for rate in rates.values()]),
            hovertext=[f"{text}<br>{charts.rate_text(rate)}" for text, rate in zip(about, rates.values(), strict=True)],
        )
    if changes := [place for place, point in enumerate(trend.points) if point.new_evaluators]:
        for place in changes:
            figure.add_vline(place - 0.5, line={"color": charts.NEUTRAL, "dash": "dot", "width": 1.5})
    labelled = list(range(len(times) - 1, -1, -(1 + len(times) // 10)))
    ticks = [
        f"{charts.label(trend.points[at].task.draft.label or trend.points[at].task.name, 16)}<br>{times[at][5:]}"
        for at in labelled
    ]
    figure.update_layout(
        showlegend=True,
        xaxis={"tickvals": labelled, "ticktext": ticks, "range": [-0.5, len(times) - 0.5], "zeroline": False},
        yaxis={"tickformat": ".0%", "range": [-0.03, 1.04]},
    )
    if click := charts.draw(figure, "trend", _("Pass rate over time"), 260):
        links.go("reports", task=trend.points[list(list(series.values())[click.series])[click.mark]].task.id)
    note = _(
        "Basis: {basis}. Whiskers are 95% intervals. Click a point for its report.",
        basis=reports.BASIS_NAMES[trend.basis],
    )
    unit = _("Every point counts whole conversations.") if trend.unit == "conversation" else ""
    st.caption(
        reports.phrases.joined([note, unit, _("A dotted line marks a change of evaluators.") if changes else ""])
    )
