"""The Evaluators page: the list, a new evaluator (`?new=1`) or one evaluator (`?evaluator=ID`)."""

import streamlit as st

from core import evaluators
from core.access import may
from core.caller import Role
from core.evaluators import KIND_NAMES, EvaluatorVersion
from core.translations import _
from pages.evaluators import detail
from pages.evaluators.editor import new_evaluator_panel
from pages.widgets import links, pagination, refusals
from pages.widgets.text import escaped, when

PAGE_SIZE = 20
WIDTHS = (3, 5, 1.2, 1.2, 2)


def page() -> None:
    if (evaluator_id := links.number("evaluator")) is not None:
        links.link(_("All evaluators"), "evaluators", icon=":material/arrow_back:")
        with refusals.shown():
            detail.show(evaluator_id)
    elif "new" in st.query_params and may(Role.EDITOR):
        links.link(_("All evaluators"), "evaluators", icon=":material/arrow_back:")
        st.subheader(_("New evaluator"))
        if made := new_evaluator_panel("evaluators:new"):
            refusals.toast_next(_("Saved. You can now choose it in a task."))
            links.go("evaluators", evaluator=made)
    else:
        _list()


def _list() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(_("Evaluators"), width="stretch")
        search = pagination.search_box()
        if may(Role.EDITOR) and st.button(_("New evaluator"), type="primary", icon=":material/add:"):
            links.go("evaluators", new=1)
    found = evaluators.listed(search)
    if not found:
        empty = _(
            "An evaluator scores each answer. Choose “New evaluator” to start from a judge template, a rule or code."
        )
        empty = empty if may(Role.EDITOR) else _("There are no evaluators yet.")
        st.info(_("No evaluator matches that search.") if search else empty)
        return
    headers = (_("Name"), _("Description"), _("Kind"), _("Version"), _("Updated"))
    for column, header in zip(st.columns(WIDTHS), headers, strict=True):
        column.caption(header)
    offset, limit = pagination.window("page", len(found), PAGE_SIZE)
    with st.container(gap="xsmall"):
        for latest in found[offset : offset + limit]:
            _row(latest)
    pagination.pager("page", len(found), PAGE_SIZE)


def _row(latest: EvaluatorVersion) -> None:
    name, description, kind, version, updated = st.columns(WIDTHS, vertical_alignment="center")
    with name:
        links.link(f"**{escaped(latest.name)}**", "evaluators", evaluator=latest.evaluator_id)
    description.text(latest.description)
    kind.text(str(KIND_NAMES[latest.spec.kind]))
    version.text(f"v{latest.number}")
    updated.text(when(latest.updated_at))
