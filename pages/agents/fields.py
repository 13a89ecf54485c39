"""The form's fields for a connection. A preset asks only for its own."""

from contextlib import suppress

import streamlit as st

from core import agents
from core.errors import AssayError
from core.translations import _, msg
from pages.agents.draft import STORED_MODEL, Draft, output_values
from pages.widgets import refusals
from pages.widgets.code import code_box
from pages.widgets.keys import key_boxes
from pages.widgets.model_picker import model_picker

METHODS = ("POST", "GET", "PUT", "PATCH")
#: What an agent copies from a stored model.
MODEL_SETTINGS = {
    "url": msg("Base URL"),
    "model": msg("Model ID"),
    "headers": msg("Headers"),
    "parameters": msg("Extra request fields"),
    "price_in": msg("Price of a million input tokens"),
    "price_out": msg("Price of a million output tokens"),
}


def connection(draft: Draft) -> None:
    _service(draft)
    if draft["preset"] == STORED_MODEL:
        _model(draft)
        draft.form.field(st.text_area, "prompt", _("System prompt"), height=160)
    elif draft["preset"] == "http":
        _http(draft)
    else:
        _preset(draft)
    draft.form.field(
        st.text_input,
        "inputs",
        _("Input fields"),
        placeholder=_("Optional, such as: city, user_level"),
        help=_("Values that the agent takes beside the query. A task maps each to a column of the set."),
    )


def headers(draft: Draft) -> None:
    draft.form.field(st.text_area, "headers", _("Headers"), height=68, placeholder="Authorization: Bearer {{secret}}")


def _service(draft: Draft) -> None:
    names = {name: str(preset.name) for name, preset in agents.PRESETS.items()}
    names[STORED_MODEL] = _("A stored model with a system prompt")
    before = draft.preset

    def changed() -> None:
        if draft.preset is before:
            return
        draft.set(stream=draft.preset.streams_by_default)
        if draft["url"] in ("", before.url):
            draft.set(url=draft.preset.url)
        if not before.rules or draft.preset.is_function:
            # Paths into another service's reply would override the preset's own.
            draft.set(**output_values(agents.Outputs()))

    draft.form.field(
        st.selectbox, "preset", _("Service"), options=names, format_func=names.__getitem__, on_change=changed
    )


def _model(draft: Draft) -> None:
    draft.model_id = model_picker(
        _("Model"), draft.form, "model_id", draft.base.connection.model_id if draft.base else None
    )
    if (saved := draft.saved_on_model) is None or draft.model_id is None:
        return
    today = agents.lift_keys(agents.on_model(draft.model_id))[0]
    changes = [
        f"{label}: {getattr(saved, name) or '—'} → {getattr(today, name) or '—'}"
        for name, label in MODEL_SETTINGS.items()
        if getattr(saved, name) != getattr(today, name)
    ]
    if changes:
        with st.container(border=True):
            st.caption(_("The model has changed since this agent was saved. The agent keeps the old settings."))
            st.text("\n".join(changes))
            draft.form.field(st.checkbox, "todays_model", _("Take the model's new settings"))


def _preset(draft: Draft) -> None:
    preset = draft.preset
    draft.form.field(st.text_input, "url", _("Base URL"), placeholder=preset.url or "https://")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _keys(draft)
        if preset.needs_model:
            draft.form.field(st.text_input, "model", _("Model ID"))
        if preset.bot:
            draft.form.field(st.text_input, "bot", str(preset.bot))
    if preset.needs_model:
        draft.form.field(st.text_area, "prompt", _("System prompt"), height=90, placeholder=_("Optional"))
    if preset.may_stream:
        draft.form.field(st.toggle, "stream", _("Stream the reply"))


def _http(draft: Draft) -> None:
    with st.container(horizontal=True):
        draft.form.field(st.selectbox, "method", _("Method"), options=METHODS, width=110)
        draft.form.field(st.text_input, "url", "URL", placeholder="https://")
    headers(draft)
    keys = st.container(horizontal=True, vertical_alignment="bottom")
    if draft["method"] != "GET":
        code_box(
            draft.form, "body", _("Body"), draft.start["body"], language="json", height=130, help=_variables_help()
        )
        if st.button(_("Validate JSON"), icon=":material/rule:", key=draft.form.key("validate")):
            with refusals.shown():
                agents.read_body(draft["body"], draft.declared)
                st.success(_("The JSON is valid, and every variable is known."), icon=":material/check_circle:")
    with keys:
        _keys(draft)


def _keys(draft: Draft) -> None:
    """Draw a box for each key that the request uses."""
    stored, elsewhere = [], []
    if draft.base:
        with suppress(AssayError):
            stored = agents.key_names(draft.base.agent_id, draft["url"])
            elsewhere = [] if stored else agents.key_names(draft.base.agent_id, draft.base.connection.url)
    stored, elsewhere = ([name for name in names if name not in draft.hook_keys] for names in (stored, elsewhere))
    if key_boxes(draft.form, draft["url"], draft.key_names, stored, elsewhere):
        draft.erased = stored or elsewhere


def _variables_help() -> str:
    meanings = {
        "query": _("the case's query"),
        "messages": _("the conversation so far, with the query"),
        "history": _("the earlier turns only"),
        "attachments": _("the case's images and files"),
        "session": _("the conversation's id"),
        "uuid": _("a new id for each request"),
        "secret": _("the key"),
    }
    return "\n".join("- `{{" + name + "}}` " + meaning for name, meaning in meanings.items())
