"""Choosing a model, and the form that adds or changes one.

All of it works through callbacks, since a rerun would close a dialog around it.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from core import agents, llm
from core.access import may
from core.caller import Role
from core.errors import AssayError
from core.text import shortened
from core.translations import _, msg
from pages.widgets import refusals
from pages.widgets.text import escaped


def model_picker(label: str, key: str, value: int | None = None) -> int | None:
    """The chosen model's id. Without a `value` the first model is chosen. While one is being added, none is."""
    state, adding = st.session_state, f"{key}:adding"
    names = {model.id: model_label(model) for model in llm.models()}
    is_open = state.get(adding, False)
    first = next(iter(names), None) if value is None else value

    def added(model: llm.Model) -> None:
        state[key], state[adding] = model.id, False

    if key not in state or (state[key] is not None and state[key] not in names):
        state[key] = first if first in names else None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hint = _("Choose a model") if names else _("No models yet")
        chosen: int | None = st.selectbox(
            label, names, None, names.__getitem__, key=key, placeholder=hint, disabled=is_open
        )
        if may(Role.ADMIN):
            st.button(
                _("Cancel") if is_open else _("Add a model"),
                key=f"{key}:add",
                icon=":material/close:" if is_open else ":material/add:",
                on_click=lambda: state.update({adding: not is_open}),
            )
    if is_open:
        with st.container(border=True):
            model_form(f"{key}:new", None, added)
        return None
    return chosen


def model_label(model: llm.Model) -> str:
    return _("{name} (default)", name=model.name) if model.id == llm.DEFAULT_MODEL_ID else model.name


def model_form(key: str, model: llm.Model | None, on_saved: Callable[[llm.Model], None]) -> None:
    """`on_saved` runs in a callback."""
    state = st.session_state
    for name, value in _starting_values(model).items():
        state.setdefault(f"{key}:{name}", value)

    def use_provider() -> None:
        provider = llm.PROVIDERS[state[f"{key}:provider"]]
        state[f"{key}:url"] = provider.url
        # Headers that somebody typed stay.
        if state[f"{key}:headers"] in (_lines(known.headers) for known in llm.PROVIDERS.values()):
            state[f"{key}:headers"] = _lines(provider.headers)

    def save() -> None:
        try:
            on_saved(_save(key, model))
        except AssayError as error:
            state[f"{key}:refused"] = error

    providers = {name: str(provider.name) for name, provider in llm.PROVIDERS.items()}
    left, right = st.columns(2)
    provider = left.selectbox(
        _("Service"), providers, format_func=providers.__getitem__, key=f"{key}:provider", on_change=use_provider
    )
    right.text_input(_("Base URL"), key=f"{key}:url", placeholder="https://…/v1")
    left, right = st.columns(2)
    left.text_input(_("Model ID"), key=f"{key}:model", placeholder=llm.PROVIDERS[provider].example_model)
    hint = _("Stored. Type to replace it.") if model and model.has_key else _("Empty if none is needed")
    right.text_input(_("API key"), key=f"{key}:secret", type="password", placeholder=hint, autocomplete="off")
    st.text_input(_("Name in Assay"), key=f"{key}:name", placeholder=_("The model ID, if left empty"))
    with st.expander(_("Advanced")):
        st.text_area(_("Extra request fields"), key=f"{key}:extra", placeholder='{"enable_thinking": false}', height=68)
        st.text_area(_("Headers"), key=f"{key}:headers", placeholder="api-key: {{secret}}", height=68)
        left, right = st.columns(2)
        left.number_input(_("Requests per minute"), 1, value=None, key=f"{key}:requests", placeholder=_("No limit"))
        right.number_input(_("Tokens per minute"), 1, value=None, key=f"{key}:tokens", placeholder=_("No limit"))
        left.number_input(_("Price of a million input tokens"), 0.0, value=None, format="%g", key=f"{key}:price_in")
        right.number_input(_("Price of a million output tokens"), 0.0, value=None, format="%g", key=f"{key}:price_out")
        if model and model.has_key:
            st.checkbox(_("Erase the stored key"), key=f"{key}:erase")
    with st.container(horizontal=True):
        st.button(_("Save model"), type="primary", key=f"{key}:save", on_click=save)
        testing = st.button(_("Test connection"), key=f"{key}:test", icon=":material/network_check:")
    if error := state.pop(f"{key}:refused", None):
        refusals.show(error)
    if testing:
        with refusals.shown():
            (endpoint, keys), typed = _endpoint(key), _typed_key(key)
            stored = llm.model_access(model.id, endpoint).keys if model else {}
            show_test(endpoint, llm.Access({**stored, **keys, **({} if typed is None else {llm.MAIN_KEY: typed})}))


def show_test(endpoint: llm.Endpoint, access: llm.Access) -> None:
    with st.spinner(_("Calling…")):
        reply = llm.try_model(endpoint, access)
    said = shortened(reply.text.strip(), 80)
    text = _("Connected. The model said: {text}", text=said) if said else _("Connected.")
    st.success(escaped(text), icon=":material/check_circle:")


def _starting_values(model: llm.Model | None) -> dict[str, Any]:
    if model is None:
        return {"provider": "openai", "url": llm.PROVIDERS["openai"].url, "headers": ""}
    endpoint = model.endpoint
    return endpoint.model_dump() | {
        "provider": next((name for name, known in llm.PROVIDERS.items() if known.url == endpoint.url), "other"),
        "name": model.name,
        "extra": json.dumps(endpoint.extra, ensure_ascii=False) if endpoint.extra else "",
        "headers": _lines(endpoint.headers),
        "requests": model.requests_per_minute,
        "tokens": model.tokens_per_minute,
    }


def _lines(headers: Mapping[str, str]) -> str:
    return "\n".join(f"{name}: {value}" for name, value in headers.items())


def _endpoint(key: str) -> tuple[llm.Endpoint, dict[str, str]]:
    fields = {name: st.session_state[f"{key}:{name}"] for name in ("url", "model", "price_in", "price_out")}
    fields["extra"] = agents.read_fields(st.session_state[f"{key}:extra"], msg("Extra request fields"))
    fields["headers"] = agents.read_pairs(st.session_state[f"{key}:headers"], msg("Headers"))
    return llm.read_endpoint(fields, "invalid_model")


def _typed_key(key: str) -> str | None:
    return st.session_state[f"{key}:secret"].strip() or ("" if st.session_state.get(f"{key}:erase") else None)


def _save(key: str, model: llm.Model | None) -> llm.Model:
    state, (endpoint, header_keys) = st.session_state, _endpoint(key)
    saved = llm.save_model(
        state[f"{key}:name"].strip() or endpoint.model,
        endpoint,
        key=_typed_key(key),
        header_keys=header_keys,
        model_id=model.id if model else None,
        description=model.description if model else "",
        requests_per_minute=state[f"{key}:requests"],
        tokens_per_minute=state[f"{key}:tokens"],
    )
    state[f"{key}:headers"] = _lines(endpoint.headers)
    return saved
