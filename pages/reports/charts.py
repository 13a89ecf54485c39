"""Plotly charts, in the page's language and theme."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

import plotly.graph_objects as go
import streamlit as st

from core.reports import Difference, Rate, phrases
from core.text import shortened
from core.translations import _

#: One for each variant. They hold on light and dark, and stay apart for colour-blind readers.
COLOURS = ("#14a394", "#f59e0b", "#6f7bf7", "#e7609e", "#8d99a8")
SYMBOLS = ("circle", "diamond", "square", "triangle-up", "x")
GOOD, BAD, NEUTRAL = "#1fa45b", "#e5484d", "#8d99a8"


class Click(NamedTuple):
    """A click on a chart: which series, and which of its marks."""

    series: int
    mark: int


def label(text: str, characters: int = 28) -> str:
    """Shorten and escape a label, since Plotly reads HTML in its labels."""
    return escape(shortened(" ".join(text.split()), characters), quote=False)


def bars(
    categories: Sequence[str],
    series: Mapping[str, Sequence[float | None]],
    *,
    colours: Sequence[str] = COLOURS,
    unit: str = "",
) -> go.Figure:
    figure, places = go.Figure(), list(range(len(categories)))
    for (name, values), colour in zip(series.items(), colours, strict=False):
        texts = [f"{value:,.0f}" if value else "" for value in values]
        hovers = [
            f"{label(name)}<br>{label(at)}: {text or 0}{unit}" for at, text in zip(categories, texts, strict=True)
        ]
        figure.add_bar(name=label(name), x=places, y=list(values), text=texts, hovertext=hovers, marker_color=colour)
    figure.update_traces(textposition="outside", cliponaxis=False)
    ticks = {"tickvals": places, "ticktext": [label(each) for each in categories], "zeroline": False}
    return figure.update_layout(xaxis=ticks, yaxis={"visible": False, "rangemode": "tozero"})


def rate_bars(groups: Sequence[str], series: Mapping[str, Sequence[Rate]]) -> go.Figure:
    """Chart pass rates as horizontal bars, with the intervals as whiskers."""
    figure, places = go.Figure(), list(range(len(groups)))
    for (name, rates), colour in zip(series.items(), COLOURS, strict=False):
        hovers = [f"{label(group)} · {label(name)}<br>{rate_text(r)}" for group, r in zip(groups, rates, strict=True)]
        values = [rate.value for rate in rates]
        reach = whiskers(values, [rate.interval for rate in rates])
        figure.add_bar(
            name=label(name), y=places, x=values, orientation="h", error_x=reach, hovertext=hovers, marker_color=colour
        )
    # By position, since two long names may be shortened to the same label.
    ticks = {"tickvals": places, "ticktext": [label(group) for group in groups], "autorange": "reversed"}
    rates_axis = {"range": [0, 1.01], "tickformat": ".0%", "showgrid": True, "side": "top"}
    return figure.update_layout(yaxis=ticks | {"showgrid": False}, xaxis=rates_axis, hovermode="closest")


def curves(series: Mapping[str, Sequence[float]]) -> go.Figure:
    """Chart pass^k against k."""
    figure, most = go.Figure(), max(map(len, series.values()))
    for (name, values), colour, symbol in zip(series.items(), COLOURS, SYMBOLS, strict=False):
        hovers = [f"{label(name)}<br>k = {k}: {escape(phrases.percent(value))}" for k, value in enumerate(values, 1)]
        marker, runs = {"size": 9, "color": colour, "symbol": symbol}, list(range(1, len(values) + 1))
        figure.add_scatter(
            name=label(name), x=runs, y=list(values), mode="lines+markers", marker=marker, hovertext=hovers
        )
    return figure.update_layout(
        xaxis={"title": _("Runs that must all pass (k)"), "tick0": 1, "dtick": 1 + most // 21, "zeroline": False},
        yaxis={"tickformat": ".0%", "range": [-0.04, 1.05]},
    )


def intervals(names: Sequence[str], found: Sequence[Difference]) -> go.Figure:
    """Chart each difference with its interval, beside the line of no difference."""
    figure, tones = go.Figure(), {"better": GOOD, "worse": BAD, "unclear": NEUTRAL}
    for place, each in enumerate(found):
        if each.value is not None and each.interval:
            ends, colour = [end * 100 for end in each.interval], tones[each.conclusion]
            text = f"{phrases.CONCLUSION_NAMES[each.conclusion]} {phrases.points(each.value)}"
            hover = f"{_('95% interval')} {phrases.points_range(each.interval)}"
            figure.add_scatter(x=ends, y=[place] * 2, mode="lines", line={"color": colour, "width": 4}, hovertext=hover)
            marker = {"color": colour, "size": 14}
            figure.add_scatter(
                x=[each.value * 100],
                y=[place],
                mode="markers+text",
                marker=marker,
                text=[text],
                textposition="top center",
                hovertext=hover,
            )
    reach = 120 * max((abs(end) for each in found for end in each.interval or ()), default=0.1)
    figure.add_vline(0, line={"color": NEUTRAL, "dash": "dot", "width": 1.5})
    ticks = {"tickvals": list(range(len(names))), "ticktext": [label(name) for name in names]}
    return figure.update_layout(
        showlegend=False,
        xaxis={"range": [-reach, reach], "title": _("← worse · Difference (points) · better →"), "showgrid": True},
        yaxis=ticks | {"range": [len(names) - 0.5, -0.8], "showgrid": False, "zeroline": False},
    )


def rate_text(rate: Rate) -> str:
    counts = f"{phrases.percent(rate.value)} ({rate.passed:,}/{rate.decided:,})"
    return escape(f"{counts} · {_('95% interval')} {phrases.rate_range(rate.interval)}")


def whiskers(values: Sequence[float | None], ranges: Sequence[tuple[float, float] | None]) -> dict[str, Any]:
    known = [(value or 0, ends or (value or 0, value or 0)) for value, ends in zip(values, ranges, strict=True)]
    above, below = [high - value for value, (_low, high) in known], [value - low for value, (low, _high) in known]
    return {"array": above, "arrayminus": below, "color": "#7b8494", "thickness": 1.4, "width": 3}


def draw(figure: go.Figure, key: str, alt: str, height: int, *, clickable: bool = True) -> Click | None:
    """Draw a chart without Plotly's toolbar, zoom and tips, whose words can't follow the page's language."""
    figure.update_traces(hoverinfo="text")
    figure.update_xaxes(fixedrange=True, automargin=True).update_yaxes(fixedrange=True, automargin=True)
    figure.update_layout(
        height=height,
        margin={"l": 4, "r": 12, "t": 22, "b": 4},
        legend={"orientation": "h", "x": 0, "y": 1, "yref": "container", "yanchor": "top", "itemdoubleclick": False},
        barcornerradius=3,
        bargroupgap=0.08,
        bargap=0.25,
        dragmode=False,
    )
    config = {"displayModeBar": False, "showTips": False}
    if not clickable:
        st.plotly_chart(figure, key=key, config=config, alt=alt, height=height)
        return None
    event = st.plotly_chart(
        figure, key=key, config=config, alt=alt, height=height, on_select="rerun", selection_mode="points"
    )
    points = event["selection"]["points"]
    return Click(points[0]["curve_number"], points[0]["point_index"]) if points else None
