"""The folded part of an agent's form where its hooks are written and tried."""

from contextlib import suppress
from itertools import count

import streamlit as st

from core import agents
from core.errors import AssayError
from core.translations import _, msg
from pages.agents import guesses
from pages.agents.chat import Chat, chat_of
from pages.agents.draft import Draft, hook_values
from pages.widgets import refusals
from pages.widgets.code import code_box
from pages.widgets.text import escaped

METHODS = ("POST", "GET", "PUT", "PATCH", "DELETE")
_ABOUT = {
    "setup": msg("Sent before each conversation: to make fresh data, open a thread or get a token."),
    "state": msg("Sent after the last answer. Evaluators read its reply as “state”."),
    "teardown": msg("Sent after each conversation, however it ended, to remove what was made for it."),
}
_EXAMPLES = {
    "setup": "https://…/threads",
    "state": "https://…/threads/{{id}}/state",
    "teardown": "https://…/threads/{{id}}",
}


def section(draft: Draft) -> None:
    chat = chat_of(draft)
    with st.expander(_("Hooks"), icon=":material/webhook:", key=draft.form.key("hooks")):
        st.caption(_("Optional. If the agent changes data, hooks keep one conversation from affecting the next."))
        tabs = st.tabs([str(label) for label in agents.HOOK_NAMES.values()], key=draft.form.key("hook-tabs"))
        for name, tab in zip(agents.HOOK_NAMES, tabs, strict=True):
            with tab:
                _hook(draft, chat, name)
        why = _("For a backend that all conversations share, and that setup resets whole. Tasks take longer.")
        draft.form.field(st.checkbox, "serial", _("One conversation at a time"), help=why)


def _hook(draft: Draft, chat: Chat, name: agents.HookName) -> None:
    form, title = draft.form, agents.HOOK_NAMES[name]
    st.caption(str(_ABOUT[name]))
    with st.container(horizontal=True):
        form.field(st.selectbox, f"{name}.method", _("Method"), options=METHODS, width=120)
        form.field(st.text_input, f"{name}.url", _("{hook} URL", hook=title), placeholder=_EXAMPLES[name])
    if not draft.has_hook(name):
        return
    shared = _("On the agent's own host, the agent's headers are sent too.")
    form.field(st.text_area, f"{name}.headers", _("{hook} headers", hook=title), height=68, placeholder=shared)
    keys = st.container(horizontal=True)
    if draft[f"{name}.method"] != "GET" or draft[f"{name}.body"]:
        label, start = _("{hook} body", hook=title), draft.start[f"{name}.body"]
        why = _("It takes the same variables as the agent's request. An input field can give each case its own data.")
        code_box(form, f"{name}.body", label, start, language="json", height=68, placeholder=_("Optional"), help=why)
    with keys:
        _keys(draft, name)
    with st.container(horizontal=True):
        trying = st.button(
            _("Try it"), icon=":material/play_arrow:", key=form.key(f"try.{name}"), disabled=chat.call is not None
        )
        blank = hook_values(name, None)
        st.button(_("Remove"), type="tertiary", key=form.key(f"remove.{name}"), on_click=lambda: draft.set(**blank))
    with st.container():
        if trying:
            with refusals.shown():
                chat.try_hook(draft, name)
    if name == "setup":
        _outputs(draft, chat)


def _keys(draft: Draft, name: agents.HookName) -> None:
    """Draw a box for each key that this hook is the first to use."""
    for key, hook in draft.hook_keys.items():
        if hook != name:
            continue
        is_stored = False
        with suppress(AssayError):
            is_stored = bool(draft.agent_id and key in agents.key_names(draft.agent_id, draft[f"{name}.url"]))
        label = _("Key {name}", name="{{" + key + "}}")
        draft.form.secret(draft.key_box(key), label, draft["url"], _("Stored. Type to replace it.") * is_stored)


def _outputs(draft: Draft, chat: Chat) -> None:
    form, trial = draft.form, chat.conversation and chat.conversation.trials.get("setup")
    found = {field.path: field for field in agents.setup_fields(trial)} if trial else {}

    def add(path: str) -> None:
        outputs, stem = draft.setup_outputs(), found[path].name
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        if path not in outputs.values():
            outputs[next(name for name in names if name not in (*outputs, *draft.inputs))] = path
        form.set("setup.output", agents.write_pairs(outputs))

    with st.container():
        if found:
            names = {"": _("Choose a value")} | {path: guesses.shown(field) for path, field in found.items()}
            guesses.choice(draft, "setup", _("Keep a value from the reply"), names, "", add)
    hint = _("Choose “Try it”, and pick from the reply. Or type, such as thread: $.id")
    form.field(st.text_area, "setup.output", _("Values to keep"), height=68, placeholder=hint)
    with suppress(AssayError):
        if outputs := draft.setup_outputs():
            written = " ".join("{{" + name + "}}" for name in outputs)
            st.caption(escaped(_("Write {names} in the agent's request, or in another hook.", names=written)))
