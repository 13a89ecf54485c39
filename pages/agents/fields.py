"""What a connection needs: a preset asks only for its own fields."""

from contextlib import suppress

import streamlit as st

from core import agents, llm, templating
from core.errors import AssayError
from core.translations import _
from pages.agents.draft import STORED_MODEL, Draft
from pages.widgets import refusals
from pages.widgets.forms import Form
from pages.widgets.model_picker import model_picker
from pages.widgets.text import escaped

METHODS = ("POST", "GET", "PUT", "PATCH")


def connection(draft: Draft) -> None:
    _service(draft)
    if draft["preset"] == STORED_MODEL:
        draft.values["model_id"] = model_picker(_("Model"), Form(draft.key("model_id")), "model", draft["model_id"])
        draft.bind(st.text_area, "prompt", _("System prompt"), height=160)
    elif draft["preset"] == "http":
        _http(draft)
    else:
        _preset(draft)
    draft.bind(
        st.text_input,
        "inputs",
        _("Input fields"),
        placeholder=_("Optional, such as: city, user_level"),
        help=_("Values that the agent takes beside the query. A task maps each to a column of the set."),
    )


def headers(draft: Draft) -> None:
    draft.bind(st.text_area, "headers", _("Headers"), height=68, placeholder="Authorization: Bearer {{secret}}")


def _service(draft: Draft) -> None:
    names = {name: str(preset.name) for name, preset in agents.PRESETS.items()}
    names[STORED_MODEL] = _("A stored model with a system prompt")
    before = draft.preset
    index = list(names).index(draft["preset"])
    draft.values["preset"] = st.selectbox(_("Service"), names, index, names.__getitem__, key=draft.key("preset"))
    if draft.preset is not before:
        draft.set(stream=draft.preset.streaming != "optional")
        if draft["url"] in ("", before.url):
            draft.set(url=draft.preset.url)
        if not before.rules:
            # Paths into another service's reply would override the preset's own.
            draft.set(**{f"output.{name}": "" for name in agents.Outputs.model_fields if name != "pieces"})
        draft.trials = []


def _preset(draft: Draft) -> None:
    preset = draft.preset
    draft.bind(st.text_input, "url", _("Base URL"), placeholder=preset.url or "https://")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _keys(draft, [llm.MAIN_KEY])
        if preset.needs_model:
            draft.bind(st.text_input, "model", _("Model ID"))
        if preset.bot:
            draft.bind(st.text_input, "bot", str(preset.bot))
    if preset.needs_model:
        draft.bind(st.text_area, "prompt", _("System prompt"), height=90, placeholder=_("Optional"))
    if preset.streaming != "always":
        draft.bind(st.toggle, "stream", _("Stream the reply"))


def _http(draft: Draft) -> None:
    with st.container(horizontal=True):
        index = METHODS.index(draft["method"])
        draft.values["method"] = st.selectbox(_("Method"), METHODS, index, key=draft.key("method"), width=110)
        draft.bind(st.text_input, "url", "URL", placeholder="https://")
    headers(draft)
    keys = st.container(horizontal=True, vertical_alignment="bottom")
    if draft["method"] != "GET":
        draft.bind(st.text_area, "body", _("Body"), height=130, help=_variables_help())
        if st.button(_("Validate JSON"), icon=":material/rule:", key=draft.key("validate")):
            with refusals.shown():
                agents.read_body(draft["body"], draft.inputs)
                st.success(_("The JSON is valid, and every variable is known."), icon=":material/check_circle:")
    with keys:
        _keys(draft, [])


def _keys(draft: Draft, always: list[str]) -> None:
    """A box for each key that the request uses."""
    written = templating.variables(" ".join(draft[name] for name in ("url", "headers", "body", "parameters")))
    stored, elsewhere = [], []
    if draft.base:
        with suppress(AssayError):
            stored = agents.key_names(draft.base.agent_id, draft["url"])
            elsewhere = [] if stored else agents.key_names(draft.base.agent_id, draft.base.connection.url)
    for name in dict.fromkeys([*always, *filter(agents.KEY_VARIABLE.fullmatch, written)]):
        hint = _("Stored. Type to replace it.") if name in stored else _("Empty if none is needed")
        hint = _("The host has changed, so enter the key again.") if name in elsewhere else hint
        typed = st.text_input(
            _("API key") if name == llm.MAIN_KEY else escaped(_("Key {name}", name="{{" + name + "}}")),
            key=draft.key(name),
            type="password",
            autocomplete="off",
            placeholder=_("Taken from the command") if name in draft.keys else hint,
        )
        if typed.strip():
            draft.keys[name] = typed.strip()
        elif draft.values.get(f"typed.{name}"):
            draft.keys.pop(name, None)
        draft.values[f"typed.{name}"] = bool(typed.strip())
    draft.keys = {name: key for name, key in draft.keys.items() if key}
    without = _("Erase the stored key") if stored else _("This host needs no key")
    if (stored or elsewhere) and st.checkbox(without, key=draft.key("erase" if stored else "keyless")):
        draft.keys = dict.fromkeys(stored or elsewhere, "") | draft.keys


def _variables_help() -> str:
    meanings = {
        "query": _("the case's query"),
        "messages": _("the conversation so far, with the query"),
        "history": _("the earlier turns only"),
        "session": _("the conversation's id"),
        "uuid": _("a new id for each request"),
        "secret": _("the key"),
    }
    return "\n".join("- `{{" + name + "}}` " + meaning for name, meaning in meanings.items())
