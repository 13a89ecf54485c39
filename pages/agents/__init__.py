"""The Agents page: the list, one agent, a new one, the models and the channels."""

import streamlit as st

from core import agents
from core.access import may
from core.caller import Role
from core.text import shortened
from core.translations import _
from pages.agents import channels, detail, models
from pages.agents.editor import new_agent_panel
from pages.widgets import links, pagination, refusals, tabs
from pages.widgets.text import escaped, when

PAGE_SIZE = 20


def page() -> None:
    if (agent_id := links.number("agent")) is not None:
        _back()
        with refusals.shown():
            detail.show(agent_id)
    elif "new" in st.query_params:
        _back()
        st.subheader(_("New agent"), anchor=False)
        if agent_id := new_agent_panel("agent:new"):
            links.go("agents", agent=agent_id)
    else:
        labels = {"agents": _("Agents"), "models": _("Models"), "channels": _("Channels")}
        listing, endpoints, told = tabs.tabs("agents", labels).values()
        with listing:
            _list()
        with endpoints, refusals.shown():
            models.show()
        if tabs.current(labels) == "channels":
            with told:
                channels.show()


def _back() -> None:
    links.link(_("All agents"), "agents", icon=":material/arrow_back:")


def _list() -> None:
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        search = pagination.search_box()
        if may(Role.ADMIN) and st.button(_("New agent"), type="primary", icon=":material/add:"):
            links.go("agents", new=1)
    found = agents.listed(search)
    if not found:
        invitation = _("No agents yet. Choose “New agent”, then paste a curl command or pick your agent's service.")
        st.info(_("No agent matches.") if search else invitation, icon=":material/smart_toy:")
    for agent in pagination.paged("page", found, PAGE_SIZE):
        with st.container(border=True):
            name, service, changed = st.columns([4, 4, 2], vertical_alignment="center")
            with name:
                links.link(f"**{escaped(agent.name)}**", "agents", icon=":material/smart_toy:", agent=agent.agent_id)
                if agent.description:
                    st.caption(escaped(agent.description))
            service.text(f"{agent.connection.service.name} · {shortened(agent.connection.url.split('/')[2], 40)}")
            changed.caption(f"v{agent.number} · {when(agent.created_at)}")
