"""Redraws a page when something that it shows has changed: on the bell's timer, or a quicker one while work runs."""

import time
from collections.abc import Callable

import streamlit as st

from core.errors import NotFound
from pages.widgets import dialogs

_WATCHED = "watch:watched"


def watch(read: Callable[[], object]) -> None:
    """Redraw the page when `read`, which must be cheap, gives another value. Call it before reading what is shown."""
    st.session_state.setdefault(_WATCHED, []).append((read, _value(read)))


def follow(read: Callable[[], object], seconds: float, before: object) -> None:
    """Watch on a quicker timer of its own, for work that is running. `before` is what `read` gave before the page."""
    drawn_at = time.monotonic()

    @st.fragment(run_every=seconds)
    def look_again() -> None:
        # Not while the page is being drawn, or a busy task's page would never rest.
        if time.monotonic() - drawn_at > 1 and _value(read) != before:
            dialogs.refresh_page()

    look_again()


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
