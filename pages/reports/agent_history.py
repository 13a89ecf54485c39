"""The agents that have been tested, and one agent's runs over time."""

from functools import partial

import streamlit as st

from core import sets, tasks
from core.reports import history
from core.translations import _
from pages.reports import figures
from pages.widgets import links, pagination
from pages.widgets.download import download_button
from pages.widgets.text import escaped, when, zone

PAGE_SIZE = 20
#: What a link on the page may name.
_PLACES = ("task", "tab", "view", "result")


def show_all(search: str) -> None:
    found = history.tested_agents(search)
    if not found:
        empty = _("An agent gets a page here with its first completed task. Repeat that task to follow it over time.")
        st.info(_("No agent matches.") if search else empty, icon=":material/timeline:")
    for agent in pagination.paged("page", found, PAGE_SIZE):
        with st.container(border=True):
            name, lines, last = st.columns([4, 5, 2], vertical_alignment="center")
            with name:
                links.link(f"**{escaped(agent.name)}**", "reports", icon=":material/timeline:", agent=agent.key)
            runs = _("Runs: {n:,}.", n=sum(len(line.runs) for line in agent.lines))
            lines.caption(escaped(" · ".join([*(line.name for line in agent.lines[:3]), runs])))
            last.caption(when(agent.last_run_at))


def show(key: str) -> None:
    links.link(_("All agents"), "reports", icon=":material/arrow_back:", tab="agents")
    agent = history.tested_agent(key)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(escaped(agent.name), anchor=False, width="stretch")
        found = history.history(agent, _line(agent))
        make = partial(history.as_webpage, found, zone())
        download_button(_("Download as a web page"), make, sets.file_name(agent.name, "html"), "history:download")
    if followed := figures.draw("history", history.as_html(found, zone())):
        links.go("reports", **{name: followed[name] for name in _PLACES if name in followed})


def button(task: tasks.Task, key: str) -> None:
    """Offer the page of the task's agent, at the task's line, if it is on one."""
    if (agent := history.agent_key(task)) and st.button(_("Over time"), key, icon=":material/timeline:"):
        lines = history.tested_agent(agent).lines
        its = (line.key for line in lines for run in line.runs if run.task_id == task.id)
        links.go("reports", agent=agent, line=next(its, lines[0].key))


def _line(agent: history.TestedAgent) -> history.Line:
    def chosen() -> None:
        st.query_params["line"] = st.session_state["history:line"]

    line = agent.by_key.get(st.query_params.get("line", ""), agent.lines[0])
    if len(agent.lines) == 1:
        st.caption(escaped(line.name), width="content")
        return line
    names = {each.key: each.name for each in agent.lines}
    st.session_state["history:line"] = line.key
    look = {"key": "history:line", "on_change": chosen, "label_visibility": "collapsed", "width": 340}
    st.selectbox(_("Set"), names, format_func=names.__getitem__, **look)  # type: ignore[call-overload]
    return line
