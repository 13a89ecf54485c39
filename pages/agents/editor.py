"""The form of an agent, with its debug chat beside it."""

from urllib.parse import urlsplit

import streamlit as st

from core import agents
from core.access import may
from core.caller import Role
from core.errors import AssayError
from core.translations import _
from pages.agents import debug, fields, sections
from pages.agents.draft import Draft, values_of
from pages.widgets import refusals, unsaved
from pages.widgets.text import escaped

# The form is long, and Save and the debug chat belong with every part of it.
KEEP_IN_VIEW = '<style>div:has(> [class*="st-key-agent-side"]) { position: sticky; top: 4rem; }</style>'
#: The next ones show as these are taken.
MOST_OFFERS = 3


def new_agent_panel(key: str) -> int | None:
    """Connect a new agent in place. Gives its id in the run that saves it, and starts afresh after that."""
    if not may(Role.ADMIN):
        st.info(_("Only an admin can connect an agent."))
        return None
    saved = editor(key, None)
    return saved.agent_id if saved else None


def under_way(key: str) -> bool:
    draft: Draft | None = st.session_state.get(f"{key}:draft")
    return draft is not None and draft.is_changed


def editor(key: str, base: agents.AgentVersion | None) -> agents.AgentVersion | None:
    """Gives what was saved in this run."""
    draft: Draft | None = st.session_state.get(f"{key}:draft")
    if draft is None or (draft.base != base and not draft.is_changed):
        draft = st.session_state[f"{key}:draft"] = Draft.of(base)
    st.html(KEEP_IN_VIEW)
    form, side = st.columns([11, 9], gap="medium")
    with form, unsaved.form(draft.key("form")):
        _paste(draft)
        fields.connection(draft)
        sections.outputs(draft)
        sections.profile(draft)
        sections.advanced(draft)
    with side, st.container(key=f"agent-side:{key}"):
        saved = _save(draft, base)
        if base and draft.is_changed and not saved:
            st.caption(_("There are unsaved changes."))
        with st.container():
            _offer_keys(draft)
        with st.container(border=True):
            debug.panel(draft)
    if saved:
        fresh = Draft.of(saved if base else None)
        fresh.trials = draft.trials if base else []
        st.session_state[f"{key}:draft"] = fresh
        refusals.toast_next(_("Saved “{name}”, version {number}.", name=saved.name, number=saved.number))
    return saved


def _paste(draft: Draft) -> None:
    def fill() -> None:
        if not (command := st.session_state[draft.key("curl")].strip()):
            return
        try:
            pasted = agents.from_curl(command)
        except AssayError as error:
            draft.values["refused"] = error
            return
        own = ("profile.", "timeout", "retries", "price_")
        draft.set(**{name: value for name, value in values_of(pasted.connection).items() if not name.startswith(own)})
        draft.set(message=pasted.query, name=draft["name"] or _suggested_name(pasted.connection))
        draft.keys, draft.trials = dict(pasted.keys), []
        # The command holds the key, so it doesn't stay on the page.
        draft.reset("curl")
        draft.reset("secret")

    with st.expander(_("Paste a curl command"), expanded=draft.base is None, icon=":material/content_paste:"):
        with st.form(draft.key("paste"), border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_area(
                _("curl command"),
                key=draft.key("curl"),
                height=68,
                label_visibility="collapsed",
                placeholder=_("From the agent's documentation, or from a browser's “Copy as cURL”"),
            )
            st.form_submit_button(_("Fill the form"), on_click=fill)
        if error := draft.values.pop("refused", None):
            refusals.show(error)


def _offer_keys(draft: Draft) -> None:
    stored = agents.possible_keys(draft.base.connection) if draft.base else {}
    for number, (value, name) in enumerate(list(draft.possible_keys().items())[:MOST_OFFERS]):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            offer = _(
                "Is {start}… in {name} a key? If so, it is stored encrypted and hidden.", start=value[:4], name=name
            )
            kept = _("Versions already saved still show it.") if value in stored else ""
            st.markdown(escaped(f"{offer} {kept}"), width="stretch")
            key = draft.key(f"offer.{number}.{name}")
            st.button(_("Treat as a key"), icon=":material/key:", key=key, on_click=draft.take_key, args=(value,))


def _save(draft: Draft, latest: agents.AgentVersion | None) -> agents.AgentVersion | None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        draft.bind(st.text_input, "name", _("Agent name"))
        if latest:
            draft.bind(st.text_input, "note", _("What changed"), placeholder=_("Optional"))
        saving = st.button(_("Save agent"), type="primary", key=draft.key("save"))
    if not saving:
        return None
    with refusals.shown():
        connection = draft.connection()
        name = draft["name"].strip() or _suggested_name(connection)
        keys = {
            name: key for name, key in draft.keys.items() if name in connection.key_names and not connection.model_id
        }
        common = {"description": draft["description"], "keys": keys, "note": draft["note"]}
        if draft.base is None:
            return agents.create(name, connection, requests_per_minute=draft["rate"], **common)
        # After one refusal for someone else's newer version, saving again goes through.
        edited, draft.base = draft.base, latest
        rate = draft["rate"] or 0
        return agents.save(
            edited.agent_id, connection, name=name, requests_per_minute=rate, based_on=edited.number, **common
        )
    return None


def _suggested_name(connection: agents.Connection) -> str:
    host = urlsplit(connection.url).hostname or ""
    is_name = "." in host and host[-1].isalpha()
    return agents.free_name((connection.model or (host if is_name else _("My agent")))[:40])
