"""Labelling the sample, with the machine's verdicts and other people's hidden."""

from functools import partial
from pathlib import Path
from typing import get_args

import streamlit as st

from core.annotation import audit
from core.annotation.audit import Work, navigation
from core.annotation.results import ResultFilter
from core.tasks import Task
from core.translations import _
from pages.reports import results
from pages.reports.results import case, form, person, place

WORK = "work"


def asked() -> Work | None:
    works: tuple[Work, ...] = get_args(Work)
    return next((work for work in works if work == st.query_params.get(WORK)), None)


def begin(work: Work) -> None:
    st.query_params.pop(place.RESULT, None)
    st.query_params[WORK] = work


def show(task: Task, work: Work) -> None:
    done = all(audit.queue(task.id, work).values())
    with st.container(gap="xsmall", key="results"):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            if done:
                st.markdown(f":green[:material/check_circle:] {_('The whole sample is labelled.')}", width="stretch")
            elif work == "evaluators":
                st.caption(_("Type your own score for each evaluator, on its scale. Then press N."), width="stretch")
            elif task.plan.by_conversation:
                st.caption(
                    _("Did the agent handle this conversation well? The machine's verdict is hidden."), width="stretch"
                )
            else:
                st.caption(_("Is this output good enough? The machine's verdict is hidden."), width="stretch")
            st.button(_("See the figures"), "audit:leave", type="primary" if done else "secondary", on_click=_leave)
            person.badge()
        with st.container(gap="xsmall"):
            person.ask()
        with st.container(gap="xsmall"):
            case.show(task, ResultFilter(audit="sample"), blind=True, walk=partial(navigation.step, task.id, work))
    st.html(Path(results.__file__).with_name("results.css"))


def _leave() -> None:
    if form.save_typed():
        st.query_params.pop(WORK, None)
        st.query_params.pop(place.RESULT, None)
