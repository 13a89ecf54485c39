"""The draft's cases, in a grid."""

import streamlit as st

from core import sets
from core.attachments import COLUMN as ATTACHMENTS
from core.translations import _, n_
from pages.sets import forms, parts
from pages.widgets import attachments, grid, pagination, refusals
from pages.widgets.confirm import confirm

PAGE_SIZE = 50
#: How far past the page a search counts its matches.
COUNTED = 1000
_WIDTHS = {"session_id": 110, "turn": 80}


def show(summary: sets.SetSummary) -> None:
    key, editable = f"cases:{summary.id}", not parts.read_only()
    with st.container(horizontal=True, vertical_alignment="center"):
        search = pagination.search_box(_("Search every column"))
        if editable:
            hint = _("Type in a cell, or paste a block from Excel. Open a case for long text or its conversation.")
            st.caption(hint if summary.cases else _("There are no cases yet. Add some here, or import files."))
        deleting = st.container(width="content")
        kind = "secondary" if summary.cases else "primary"
        if editable and st.button(_("Add cases"), type=kind, icon=":material/add:"):  # type: ignore[arg-type]
            forms.open_adding(summary)
    page = _page(summary, search, grid.sorting(key))
    labels = parts.labels(summary.columns, summary.scenarios)
    if not sets.has_conversations(summary.id):
        del labels["session_id"], labels["turn"]
    has_files = labels.pop(ATTACHMENTS, None)
    rows = [
        {"id": case.case_id, "open": _("Open"), ATTACHMENTS: attachments.items(case.attachments)}
        | {field: case.text(field) for field in labels}
        for case in page.cases
    ]
    columns = [grid.GridColumn("open", "", 64, pinned=True, opens=True)] + [
        grid.GridColumn(
            field,
            label,
            _WIDTHS.get(field, 160 if field not in sets.ROLES and len(labels) > 6 else None),
            editable=editable,
            long=field in ("query", "reference"),
            sortable=True,
        )
        for field, label in labels.items()
    ]
    if has_files:
        columns.insert(
            list(labels).index("reference") + 2, grid.GridColumn(ATTACHMENTS, has_files, 180, attachments=True)
        )

    def save(edit: grid.Edit) -> None:
        sets.edit_case(summary.id, int(edit.row_id), {edit.field: edit.new}, seen={edit.field: edit.old})

    def add(pasted: list[dict[str, str]]) -> None:
        sets.add_rows(summary.id, pasted)

    more = pagination.window("page", page.total, PAGE_SIZE).offset + PAGE_SIZE < page.total
    selected = grid.grid(key, rows, columns, save=save, add=add if editable else None, more=more, selectable=editable)
    pagination.pager("page", page.total, PAGE_SIZE, more=page.more)
    label = _("Delete selected") + (f" ({len(selected)})" if selected else "")
    if editable and deleting.button(label, key="cases:delete", icon=":material/delete:", disabled=not selected):
        _delete(summary, key, [int(case_id) for case_id in selected])
    elif opened := grid.opened(key):
        with refusals.shown():
            forms.open_case(summary, int(opened))


def _page(summary: sets.SetSummary, search: str, sort: grid.Sort | None) -> sets.CasePage:
    """Read a page of cases. A search's total comes with its page, so the page that the URL asks for is tried first."""
    offset = pagination.window("page", summary.cases, PAGE_SIZE).offset
    page = sets.cases(
        summary.id, search=search, sort=sort, offset=offset, limit=PAGE_SIZE, count_up_to=offset + COUNTED
    )
    if offset and not page.cases:
        return sets.cases(summary.id, search=search, sort=sort, limit=PAGE_SIZE, count_up_to=COUNTED)
    return page


def _delete(summary: sets.SetSummary, key: str, case_ids: list[int]) -> None:
    def delete() -> None:
        sets.delete_cases(summary.id, case_ids)
        grid.clear_selection(key)

    what_goes = n_(
        "{n} case goes from the draft. Committed versions don't change.",
        "{n} cases go from the draft. Committed versions don't change.",
        len(case_ids),
    )
    confirm(_("Delete the selected cases?"), what_goes, delete)
