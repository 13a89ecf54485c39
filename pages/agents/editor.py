"""The form of an agent, with its debug chat beside it."""

from collections.abc import Sequence
from urllib.parse import urlsplit

import streamlit as st

from core import agents
from core.access import may
from core.caller import Role
from core.translations import _
from pages.agents import chat, debug, fields, guesses, hooks, sections
from pages.agents.draft import Draft, values_of
from pages.widgets import refusals
from pages.widgets.text import escaped

#: The next ones show as these are taken.
MOST_OFFERS = 3


def new_agent_panel(key: str) -> int | None:
    """Connect a new agent in place. Gives its id in the run that saves it, and starts afresh after that."""
    if not may(Role.ADMIN):
        st.info(_("Only an admin can connect an agent."))
        return None
    saved = editor(key)
    return saved.agent_id if saved else None


def under_way(key: str) -> bool:
    return Draft(key).form.changed


def editor(key: str, versions: Sequence[agents.AgentVersion] = ()) -> agents.AgentVersion | None:
    """Draw the form; return what this run saved, so the caller reruns. `versions` are a saved agent's, newest first."""
    draft = Draft(key, versions)
    with draft.form:
        left, side = st.columns([11, 9], gap="medium")
        with left:
            _paste(draft)
            fields.connection(draft)
            sections.outputs(draft)
            hooks.section(draft)
            sections.profile(draft)
            sections.advanced(draft)
        with side, st.container(key=f"agent-side:{key}"):
            if saved := _save(draft, versions[0] if versions else None):
                with chat.kept_through_save(draft):
                    draft.form.clear()
                refusals.toast_next(_("Saved “{name}”, version {number}.", name=saved.name, number=saved.number))
                return saved
            with st.container():
                _say_what_is_unsaved(draft, versions)
                _offer_keys(draft)
            with st.container(border=True):
                waiting = debug.panel(draft)
    # The whole form is on the screen before Debug waits for a reply.
    debug.wait(draft, waiting)
    return None


def _say_what_is_unsaved(draft: Draft, versions: Sequence[agents.AgentVersion]) -> None:
    if draft.base and draft.base != versions[0]:
        behind = _(
            "These changes are to version {old}. Version {new} has been saved since.",
            old=draft.base.number,
            new=versions[0].number,
        )
        st.warning(behind, icon=":material/warning:")
    elif draft.base and draft.form.changed:
        st.caption(_("There are unsaved changes."))


def _paste(draft: Draft) -> None:
    form, label = draft.form, _("Paste a curl command")
    with st.expander(label, draft.base is None, icon=":material/content_paste:", key=form.key("pasted")):
        with st.form(form.key("paste"), border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            command = form.field(
                st.text_area,
                "curl",
                _("curl command"),
                height=68,
                label_visibility="collapsed",
                placeholder=_("From the agent's documentation, or from a browser's “Copy as cURL”"),
            )
            filling = st.form_submit_button(_("Fill the form"))
        if filling and command.strip():
            with refusals.shown():
                _fill(draft, agents.from_curl(command))
                st.rerun()
        guesses.in_request(draft)


def _fill(draft: Draft, pasted: agents.Pasted) -> None:
    for name, key in (dict.fromkeys(draft.key_names, "") | pasted.keys).items():
        draft.form.hold(name, pasted.connection.url, key)
    own = ("profile.", "timeout", "retries", "price_", "serial", *agents.HOOK_NAMES)
    draft.set(**{name: value for name, value in values_of(pasted.connection).items() if not name.startswith(own)})
    # The command holds the key, so it doesn't stay on the page.
    draft.set(curl="", name=draft["name"] or _suggested_name(pasted.connection))
    draft.set(_message=pasted.query, _original=pasted.original)
    chat.forget(draft)


def _offer_keys(draft: Draft) -> None:
    stored = agents.possible_keys(draft.base.connection) if draft.base else {}
    for number, (value, name) in enumerate(list(draft.possible_keys().items())[:MOST_OFFERS]):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            offer = _(
                "Is {start}… in {name} a key? If so, it is stored encrypted and hidden.", start=value[:4], name=name
            )
            kept = _("Versions already saved still show it.") if value in stored else ""
            st.markdown(escaped(f"{offer} {kept}"), width="stretch")
            key = draft.form.key(f"offer.{number}.{name}")
            st.button(_("Treat as a key"), icon=":material/key:", key=key, on_click=draft.take_key, args=(value,))


def _save(draft: Draft, latest: agents.AgentVersion | None) -> agents.AgentVersion | None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        draft.form.field(st.text_input, "name", _("Agent name"))
        if latest:
            draft.form.field(st.text_input, "note", _("What changed"), placeholder=_("Optional"))
        saving = st.button(_("Save agent"), type="primary", key=draft.form.key("save"))
    if not saving:
        return None
    with refusals.shown():
        connection = draft.connection()
        name = draft["name"].strip() or _suggested_name(connection)
        keys = {name: key for name, key in draft.required_keys().items() if name in connection.key_names}
        common = {"description": draft["description"], "keys": keys, "note": draft["note"]}
        if draft.base is None or latest is None:
            return agents.create(name, connection, requests_per_minute=draft["rate"], **common)
        # After one refusal for someone else's newer version, saving again goes through.
        known = max(draft.form.get("_told", 0), draft.base.number)
        draft.set(_told=latest.number)
        rate = draft["rate"] or 0
        return agents.save(latest.agent_id, connection, name=name, requests_per_minute=rate, based_on=known, **common)
    return None


def _suggested_name(connection: agents.Connection) -> str:
    host = urlsplit(connection.url).hostname or ""
    is_name = "." in host and host[-1].isalpha()
    return agents.free_name((connection.model or (host if is_name else _("My agent")))[:40])
