"""Sets: the list, one set, and importing files into a new or an existing one."""

import streamlit as st

from core import sets
from core.errors import NotFound
from core.translations import _
from pages.sets import detail, imports, overview
from pages.widgets import links, refusals


def page() -> None:
    set_id = links.number("set")
    try:
        summary = None if set_id is None else sets.get(set_id)
    except NotFound as error:
        refusals.show(error)
        links.link(_("All sets"), "sets", icon=":material/arrow_back:")
        return
    if "import" in st.query_params:
        imports.show(summary)
    elif summary:
        detail.show(summary)
    else:
        overview.show()
