"""A job's progress, until it ends."""

from collections.abc import Callable

import streamlit as st

from core import jobs
from core.access import may
from core.caller import Role
from core.translations import _
from pages.widgets import dialogs, refusals


@st.fragment(run_every=1)
def show(job_id: int, cancel: Callable[[], object]) -> None:
    if not (job := jobs.get(job_id)).active:
        dialogs.refresh_page()
    stage = _("Stopping…") if job.status == "stopping" else str(job.stage or _("Queued"))
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.progress(job.share_done, f"{stage} {job.done:,} / {job.total:,}" if job.total else stage)
        if may(Role.EDITOR):
            st.button(_("Cancel"), f"job:{job_id}:cancel", on_click=refusals.guarded(cancel))
