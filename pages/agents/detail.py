"""One agent: its connection and its versions."""

import streamlit as st
import yaml

from core import agents
from core.access import may
from core.caller import Role
from core.translations import _
from pages.agents.editor import editor
from pages.widgets import links, refusals, tabs
from pages.widgets.confirm import confirm
from pages.widgets.dependents import with_dependents
from pages.widgets.history import history
from pages.widgets.text import escaped


def show(agent_id: int) -> None:
    versions = agents.versions(agent_id)
    agent = versions[0]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(escaped(f"{agent.name} · v{agent.number}"), anchor=False)
        if may(Role.ADMIN):
            _actions(agent)
    facts = [str(agents.HOOK_NAMES[name]) for name in agent.connection.hooks]
    if facts := facts + [_("One conversation at a time")] * agent.connection.serial:
        st.caption(":material/webhook: " + " · ".join(facts))
    connection, past = tabs.tabs("agent", {"connection": _("Connection"), "versions": _("Versions")}).values()
    with past:
        history(f"agent:{agent_id}:history", versions, _as_text)
        _one_version(versions)
    # Last, since Debug may wait for a reply.
    with connection:
        if not may(Role.ADMIN):
            st.code(_as_text(agent), language="yaml", wrap_lines=True)
        elif editor(f"agent:{agent_id}", versions):
            st.rerun()


def _one_version(versions: list[agents.AgentVersion]) -> None:
    latest, by_number = versions[0], {version.number: version for version in versions}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = f"agent:{latest.agent_id}:open:{latest.number}"
        number = st.selectbox(_("Open a version"), by_number, format_func="v{}".format, key=key, width=160)
        is_other = by_number[number].connection != latest.connection
        restoring = is_other and may(Role.ADMIN) and st.button(_("Restore as a new version"), icon=":material/history:")
    if restoring:
        with refusals.shown():
            saved = agents.restore(latest.agent_id, number, _("Restored from v{number}", number=number))
            refusals.toast_next(_("Saved “{name}”, version {number}.", name=saved.name, number=saved.number))
            st.rerun()
    st.code(_as_text(by_number[number]), language="yaml", wrap_lines=True)


def _actions(agent: agents.AgentVersion) -> None:
    if st.button(_("Copy"), icon=":material/content_copy:"):
        links.go("agents", agent=agents.copy(agent.agent_id).agent_id)
    if st.button(_("Delete"), icon=":material/delete:"):

        def delete() -> None:
            agents.delete(agent.agent_id)
            refusals.toast_next(_("Deleted “{name}”.", name=agent.name))

        what_goes = _("The agent, its versions and its keys go. Reports of finished tasks stay whole.")
        confirm(
            _("Delete “{name}”?", name=agent.name),
            with_dependents(what_goes, "agent", agent.agent_id),
            delete,
            then="agents",
        )


def _as_text(version: agents.AgentVersion) -> str:
    return yaml.safe_dump(agents.to_task_file(version.connection), allow_unicode=True, sort_keys=False, width=200)
