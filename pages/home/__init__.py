"""The first page: what Assay does, and what to do next."""

from typing import Literal

import streamlit as st

from core import agents, evaluators, sample, sets, tasks
from core.access import may
from core.caller import Role
from core.translations import _, n_
from pages.tasks import cards
from pages.widgets import links, refusals
from pages.widgets.watch import watch

RECENT_TASKS = 3


def page() -> None:
    st.title(_("How good is your agent?"), anchor=False)
    st.markdown(_("Assay runs your cases through it, scores the answers, and says how far to trust the result."))
    watch(tasks.overview)
    recent = tasks.listed(limit=RECENT_TASKS)
    with st.container(horizontal=True, vertical_alignment="center"):
        if not recent:
            _example_button(primary=True)
        kind: Literal["primary", "secondary"] = "primary" if recent else "secondary"
        if may(Role.EDITOR) and st.button(_("New task"), type=kind, icon=":material/add:"):
            links.go("tasks", new=1)
        if recent:
            _example_button(primary=False)
        about = _("A second example: an agent that changes orders, whose new version skips a confirmation.")
        if may(Role.ADMIN) and st.button(
            _("Example with tools"), type="tertiary", icon=":material/shopping_bag:", help=about
        ):
            _open(sample.SHOP)
    if not recent:
        st.caption(_("The example tests two versions of a small FAQ bot. It needs no key and no network."))
    _steps()
    if recent:
        st.subheader(_("Latest tasks"), anchor=False)
        for task in recent:
            cards.card(task)


def _example_button(primary: bool) -> None:
    if may(Role.ADMIN) and st.button(
        _("Try the example"), type="primary" if primary else "secondary", icon=":material/science:"
    ):
        _open(sample.FAQ)


def _open(example: sample.Example) -> None:
    with refusals.shown():
        task = tasks.get(sample.start(example))
        if task.status == "completed":
            links.go("reports", task=task.id)
        links.go("tasks", task=task.id, follow=1)


def _steps() -> None:
    steps = (
        (
            _("Bring cases"),
            _("Upload a spreadsheet of questions, or generate them from documents."),
            "sets",
            n_("{n} set", "{n} sets", len(sets.listed())),
        ),
        (
            _("Connect an agent"),
            _("Paste a curl command or pick a service. Or use answers that you already have."),
            "agents",
            n_("{n} agent", "{n} agents", len(agents.listed())),
        ),
        (
            _("Choose evaluators"),
            _("A model as the judge, simple rules, or your own code."),
            "evaluators",
            n_("{n} evaluator", "{n} evaluators", len(evaluators.listed())),
        ),
        (
            _("Run a task"),
            _("Then read the report, annotate, and download a spreadsheet."),
            "tasks",
            n_("{n} task", "{n} tasks", tasks.count()),
        ),
    )
    for number, (column, (title, about, target, count)) in enumerate(
        zip(st.columns(4, border=True), steps, strict=True), 1
    ):
        with column:
            st.markdown(f"**{number} · {title}**")
            st.caption(about)
            links.link(count, target, icon=":material/arrow_forward:")
