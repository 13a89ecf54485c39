"""Choosing a model, and the form that adds or changes one."""

import json
from collections.abc import Callable
from typing import Any

import streamlit as st

from core import agents, llm
from core.access import may
from core.caller import Role
from core.text import shortened
from core.translations import _, msg
from pages.widgets import refusals
from pages.widgets.code import code_box
from pages.widgets.forms import Form
from pages.widgets.text import escaped


def model_picker(label: str, form: Form, name: str, default: int | None = None) -> int | None:
    """Ask for a model and return its id. Without a default the first is chosen. While one is being added, none is."""
    names = {model.id: model_label(model) for model in llm.models()}
    adding = f"_{name}:adding"
    is_open = form.get(adding, False)

    def added(model: llm.Model) -> None:
        form.set(name, model.id)
        form.set(adding, False)
        st.rerun()

    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen: int | None = form.field(
            st.selectbox,
            name,
            label,
            next(iter(names), None) if default is None else default,
            options=names,
            format_func=names.__getitem__,
            placeholder=_("Choose a model") if names else _("No models yet"),
            disabled=is_open,
        )
        if may(Role.ADMIN):
            st.button(
                _("Cancel") if is_open else _("Add a model"),
                key=form.key(f"{name}:add"),
                icon=":material/close:" if is_open else ":material/add:",
                on_click=form.set,
                args=(adding, not is_open),
            )
    if is_open:
        with st.container(border=True):
            model_form(None, added, place=form.name)
        return None
    if chosen is None and default is not None and default not in names:
        st.caption(_("The model that was chosen here has been deleted."))
    return chosen


def model_label(model: llm.Model) -> str:
    return _("{name} (default)", name=model.name) if model.id == llm.DEFAULT_MODEL_ID else model.name


def model_form(model: llm.Model | None, on_saved: Callable[[llm.Model], None], place: str = "") -> None:
    """Draw a model's form. `place` tells apart several forms' new models. `on_saved` reruns or leaves the page."""
    with Form(f"model:{model.id if model else 'new'}:{place}", _starting_values(model)) as form:
        erasing = _fields(form, model)
        with st.container(horizontal=True):
            saving = st.button(_("Save model"), type="primary", key=form.key("save"))
            testing = st.button(_("Test connection"), key=form.key("test"), icon=":material/network_check:")
    if not (saving or testing):
        return
    with refusals.shown():
        endpoint, header_keys = _endpoint(form)
        form.require_keys(form["url"])
        key = form.keys(form["url"]).get(llm.MAIN_KEY, "" if erasing else None)
        if testing:
            stored = llm.model_access(model.id, endpoint).keys if model else {}
            show_test(endpoint, llm.Access({**stored, **header_keys, **({} if key is None else {llm.MAIN_KEY: key})}))
            return
        saved = llm.save_model(
            form["name"].strip() or endpoint.model,
            endpoint,
            key=key,
            header_keys=header_keys,
            model_id=model.id if model else None,
            description=model.description if model else "",
            requests_per_minute=form["requests"],
            tokens_per_minute=form["tokens"],
        )
        form.clear()
        on_saved(saved)


def _fields(form: Form, model: llm.Model | None) -> bool:
    """Draw the model's fields, and return whether the stored key is to be erased."""

    def use_provider() -> None:
        provider = llm.PROVIDERS[form["provider"]]
        form.set("url", provider.url)
        # Headers that somebody typed stay.
        if form["headers"] in (agents.write_pairs(known.headers) for known in llm.PROVIDERS.values()):
            form.set("headers", agents.write_pairs(provider.headers))

    names = {name: str(provider.name) for name, provider in llm.PROVIDERS.items()}
    left, right = st.columns(2)
    provider = form.field(
        left.selectbox, "provider", _("Service"), options=names, format_func=names.__getitem__, on_change=use_provider
    )
    url = form.field(right.text_input, "url", _("Base URL"), placeholder="https://…/v1")
    left, right = st.columns(2)
    form.field(left.text_input, "model", _("Model ID"), placeholder=llm.PROVIDERS[provider].example_model)
    hint = _("Stored. Type to replace it.") if model and model.has_key else _("Empty if none is needed")
    form.secret(llm.MAIN_KEY, _("API key"), url, hint, right)
    form.field(st.text_input, "name", _("Name in Assay"), placeholder=_("The model ID, if left empty"))
    with st.expander(_("Advanced"), key=form.key("advanced")):
        code_box(
            form,
            "extra",
            _("Extra request fields"),
            _starting_values(model)["extra"],
            language="json",
            placeholder='{"enable_thinking": false}',
            height=68,
        )
        form.field(st.text_area, "headers", _("Headers"), placeholder="api-key: {{secret}}", height=68)
        left, right = st.columns(2)
        rate: dict[str, Any] = {"min_value": 1, "blank": True, "placeholder": _("No limit")}
        price: dict[str, Any] = {"min_value": 0.0, "blank": True, "format": "%g"}
        form.field(left.number_input, "requests", _("Requests per minute"), **rate)
        form.field(right.number_input, "tokens", _("Tokens per minute"), **rate)
        form.field(left.number_input, "price_in", _("Price of a million input tokens"), **price)
        form.field(right.number_input, "price_out", _("Price of a million output tokens"), **price)
        return bool(model and model.has_key and form.field(st.checkbox, "erase", _("Erase the stored key")))


def show_test(endpoint: llm.Endpoint, access: llm.Access) -> None:
    with st.spinner(_("Calling…")):
        reply = llm.try_model(endpoint, access)
    said = shortened(reply.text.strip(), 80)
    text = _("Connected. The model said: {text}", text=said) if said else _("Connected.")
    st.success(escaped(text), icon=":material/check_circle:")


def _starting_values(model: llm.Model | None) -> dict[str, Any]:
    if model is None:
        return {"provider": "openai", "url": llm.PROVIDERS["openai"].url, "headers": "", "extra": ""}
    endpoint = model.endpoint
    return endpoint.model_dump() | {
        "provider": next((name for name, known in llm.PROVIDERS.items() if known.url == endpoint.url), "other"),
        "name": model.name,
        "extra": json.dumps(endpoint.extra, ensure_ascii=False) if endpoint.extra else "",
        "headers": agents.write_pairs(endpoint.headers),
        "requests": model.requests_per_minute,
        "tokens": model.tokens_per_minute,
    }


def _endpoint(form: Form) -> tuple[llm.Endpoint, dict[str, str]]:
    fields = {name: form[name] for name in ("url", "model", "price_in", "price_out")}
    fields["extra"] = agents.read_fields(form["extra"], msg("Extra request fields"))
    fields["headers"] = agents.read_pairs(form["headers"], msg("Headers"))
    return llm.read_endpoint(fields, "invalid_model")
