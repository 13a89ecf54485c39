"""Generate: the form and the knowledge bases, a generation under way, and the review of what it wrote."""

import streamlit as st

from core import generation, sets
from core.errors import NotFound
from core.translations import _
from pages.generate import bases, form, progress, review
from pages.widgets import links, refusals, tabs


def page() -> None:
    try:
        if (set_id := links.number("review")) is not None:
            review.show(sets.get(set_id))
        elif (generation_id := links.number("job")) is not None:
            progress.show(generation.get(generation_id))
        else:
            _tabs()
    except NotFound as error:
        refusals.show(error)
        links.link(_("Generate cases"), "generate", icon=":material/arrow_back:")


def _tabs() -> None:
    st.title(_("Generate"), anchor=False)
    labels = {"cases": _("Generate cases"), "knowledge": _("Knowledge bases")}
    drawn = tabs.tabs("generate", labels)
    # Drawn even when hidden, so that it keeps its uploaded files while a knowledge base is being made.
    with drawn["cases"]:
        form.show()
    if tabs.current(labels) == "knowledge":
        with drawn["knowledge"]:
            bases.show()
