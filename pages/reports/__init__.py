"""The Reports page: the list of reports, one task's, or one agent's over time."""

import streamlit as st

from core.errors import NotFound
from core.translations import _
from pages.widgets import links, refusals


def page() -> None:
    # Imported here, so that a page which only wants the download menu doesn't load the charts.
    from pages.reports import agent_history, detail, report_list

    if task_id := links.number("task"):
        try:
            detail.show(task_id)
        except NotFound as error:
            refusals.show(error)
            links.link(_("All reports"), "reports", icon=":material/arrow_back:")
    elif agent := st.query_params.get("agent"):
        with refusals.shown():
            agent_history.show(agent)
    else:
        report_list.show()
