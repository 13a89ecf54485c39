"""The list of sets."""

import streamlit as st

from core import sets
from core.translations import _
from pages.sets import imports, parts
from pages.widgets import dialogs, grid, links, pagination, refusals
from pages.widgets.forms import Form
from pages.widgets.text import when


def show() -> None:
    if (opened := grid.opened("sets")) is not None:
        links.go("sets", set=opened)
    everything = sets.listed()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(_("Sets"), anchor=False, width="stretch")
        editable = not parts.read_only()
        if editable and st.button(_("New empty set"), icon=":material/add:"):
            dialogs.show(_("New empty set"), _create)
        if everything and editable:
            parts.template_button("sets:template")
            if st.button(_("Import files"), type="primary", icon=":material/upload:"):
                links.go("sets", **{"import": 1})
    if not everything or imports.under_way(imports.NEW_SET):
        st.markdown(_("A set holds the questions that you test an agent with. Start from a spreadsheet that you have."))
        if editable and (set_id := imports.import_panel(imports.NEW_SET, wait=False)):
            links.go("sets", set=set_id)
        return
    search = pagination.search_box(_("Search by name, description or file"), width=420)
    busy = any(summary.status.busy for summary in everything)
    st.fragment(_table, run_every=1.5 if busy else None)(search, busy)


def _table(search: str, was_busy: bool) -> None:
    if (opened := grid.opened("sets")) is not None:
        links.go("sets", set=opened)
    found = sets.listed(search)
    if was_busy and not any(summary.status.busy for summary in sets.listed()):
        dialogs.refresh_page()
    offset, limit = pagination.window("page", len(found))
    rows = [
        {
            "id": summary.id,
            "name": summary.name,
            "description": summary.description,
            "sources": ", ".join(summary.sources),
            "columns": ", ".join(column.header for column in summary.columns),
            "cases": f"{summary.cases:,}",
            "version": parts.version_text(summary),
            "status": parts.status_text(summary.status),
            "updated": when(summary.updated_at),
        }
        for summary in found[offset : offset + limit]
    ]
    columns = [
        grid.GridColumn("name", _("Name"), opens=True),
        grid.GridColumn("description", _("Description")),
        grid.GridColumn("sources", _("Source files"), 150),
        grid.GridColumn("columns", _("Custom columns"), 150),
        grid.GridColumn("cases", _("Cases"), 80, numeric=True),
        grid.GridColumn("version", _("Latest version"), 130),
        grid.GridColumn("status", _("Status"), 150),
        grid.GridColumn("updated", _("Updated"), 145),
    ]
    selected = grid.grid("sets", rows, columns, selectable=not parts.read_only(), height=480)
    with st.container(horizontal=True, vertical_alignment="center"):
        if selected and st.button(_("Delete selected"), icon=":material/delete:"):
            parts.confirm_deleting([summary for summary in found if str(summary.id) in selected])
        pagination.pager("page", len(found))


def _create() -> None:
    with Form("set:new") as form, st.form(form.key("form"), border=False):
        name = form.field(st.text_input, "name", _("Name"))
        description = form.field(st.text_input, "description", _("Description"))
        if st.form_submit_button(_("Create"), type="primary"):
            with refusals.shown():
                parts.leave_for(form, sets.create(name, description))
