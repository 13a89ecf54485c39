"""Knowledge bases: the list, and making or connecting one."""

import streamlit as st

from core import knowledge
from core.access import may
from core.caller import Role
from core.translations import _
from pages.generate import base, base_forms
from pages.widgets import grid, links, pagination
from pages.widgets.text import when


def show() -> None:
    if (base_id := links.number("base")) is not None:
        base.show(knowledge.get(base_id))
        return
    if (opened := grid.opened("bases")) is not None:
        base_forms.open_base(int(opened))
    listed = knowledge.listed()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(_("A knowledge base holds the documents that cases are written from."), width="stretch")
        if may(Role.ADMIN) and st.button(_("Connect Dify or RAGFlow"), icon=":material/link:"):
            base_forms.connect()
        if may(Role.EDITOR) and st.button(_("New knowledge base"), icon=":material/add:", type="primary"):
            base_forms.create()
    if not listed:
        st.info(_("No knowledge bases yet. Make one from your documents, or connect one that you have."))
        return
    offset, limit = pagination.window("bases_page", len(listed))
    rows = [
        {
            "id": each.id,
            "name": each.name,
            "description": each.description,
            "search": base.searched_by(each),
            "documents": f"{each.documents:,}" if each.service == "local" else "",
            "passages": f"{each.passages:,}" if each.service == "local" else "",
            "updated": when(each.updated_at),
        }
        for each in listed[offset : offset + limit]
    ]
    columns = [
        grid.GridColumn("name", _("Name"), opens=True),
        grid.GridColumn("description", _("Description")),
        grid.GridColumn("search", _("Searched by"), 220),
        grid.GridColumn("documents", _("Documents"), 120, numeric=True),
        grid.GridColumn("passages", _("Passages"), 110, numeric=True),
        grid.GridColumn("updated", _("Updated"), 150),
    ]
    grid.grid("bases", rows, columns)
    pagination.pager("bases_page", len(listed))
