"""The Trust tab: checking the judge against people, and trying a better one."""

import streamlit as st

from core.reports import Report, trust
from core.translations import _
from pages.reports.trust import audit_panel, blind_labels, trial_panel


def show(report: Report) -> None:
    if report.audit and (work := blind_labels.asked()):
        blind_labels.show(report.task, work)
        return
    parts = {"check": _("Check the judge"), "improve": _("Improve a judge")}
    part = "improve" if st.query_params.get("part") == "improve" and trust.judges(report.task) else "check"
    if trust.judges(report.task):
        st.session_state["trust:part"] = part
        st.segmented_control(
            _("View"),
            parts,
            format_func=parts.__getitem__,
            required=True,
            label_visibility="collapsed",
            key="trust:part",
            on_change=lambda: st.query_params.update(part=st.session_state["trust:part"]),
        )
    (trial_panel if part == "improve" else audit_panel).show(report)
