"""The draft's custom columns."""

import streamlit as st

from core import sets
from core.translations import _
from pages.sets import parts
from pages.widgets import dialogs, grid, refusals
from pages.widgets.confirm import confirm
from pages.widgets.forms import Form


def show(summary: sets.SetSummary) -> None:
    key, editable = f"columns:{summary.id}", not parts.read_only()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(_("Beside its query and reference, a case can have columns of your own. Double-click to edit one."))
        removing = st.container(width="content")
        if editable and st.button(_("Add a column"), icon=":material/add:"):
            dialogs.show(_("Add a column"), _add, summary.id)

    def save(edit: grid.Edit) -> None:
        sets.change_column(summary.id, edit.row_id, **{edit.field: edit.new or ""})

    shown = [
        grid.GridColumn("header", _("Header"), 280, editable=editable),
        grid.GridColumn("description", _("Description"), editable=editable),
    ]
    rows = [column.model_dump() for column in summary.columns]
    selected = grid.grid(key, rows, shown, save=save, selectable=editable, height=400)
    if editable and removing.button(
        _("Delete selected"), key="columns:delete", icon=":material/delete:", disabled=not selected
    ):
        _remove(summary, key, [column for column in summary.columns if column.id in selected])


def _add(set_id: int) -> None:
    with Form(f"set:{set_id}:new column") as form, st.form(form.key("form"), border=False):
        header = form.field(st.text_input, "header", _("Header"))
        description = form.field(st.text_input, "description", _("Description"))
        if st.form_submit_button(_("Save"), type="primary"):
            with refusals.shown():
                sets.add_column(set_id, header, description)
                form.clear()
                dialogs.close()


def _remove(summary: sets.SetSummary, key: str, columns: list[sets.Column]) -> None:
    def remove() -> None:
        for column in columns:
            sets.remove_column(summary.id, column.id)
        grid.clear_selection(key)

    what_goes = _(
        "These go from the draft, with all their cells: {headers}. Committed versions don't change.",
        headers=", ".join(column.header for column in columns),
    )
    confirm(_("Delete the selected columns?"), what_goes, remove)
