"""The Models tab."""

from functools import partial

import streamlit as st

from core import llm
from core.access import may
from core.caller import Role
from core.translations import _
from pages.widgets import dialogs, refusals
from pages.widgets.confirm import confirm
from pages.widgets.dependents import with_dependents
from pages.widgets.model_picker import model_form, model_label, show_test
from pages.widgets.text import escaped


def show() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(_("Models judge answers and generate cases. Any OpenAI-compatible endpoint will do."))
        if may(Role.ADMIN) and st.button(_("Add a model"), type="primary", icon=":material/add:"):
            _edit(None)
    models = llm.models()
    if not models:
        st.info(_("No models yet. Choose “Add a model”."), icon=":material/neurology:")
    for model in models:
        with st.container(border=True, key=f"model-{model.id}"):
            _row(model)


def _row(model: llm.Model) -> None:
    is_stored = model.id != llm.DEFAULT_MODEL_ID
    facts = [model.endpoint.model, model.endpoint.url, _("Key stored") if model.has_key else _("No key")]
    if not is_stored:
        facts[-1] = _("From OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL")
    if model.requests_per_minute:
        facts.append(_("{n:,} requests a minute", n=model.requests_per_minute))
    if model.tokens_per_minute:
        facts.append(_("{n:,} tokens a minute", n=model.tokens_per_minute))
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.markdown(f"**{escaped(model_label(model))}**")
            st.caption(escaped(" · ".join(facts)))
        if not may(Role.ADMIN):
            return
        testing = st.button(_("Test connection"), key=f"model:{model.id}:try", icon=":material/network_check:")
        if is_stored and st.button(_("Edit"), key=f"model:{model.id}:edit", icon=":material/edit:"):
            _edit(model)
        if is_stored and st.button(_("Delete"), key=f"model:{model.id}:delete", icon=":material/delete:"):
            what_goes = with_dependents(_("The model and its key go."), "model", model.id)
            confirm(_("Delete “{name}”?", name=model.name), what_goes, partial(llm.delete_model, model.id))
    if testing:
        with refusals.shown():
            show_test(model.endpoint, llm.model_access(model.id, model.endpoint))


def _edit(model: llm.Model | None) -> None:
    def saved(model: llm.Model) -> None:
        dialogs.close(_("Saved “{name}”.", name=model.name))

    dialogs.show(_("Edit the model") if model else _("Add a model"), model_form, model, saved, width="medium")
