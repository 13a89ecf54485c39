"""The processes that run this workspace's jobs."""

import streamlit as st

from core import jobs, runtime
from core.translations import _, msg
from pages.widgets.text import when

KINDS = {"server": msg("Server"), "worker": msg("Worker"), "command": msg("Command line")}


def show() -> None:
    """Show the workers, except for a lone server on SQLite, which has nothing to tell."""
    if runtime.is_shared() or len(jobs.workers()) > 1:
        box = st.expander(_("Workers"), icon=":material/dns:", key="workers", on_change="rerun")
        if box.open:
            with box:
                _table()


@st.fragment(run_every=5)
def _table() -> None:
    rows = [
        {
            _("Kind"): str(KINDS[worker.kind]),
            _("Host name"): worker.host,
            _("Process id"): str(worker.pid),
            _("Status"): _("Not answering") if worker.silent else _("Working") if worker.jobs else _("Idle"),
            _("Jobs"): str(worker.jobs),
            _("Assay release"): worker.release,
            _("Running since"): when(worker.started_at),
        }
        for worker in jobs.workers()
    ]
    st.dataframe(rows, hide_index=True)
    if runtime.is_shared():
        st.caption(_("A task is shared among those that are here when it starts. If one fails, the others take over."))
