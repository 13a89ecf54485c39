"""The dialogs that make, connect and change a knowledge base."""

from typing import NoReturn

import streamlit as st

from core import knowledge, llm
from core.translations import _, msg
from pages.generate import parts
from pages.widgets import dialogs
from pages.widgets.forms import Form
from pages.widgets.model_picker import model_label


def open_base(base_id: int | None) -> NoReturn:
    """Open a knowledge base, or the list for None, on this page, so the other tab's form keeps its uploaded files."""
    st.query_params.pop("base", None)
    st.query_params.update({"tab": "knowledge"} | ({} if base_id is None else {"base": str(base_id)}))
    dialogs.close()


def create() -> None:
    dialogs.show(msg("New knowledge base"), _create, width="medium")


def change(base: knowledge.KnowledgeBase) -> None:
    dialogs.show(msg("Settings"), _change, base, width="medium")


def connect(base: knowledge.KnowledgeBase | None = None) -> None:
    dialogs.show(msg("Settings") if base else msg("Connect Dify or RAGFlow"), _connect, base, width="medium")


def _create() -> None:
    with Form("base:new") as form:
        name, description, model_id = _local_fields(form, None)
        files = parts.uploader(_("Documents"), form)
    if st.button(_("Create"), form.key("create"), type="primary"):
        base_id = knowledge.create(name, parts.documents(files), description=description, embedding_model_id=model_id)
        form.clear()
        open_base(base_id)


def _change(base: knowledge.KnowledgeBase) -> None:
    with Form(f"base:{base.id}:settings") as form:
        fields = _local_fields(form, base)
    if st.button(_("Save"), form.key("save"), type="primary"):
        knowledge.change(base.id, *fields)
        form.clear()
        dialogs.close()


def _connect(base: knowledge.KnowledgeBase | None) -> None:
    names = {key: service.name for key, service in knowledge.SERVICES.items()}
    saved = {field: getattr(base, field) for field in ("service", "name", "url", "dataset")} if base else {}
    with Form(f"base:{base.id if base else 'new'}:connection", {"service": next(iter(names))} | saved) as form:
        left, right = st.columns(2)
        service = form.field(left.selectbox, "service", _("Service"), options=names, format_func=names.__getitem__)
        name = form.field(right.text_input, "name", _("Name"))
        url = form.field(st.text_input, "url", _("Base URL"), placeholder=knowledge.SERVICES[service].example_url)
        dataset = form.field(st.text_input, "dataset", _("Dataset ID"))
        key = form.secret(llm.MAIN_KEY, _("API key"), url, _("Stored. Type to replace it.") if base else "")
    if st.button(_("Test and save"), form.key("connect"), type="primary"):
        form.require_keys(url)
        description, base_id = (base.description, base.id) if base else ("", None)
        with st.spinner(_("Calling…")):
            base_id = knowledge.connect(name, service, url, dataset, key, description=description, base_id=base_id)
            form.clear()
        open_base(base_id)


def _local_fields(form: Form, base: knowledge.KnowledgeBase | None) -> tuple[str, str, int | None]:
    left, right = st.columns(2)
    name = form.field(left.text_input, "name", _("Name"), base.name if base else "")
    description = form.field(right.text_input, "description", _("Description"), base.description if base else "")
    models = {0: _("None: search by keywords alone")} | {model.id: model_label(model) for model in llm.models()}
    current = base.embedding_model_id if base and base.embedding_model_id in models else 0
    model_id = form.field(
        st.selectbox, "model", _("Embedding model"), current or 0, options=models, format_func=models.__getitem__
    )
    st.caption(
        _("An embedding model also finds passages that use other words. Add one under Agents, on the Models tab.")
    )
    return name, description, model_id or None
