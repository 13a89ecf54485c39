"""Splitting results among people, and how far each has come."""

import streamlit as st

from core import annotation
from core.tasks import Task
from core.translations import _
from pages.reports.results import person, place
from pages.widgets import dialogs, refusals
from pages.widgets.forms import Form
from pages.widgets.text import escaped


def show(task: Task) -> None:
    if not (shares := annotation.shares(task.id)):
        return
    with st.popover(_("Team"), icon=":material/group:", key=f"team:{task.id}"), st.container(width=460):
        for share in shares:
            with st.container(horizontal=True, vertical_alignment="center"):
                told = _("{label}: {value}", label=share.person, value=f"{share.done:,} / {share.results:,}")
                st.progress(share.done / share.results, escaped(told))
                st.button(_("Show"), f"share:{share.person}", on_click=place.narrow, kwargs={"assignee": share.person})
                if person.may_annotate():
                    free = refusals.guarded(annotation.unassign, task.id, share.person)
                    st.button(_("Unassign"), f"unassign:{share.person}", on_click=free)


def split(task: Task, ids: list[int]) -> None:
    st.caption(_("A conversation stays with one person. Write each name as that person gives it in Assay."))
    with Form(f"task:{task.id}:split") as form, st.form(form.key("form"), border=False):
        names = form.field(st.text_input, "names", _("Names, with commas between"))
        submitted = st.form_submit_button(_("Split"), key=form.key("split"), type="primary")
    if submitted:
        annotation.assign(task.id, ids, [names])
        form.clear()
        dialogs.close(_("Each person finds their share under Annotation, Assigned to me."))
