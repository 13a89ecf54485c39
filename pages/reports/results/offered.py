"""Offers the labels that earlier tasks have for the same outputs."""

import time

import streamlit as st

from core import annotation
from core.tasks import Task
from core.text import shortened
from core.translations import _, n_
from pages.reports.results import person, words
from pages.widgets import dialogs, grid
from pages.widgets.role_labels import role_labels

#: Finding them reads other tasks, which is too much to do after every edit.
FRESH_SECONDS = 120
PREVIEWED = 200
_FOUND = "results:offers"


def banner(task: Task) -> None:
    if not person.may_annotate() or st.session_state.get(f"{_FOUND}:declined:{task.id}"):
        return
    whose, at, number = st.session_state.get(_FOUND, (None, 0, 0))
    if whose != (task.id, task.status) or time.monotonic() - at > FRESH_SECONDS:
        number = len(annotation.offers(task.id))
        st.session_state[_FOUND] = ((task.id, task.status), time.monotonic(), number)
    if not number:
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        told = n_(
            "{n} result has the same case and output as one that was annotated in an earlier task.",
            "{n} results have the same case and output as ones that were annotated in earlier tasks.",
            number,
        )
        st.markdown(f":material/history: {told}", width="content")
        if st.button(_("See the labels"), f"offers:{task.id}:see"):
            dialogs.show(_("Labels from earlier tasks"), _review, task, annotation.offers(task.id), width="large")
        st.button(
            _("Not now"),
            type="tertiary",
            on_click=st.session_state.update,
            args=({f"{_FOUND}:declined:{task.id}": True},),
        )


def _review(task: Task, offers: list[annotation.Offer]) -> None:
    st.caption(_("Each is copied under the name of the person who gave it. Tick rows to take only those."))
    rows = [
        {"id": offer.result_id, "place": offer.place + 1, "query": offer.query, "task": offer.task_name}
        | {"said": shortened("\n".join(words.annotation(task, each) for each in offer.annotations), 600)}
        for offer in offers[:PREVIEWED]
    ]
    columns = [
        grid.GridColumn("place", "#", 62),
        grid.GridColumn("query", role_labels(bool(task.plan.user))["query"]),
        grid.GridColumn("said", _("Annotation")),
        grid.GridColumn("task", _("Task"), 160),
    ]
    ticked = [int(row_id) for row_id in grid.grid(f"offers:{task.id}", rows, columns, selectable=True, height=380)]
    if len(offers) > PREVIEWED:
        st.caption(_("The first {shown:,} of {total:,} are shown.", shown=PREVIEWED, total=len(offers)))
    chosen = set(ticked) or {offer.result_id for offer in offers}
    label = n_("Use the labels of {n} result", "Use the labels of {n} results", len(chosen))
    if st.button(label, type="primary", key="offers:accept", disabled=not chosen):
        taken = annotation.accept_offers(task.id, chosen)
        st.session_state.pop(_FOUND, None)
        dialogs.close(n_("{n} result changed.", "{n} results changed.", taken))
