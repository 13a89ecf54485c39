"""Uploading a workbook that was annotated in Excel."""

import streamlit as st

from core import annotation
from core.errors import AssayError
from core.sets import Upload
from core.tasks import Task
from core.text import shortened
from core.translations import _, n_
from core.verdicts import Verdict
from pages.reports.results import person, words
from pages.widgets import dialogs, grid, refusals
from pages.widgets.role_labels import role_labels
from pages.widgets.text import escaped

PREVIEWED = 200
_PREVIEW = "upload:preview"


def button(task: Task) -> None:
    opener = dialogs.opener(_("Upload an annotated workbook"), _dialog, task, width="large")
    st.button(_("Upload"), "results:upload", icon=":material/upload:", on_click=opener)


def _dialog(task: Task) -> None:
    how = _(
        "Download this task's .xlsx, fill in its annotation columns and upload it. Sorting and deleting rows do "
        "no harm, and a blank is no change. The changes are saved under your name, {name}.",
        name=person.name(),
    )
    st.caption(escaped(how))
    file = st.file_uploader(
        _("Workbook"), ["xlsx", "xlsm", "xls", "csv"], key=f"upload:{task.id}", label_visibility="collapsed"
    )
    if file is None:
        st.session_state.pop(_PREVIEW, None)
        return
    if st.session_state.get(_PREVIEW, (None,))[0] != file.file_id:
        with st.spinner(_("Reading the workbook…")):
            st.session_state[_PREVIEW] = (file.file_id, annotation.preview_upload(task.id, Upload(file.name, file)))
    _preview(task, *st.session_state[_PREVIEW])


def _preview(task: Task, file_id: str, found: annotation.UploadPreview) -> None:
    counts = {"changes": len(found.changes), "conflicts": len(found.conflicts), "problems": len(found.problems)}
    told = _(
        "Rows read: {rows:,}. Changes: {changes:,}. Conflicts: {conflicts:,}. Can't be used: {problems:,}.",
        rows=found.rows,
        **counts,
    )
    st.markdown(f"**{told}**")
    if found.problems:
        with st.container(border=True, height=120 if len(found.problems) > 3 else "content"):
            lines = (_("Row {row}: {problem}", row=each.row, problem=each.message) for each in found.problems)
            st.text("\n".join(lines))
    if listed := [*found.conflicts, *found.changes]:
        _changes(task, listed)
    elif not found.problems:
        st.info(_("Nothing in this workbook differs from what is saved."))
    chosen = found.changes
    if found.conflicts:
        st.caption(_("A conflict is a cell that someone also changed in Assay after the download."))
        if st.checkbox(
            _("Apply the conflicts too. They replace only what I said; other people's annotations stay."),
            key=f"upload:conflicts:{file_id}",
        ):
            chosen = listed
    label = n_("Apply {n} change", "Apply {n} changes", len(chosen))
    if st.button(label, type="primary", key="upload:apply", disabled=not chosen):
        st.session_state.pop(_PREVIEW)
        try:
            changed = annotation.apply_upload(task.id, chosen)
        except AssayError as error:
            refusals.toast_next(str(error), icon=":material/error:")
            st.rerun()
        dialogs.close(n_("{n} result changed.", "{n} results changed.", changed))


def _changes(task: Task, changes: list[annotation.Change]) -> None:
    def shown(field: str, text: str | None) -> str | None:
        return text and (words.verdict(Verdict(text)) if field == "verdict" else shortened(text, 600))

    names = annotation.field_names(task.plan)
    rows = [
        {"id": number, "row": each.row, "query": each.query, "field": str(names.get(each.field, each.field))}
        | {"now": shown(each.field, each.now), "new": shown(each.field, each.new), "who": ", ".join(each.changed_by)}
        | {"variant": task.plan.variants[each.variant].name}
        for number, each in enumerate(changes[:PREVIEWED])
    ]
    columns = [
        grid.GridColumn("row", _("Row"), 64, numeric=True),
        grid.GridColumn("query", role_labels(bool(task.plan.user))["query"]),
        *([grid.GridColumn("variant", _("Variant"), 120)] if len(task.plan.variants) > 1 else []),
        grid.GridColumn("field", _("Column"), 160),
        grid.GridColumn("now", _("In Assay now")),
        grid.GridColumn("new", _("In the workbook")),
        grid.GridColumn("who", _("Conflict with"), 130),
    ]
    grid.grid(f"upload:{task.id}:changes", rows, columns, height=260)
    if len(changes) > PREVIEWED:
        st.caption(_("The first {shown:,} of {total:,} are shown.", shown=PREVIEWED, total=len(changes)))
