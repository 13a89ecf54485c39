"""The list of reports: of every task that has one, newest first, or of agents."""

import streamlit as st

from core import reports, tasks
from core.access import may
from core.caller import Role
from core.reports import phrases
from core.translations import _
from pages.reports import agent_history
from pages.reports.downloads import download_menu
from pages.widgets import links, pagination, tabs
from pages.widgets.text import escaped, when

PAGE_SIZE = 10


def show() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(_("Reports"), anchor=False, width="stretch")
        search = pagination.search_box()
    if not tasks.count(started=True):
        _by_task(search)
        return
    labels = {"tasks": _("By task"), "agents": _("By agent")}
    with tabs.tabs("reports", labels)[tab := tabs.current(labels)]:
        (_by_task if tab == "tasks" else agent_history.show_all)(search)


def _by_task(search: str) -> None:
    total = tasks.count(search, started=True)
    if not total and search:
        st.caption(_("Nothing to show"))
    elif not total:
        st.info(_("Every task gets a report as soon as it starts. There is none yet."), icon=":material/monitoring:")
        if may(Role.EDITOR) and st.button(_("New task"), type="primary", icon=":material/add:"):
            links.go("tasks", new=1)
    window = pagination.window("page", total, PAGE_SIZE)
    for task in tasks.listed(search, started=True, offset=window.offset, limit=window.limit):
        _row(reports.report(task.id))
    pagination.pager("page", total, PAGE_SIZE)


def _row(report: reports.Report) -> None:
    task = report.task
    with st.container(border=True):
        about, scores, actions = st.columns([4, 4, 3], vertical_alignment="center")
        status = f" :orange-badge[{_('Partial')} · {tasks.STATUS_NAMES[task.status]}]" if report.partial else ""
        if failure := reports.gate_failure(task):
            status += f" :red-badge[{escaped(failure)}]"
        facts = escaped(f"{phrases.facts(task)} · {when(task.started_at or task.created_at)}")
        about.markdown(f"**{escaped(task.name)}**{status}  \n:small[:gray[{facts}]]")
        figures = reports.headline_figures(report)
        lines = [_rate(report.names[figure.variant], figure) for figure in figures]
        sources = [str(reports.SOURCE_NAMES[figure.source]) for figure in figures]
        basis = _("{name}: {value}", name=_("Basis"), value=" / ".join(sources) if len({*sources}) > 1 else sources[0])
        scores.markdown("  \n".join([*lines, f":small[:gray[{escaped(basis)}]]"]))
        with actions, st.container(horizontal=True, horizontal_alignment="right", gap="xsmall"):
            if st.button(_("Report"), f"report:{task.id}", icon=":material/monitoring:", type="primary"):
                links.go("reports", task=task.id)
            download_menu(task, f"report:{task.id}:download")


def _rate(name: str, figure: reports.Figure) -> str:
    rate = figure.counts
    counts = phrases.rate_range(figure.interval) if figure.source == "sample" else f"{rate.passed:,}/{rate.decided:,}"
    counts += f" · {_('Unscored')} {rate.unscored:,}" if rate.unscored else ""
    return f"{escaped(name)} **{escaped(phrases.percent(figure.value))}** :gray[{escaped(counts)}]"
