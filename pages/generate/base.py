"""One knowledge base: its documents, and a search to try."""

import streamlit as st

from core import knowledge
from core.access import may
from core.caller import Role
from core.text import shortened
from core.translations import _, n_
from pages.generate import base_forms, parts
from pages.widgets import dialogs, grid, pagination, refusals
from pages.widgets.confirm import confirm
from pages.widgets.forms import Form
from pages.widgets.text import escaped, plain


def show(base: knowledge.KnowledgeBase) -> None:
    local = base.service == "local"
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(_("All knowledge bases"), icon=":material/arrow_back:", type="tertiary", key="base:back"):
            base_forms.open_base(None)
        st.subheader(escaped(base.name), anchor=False, width="stretch")
        st.caption(escaped(searched_by(base)), width="content")
        if may(Role.EDITOR if local else Role.ADMIN) and st.button(_("Settings"), icon=":material/settings:"):
            (base_forms.change if local else base_forms.connect)(base)
        if may(Role.EDITOR) and st.button(_("Delete"), icon=":material/delete:", key="base:delete"):
            _delete(base)
    with st.container():
        _embedding(base)
    left, right = st.columns(2, gap="large")
    with left:
        if local:
            _documents(base)
        else:
            st.info(_("Its documents are kept in {service}. Change them there.", service=searched_by(base)))
            st.text(f"{base.url}\n{base.dataset}")
    if may(Role.EDITOR):
        with right:
            _search(base)


def searched_by(base: knowledge.KnowledgeBase) -> str:
    if base.service != "local":
        return knowledge.SERVICES[base.service].name
    return _("Keywords") if base.embedding_model_id is None else _("Keywords and embeddings")


def _delete(base: knowledge.KnowledgeBase) -> None:
    def delete() -> None:
        knowledge.delete_base(base.id)
        base_forms.open_base(None)

    what_goes = _("“{name}” goes, with the documents that Assay holds for it. Generated cases stay.", name=base.name)
    confirm(_("Delete this knowledge base?"), what_goes, delete)


def _embedding(base: knowledge.KnowledgeBase) -> None:
    state = knowledge.embedding_state(base.id)
    if state and state.running:
        _embedding_bar(base.id)
    elif state and state.done < state.total:
        with st.container(horizontal=True, vertical_alignment="center"):
            lacking = _("Not all of its passages are embedded yet.")
            st.warning(escaped(f"{lacking} {state.problem or ''}"), icon=":material/warning:")
            again = refusals.guarded(knowledge.change, base.id, base.name, base.description, base.embedding_model_id)
            if may(Role.EDITOR):
                st.button(_("Embed the rest"), on_click=again)


@st.fragment(run_every=1)
def _embedding_bar(base_id: int) -> None:
    state = knowledge.embedding_state(base_id)
    if not (state and state.running):
        dialogs.refresh_page()
        return
    st.progress(state.done / max(state.total, 1), _("Embedding: {n:,} of {total:,}", n=state.done, total=state.total))


def _documents(base: knowledge.KnowledgeBase) -> None:
    held = knowledge.documents(base.id)
    with st.container():
        if may(Role.EDITOR):
            _add(base, held)
    offset, limit = pagination.window("documents_page", len(held))
    rows = [
        {"id": each.id, "name": each.name, "characters": f"{each.characters:,}", "passages": f"{each.passages:,}"}
        for each in held[offset : offset + limit]
    ]
    columns = [
        grid.GridColumn("name", _("Name")),
        grid.GridColumn("characters", _("Characters"), 120, numeric=True),
        grid.GridColumn("passages", _("Passages"), 110, numeric=True),
    ]
    selected = grid.grid(f"documents:{base.id}", rows, columns, selectable=may(Role.EDITOR), height=270)
    chosen = {each.id: each.name for each in held if str(each.id) in selected}
    if may(Role.EDITOR) and st.button(_("Remove selected"), icon=":material/delete:", disabled=not chosen):
        confirm(
            n_("Remove {n} document?", "Remove {n} documents?", len(chosen)),
            shortened(", ".join(chosen.values()), 300),
            lambda: knowledge.remove_documents(base.id, list(chosen)),
        )
    pagination.pager("documents_page", len(held))


def _add(base: knowledge.KnowledgeBase, held: list[knowledge.StoredDocument]) -> None:
    form = Form(f"base:{base.id}:documents")
    files = parts.uploader(_("Add documents"), form)
    if replaced := [document.name for document in held if document.name in {file.name for file in files}]:
        st.caption(escaped(_("This replaces: {names}", names=", ".join(replaced))))
    if files and st.button(_("Add to the knowledge base"), type="primary"):
        with refusals.shown():
            knowledge.add_documents(base.id, parts.documents(files))
            form.clear()
            st.rerun()


def _search(base: knowledge.KnowledgeBase) -> None:
    hint = _("Type a question, and press Enter")
    with Form(f"base:{base.id}:search") as form:
        query = form.field(st.text_input, "query", _("Try a search"), placeholder=hint)
    if not query.strip():
        return
    with refusals.shown():
        # A search may be paid for, so a click elsewhere on the page doesn't repeat it.
        asked = (base, query, knowledge.embedding_state(base.id))
        if st.session_state.get("base:asked") != asked:
            st.session_state.update({"base:found": knowledge.search(base.id, query), "base:asked": asked})
        found: knowledge.Found = st.session_state["base:found"]
        if found.warning:
            st.warning(escaped(found.warning), icon=":material/warning:")
        if not found.hits:
            st.caption(_("No passage matches."))
        for hit in found.hits:
            with st.container(border=True, gap="xsmall"):
                place = " · ".join(filter(None, [hit.passage.document, hit.passage.heading]))
                st.markdown(f":blue-badge[{_('Score')} {hit.score:.2f}] :gray[{escaped(place)}]")
                plain(hit.passage.text)
