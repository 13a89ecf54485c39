"""Keeps choices and open sections through a change of language.

The browser holds the choice in a select box, radio or multiselect as its label. Streamlit 1.69 leaves the old label
there when the labels change, takes it for an unknown option on the next request, and falls back on the default. A
section with a new label counts as another, and starts closed.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.errors import StreamlitAPIException
from streamlit.runtime.state.common import WidgetMetadata

from core import caller
from pages.streamlit_private import unguarded_state

_DRAWN_IN = "choices:language"


@contextmanager
def kept() -> Iterator[None]:
    """Keep the choices of the page drawn inside this."""
    language = caller.current().language
    if st.session_state.setdefault(_DRAWN_IN, language) == language:
        yield
        return
    state = unguarded_state()
    widgets = state._new_widget_state.widget_metadata
    before = {id_: widget for id_, widget in widgets.items() if widget.formatted_options}
    switches = {id_ for id_, widget in widgets.items() if widget.value_type == "bool_value"}
    for id_, key in state._key_id_mapper.id_key_mapping.items():
        if (id_ in before or id_ in switches) and key in state:
            # A value that the program sets is sent to the browser, under its new label. The menu's are drawn already.
            with suppress(StreamlitAPIException):
                state[key] = state[key]
    try:
        yield
        state[_DRAWN_IN] = language
    finally:
        widgets.update({id_: _knowing(old, widgets[id_]) for id_, old in before.items() if id_ in widgets})


def _knowing(old: WidgetMetadata[Any], new: WidgetMetadata[Any]) -> WidgetMetadata[Any]:
    """Make a widget accept its old labels too, which a request sent before the redraw, such as a timer's, still has."""
    gone = [label for label in old.formatted_options or () if label not in (new.formatted_options or ())]
    return replace(new, deserializer=lambda label: (old if label in gone else new).deserializer(label))
