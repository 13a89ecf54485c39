"""The Results tab: the same results as a grid, one case at a time, or as pairs to choose between."""

from functools import partial
from pathlib import Path

import streamlit as st

from core import reports, tasks
from core.reports import phrases
from core.tasks import Task
from core.translations import _
from pages.reports.results import case, compare, filters, offered, person, place, table, team, unit, upload
from pages.widgets.text import escaped
from pages.widgets.watch import follow

REFRESH_SECONDS = 3


def show(task: Task) -> None:
    done = tasks.progress(task.id).done if task.live else 0
    wanted = unit.listed(task, place.wanted())
    views = {"grid": _("Grid"), "case": _("One at a time")}
    if len(task.plan.variants) > 1:
        views["compare"] = _("Which is better?")
    view = asked if (asked := st.query_params.get(place.VIEW, "")) in views else "grid"
    # Whatever comes and goes stands in a container that stays, or the grid below would be drawn afresh.
    with st.container(gap="xsmall", key="results"):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.segmented_control(
                _("View"),
                views,
                format_func=views.__getitem__,
                required=True,
                label_visibility="collapsed",
                key=place.mirrored("results:view", view),
                on_change=lambda: place.move(view=st.session_state["results:view"]),
            )
            filters.bar(task, wanted)
            st.space("stretch")
            team.show(task)
            if person.may_annotate():
                upload.button(task)
            person.badge()
        with st.container(gap="xsmall"):
            with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
                if view != "compare":
                    unit.switch(task, wanted)
                    _rates(task)
                filters.chips(task, wanted)
            person.ask()
            offered.banner(task)
        with st.container(gap="xsmall"):
            {"grid": table.show, "case": case.show, "compare": compare.show}[view](task, wanted)
    st.html(Path(__file__).with_name("results.css"))
    if task.live:
        follow(partial(tasks.standing, task.id), REFRESH_SECONDS, (task.status, done))


def _rates(task: Task) -> None:
    """Show the pass rates of the whole task, whatever the filter."""
    report = reports.report(task.id)
    parts = [
        _(
            "“{name}” {rate} ({passed:,} of {decided:,}; {unscored:,} unscored)",
            name=name,
            rate=phrases.percent(rate.value),
            passed=rate.passed,
            decided=rate.decided,
            unscored=rate.unscored,
        )
        for name, rate in zip(report.names, report.rates, strict=True)
    ]
    basis = reports.BASIS_NAMES[report.basis]
    st.markdown(escaped(_("Pass rate ({basis}): {rates}", basis=basis, rates=" · ".join(parts))), width="content")
