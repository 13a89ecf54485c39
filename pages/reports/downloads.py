"""The download control: one click for the workbook, and the other formats beside it."""

from functools import partial

import streamlit as st

from core.reports import downloads
from core.reports.downloads import Download
from core.tasks import Task
from core.translations import _, msg
from pages.widgets import dialogs, refusals
from pages.widgets.download import ICON, download_button
from pages.widgets.text import escaped, when

NAMES = {
    "xlsx": msg("Excel"),
    "csv": msg("Results as CSV"),
    "jsonl": msg("Results as JSON Lines"),
    "html": msg("Report as a web page"),
}


def download_menu(task: Task, key: str) -> None:
    large = downloads.in_background(task)
    with st.container(horizontal=True, width="content", gap="xxsmall", vertical_alignment="center"):
        _button(task, "xlsx", key, large)
        found = downloads.downloads(task.id) if large else []
        with st.popover(_("Other formats"), key=f"{key}:formats"):
            for extension in downloads.FORMATS[1:]:
                _button(task, extension, key, large, wide=True)
            if large:
                st.caption(_("A large task's files are made in the background. The bell rings when one is ready."))
            for each in found:
                if each.ready:
                    _ready(task, each, key)
        for each in found:
            if each.job.active:
                _progress(task, each)


def announce(task: Task) -> None:
    """Offer the file that was asked for. The bell's notice leads here."""
    if not (extension := st.query_params.get("download")):
        return
    found = next((each for each in downloads.downloads(task.id) if each.extension == extension), None)
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        if found and found.ready:
            st.markdown(f":green[:material/check_circle:] {_('Your file is ready.')}", width="content")
            _ready(task, found, "announced", primary=True)
        elif found and found.job.error:
            refusals.show(found.job.error)
        elif found and found.job.active:
            st.markdown(_("Your file is being made."), width="content")
        else:
            st.markdown(_("This file is no longer stored."), width="content")
        st.space("stretch")
        st.button(_("Dismiss"), "announced:dismiss", type="tertiary", on_click=_dismiss)


def _dismiss() -> None:
    st.query_params.pop("download", None)


def _button(task: Task, extension: str, key: str, large: bool, *, wide: bool = False) -> None:
    label, key = str(NAMES[extension]), f"{key}:{extension}"
    if large:
        start = refusals.guarded(_start, task, extension)
        st.button(label, key, on_click=start, icon=ICON, width="stretch" if wide else "content")
    else:
        make, name = partial(downloads.content, task.id, extension), downloads.file_name(task, extension)
        download_button(label, make, name, key, width="stretch" if wide else "content")


def _start(task: Task, extension: str) -> None:
    downloads.prepare(task.id, extension)
    # On its own report, the file is offered as soon as it is ready.
    if st.query_params.get("task") == str(task.id):
        st.query_params["download"] = extension
    refusals.toast_next(_("A large task's files are made in the background. The bell rings when one is ready."), ICON)


def _ready(task: Task, download: Download, key: str, *, primary: bool = False) -> None:
    name = downloads.file_name(task, download.extension)
    label, make = escaped(f"{name} · {when(download.job.created_at)}"), partial(downloads.prepared, download.job.id)
    download_button(label, make, name, f"{key}:ready:{download.extension}", type="primary" if primary else "tertiary")


@st.fragment(run_every=1)
def _progress(task: Task, download: Download) -> None:
    now = next((each.job for each in downloads.downloads(task.id) if each.job.id == download.job.id), None)
    if now is None or not now.active:
        dialogs.refresh_page()
        return
    st.progress(now.share_done, f".{download.extension} {now.share_done:.0%}", width=90)
