"""Tasks: the list, the schedules, one task, and the wizard that makes one."""

import streamlit as st

from core import schedules, tasks
from core.access import may
from core.caller import Role
from core.translations import _
from pages.tasks import cards, schedule_list, wizard
from pages.widgets import links, pagination, refusals, tabs, workers
from pages.widgets.watch import watch

PAGE_SIZE = 10


def page() -> None:
    if any(name in st.query_params for name in ("new", "copy", "edit", "wizard")):
        wizard.show()
        return
    # A command or a colleague may add or resume one.
    watch(tasks.overview)
    if (task_id := links.number("task")) is not None:
        _one(task_id)
    else:
        _all()
        workers.show()


def _all() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(_("Tasks"), anchor=False, width="stretch")
        search = ""
        if any_at_all := tasks.count():
            search = pagination.search_box(_("Search by name, description or release"))
        if may(Role.EDITOR) and st.button(_("New task"), type="primary", icon=":material/add:"):
            links.go("tasks", new=1)
    wizard.offer_to_continue()
    labels = {"tasks": _("Tasks"), "schedules": _("Schedules")}
    watch(schedules.overview if tabs.current(labels) == "schedules" else schedules.count)
    if not (schedules.count() or "tab" in st.query_params):
        _cards(search, any_at_all)
        return
    with tabs.tabs("tasks", labels)[tab := tabs.current(labels)]:
        if tab == "schedules":
            schedule_list.show(search)
        else:
            _cards(search, any_at_all)


def _cards(search: str, any_at_all: int) -> None:
    if not any_at_all:
        st.markdown(_("A task runs a set through an agent and scores the answers. It goes on when you close the tab."))
        links.link(_("Or try the example first"), "home", icon=":material/science:")
        return
    total = tasks.count(search)
    offset, limit = pagination.window("page", total, PAGE_SIZE)
    for task in tasks.listed(search, offset=offset, limit=limit):
        cards.card(task)
    if not total:
        st.caption(_("Nothing to show"))
    pagination.pager("page", total, PAGE_SIZE)


def _one(task_id: int) -> None:
    links.link(_("All tasks"), "tasks", icon=":material/arrow_back:")
    with refusals.shown():
        task = tasks.get(task_id)
        # Only once for each time that it completes, so that Back doesn't bounce off this page.
        followed = st.session_state.setdefault("tasks:followed", set())
        if task.status == "completed" and "follow" in st.query_params and (task.id, task.finished_at) not in followed:
            followed.add((task.id, task.finished_at))
            links.go("reports", task=task.id)
        cards.card(task, with_results=True)
        if task.live:
            st.caption(_("You can close this tab. The task goes on, and the bell rings when it ends."))
