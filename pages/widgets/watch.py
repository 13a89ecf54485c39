"""Redraws a page when something that it shows has changed, on the one timer that every tab has: the bell's."""

from collections.abc import Callable

import streamlit as st

from core.errors import NotFound
from pages.widgets import dialogs

_WATCHED = "watch:watched"


def watch(read: Callable[[], object]) -> None:
    """Redraw the page when `read`, which must be cheap, gives another value. Call it before reading what is shown."""
    st.session_state.setdefault(_WATCHED, []).append((read, _value(read)))


def forget() -> None:
    st.session_state[_WATCHED] = []


def look() -> None:
    if any(_value(read) != before for read, before in st.session_state.get(_WATCHED, ())):
        dialogs.refresh_page()


def _value(read: Callable[[], object]) -> object:
    try:
        return read()
    except NotFound:
        return None
