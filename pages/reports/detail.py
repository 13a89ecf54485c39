"""One task's report: its heading, and its tabs."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from core import reports, tasks
from core.access import may
from core.caller import Role
from core.reports import Basis, Report, markup, phrases
from core.text import shortened
from core.translations import Message, _, msg
from pages.reports import (
    agent_history,
    breakdown,
    comparison,
    downloads,
    figures,
    overview,
    performance,
    results,
    trust,
)
from pages.reports.results import form
from pages.reports.trust import failures
from pages.widgets import links, refusals, tabs
from pages.widgets.text import escaped, when
from pages.widgets.watch import follow, watch

REFRESH_SECONDS = 5
FACTS_SHOWN = 120


def _results(report: Report) -> None:
    results.show(report.task)


def _configuration(report: Report) -> None:
    figures.show(report, "configuration", markup.settings(reports.configuration(report.task)))


#: By the name in the URL. Only the open tab is drawn, and a Report reads only the figures that are asked of it.
TABS: dict[str, tuple[Message, Callable[[Report], None]]] = {
    "overview": (msg("Overview"), overview.show),
    "results": (msg("Results"), _results),
    "failures": (msg("Why it fails"), failures.show),
    "trust": (msg("Trust"), trust.show),
    "breakdown": (msg("Breakdown"), breakdown.show),
    "comparison": (msg("Comparison"), comparison.show),
    "performance": (msg("Performance"), performance.show),
    "configuration": (msg("Configuration"), _configuration),
}
#: The tabs that offer a choice of basis, and those that follow a running task.
ON_A_BASIS = ("breakdown", "comparison")
FOLLOWING = ("overview", *ON_A_BASIS, "performance")


def show(task_id: int) -> None:
    # The click that left a field may also have opened another tab.
    form.save_typed()
    report = reports.report(task_id)
    tab = tabs.current(TABS)
    if report.other and tab in ON_A_BASIS and st.query_params.get("basis") == report.other.basis:
        report = report.other
    # One container, so that what comes and goes here doesn't move the grid, which would close its editor.
    with st.container(gap="xsmall"):
        _heading(report, tab)
        _state(report)
        downloads.announce(report.task)
    _tabs(report, tab)
    standing = partial(tasks.standing, task_id)
    if report.task.live and tab in FOLLOWING:
        follow(standing, REFRESH_SECONDS, (report.task.status, standing()[1]))
    elif report.task.unfinished and tab in FOLLOWING:
        watch(standing)


def _heading(report: Report, tab: str) -> None:
    task = report.task
    facts = " · ".join(filter(None, [phrases.facts(task), when(task.started_at or task.created_at), task.description]))
    # One line, which leaves the screen to the results.
    st.html("<style>.st-key-report-heading h1 { padding: 0 0.5rem 1rem 0; font-size: 1.5rem; }</style>")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="report-heading"):
        st.title(escaped(task.name), anchor=False, width="content")
        st.caption(escaped(shortened(facts, FACTS_SHOWN)), help=escaped(facts) if len(facts) > FACTS_SHOWN else None)
        if report.other and tab in ON_A_BASIS:
            _basis(report)
        if task.stopped_early and not report.partial and may(Role.EDITOR):
            rest = refusals.guarded(tasks.resume, task.id)
            st.button(_("Run the rest"), "report:rest", icon=":material/play_arrow:", on_click=rest)
        agent_history.button(task, "report:history")
        if st.button(_("Task"), "report:task", icon=":material/play_circle:"):
            links.go("tasks", task=task.id)
        downloads.download_menu(task, "report:download")


def _basis(report: Report) -> None:
    def chosen() -> None:
        st.query_params["basis"] = st.session_state["report:basis"].value

    st.session_state["report:basis"] = report.basis
    st.segmented_control(
        _("Basis"),
        [Basis.PEOPLE, Basis.MACHINE],
        format_func=lambda basis: str(reports.BASIS_NAMES[basis]),
        key="report:basis",
        on_change=chosen,
        required=True,
        label_visibility="collapsed",
    )


def _state(report: Report) -> None:
    if note := phrases.partial_note(report):
        reason = str(report.task.reason or "")
        st.warning(escaped(phrases.joined([note, reason])), icon=":material/hourglass_top:")


def _tabs(report: Report, current: str) -> None:
    with tabs.tabs(f"report:{report.task.id}", {name: label for name, (label, _show) in TABS.items()})[current]:
        TABS[current][1](report)
