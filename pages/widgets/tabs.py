"""Tabs whose open one is named in the URL, in the same word for every language, so that Reload and Back keep it."""

import time
from collections.abc import Mapping

import streamlit as st

from pages.streamlit_private import DeltaGenerator, came_by_history

#: For this long after a click, the browser may still send the URL that it had before.
LAG_SECONDS = 2


def current(labels: Mapping[str, object]) -> str:
    return asked if (asked := st.query_params.get("tab", "")) in labels else next(iter(labels))


def tabs(key: str, labels: Mapping[str, object]) -> dict[str, DeltaGenerator]:
    """Draw the tabs and return them by name. Fill a costly one only when it is `current`."""
    names, state = {str(label): name for name, label in labels.items()}, st.session_state
    key = f"{key}:tab:{'/'.join(names)}"

    def moved() -> None:
        state[f"{key}:left"] = (st.query_params.to_dict(), time.monotonic())
        state[f"{key}:drawn"] = st.query_params["tab"] = names[state[key]]

    if key in state and names[state[key]] != current(labels) and _click_was_lost(key, names[state[key]]):
        moved()
        st.rerun()
    state[key], state[f"{key}:drawn"] = str(labels[current(labels)]), current(labels)
    return dict(zip(labels, st.tabs(list(names), key=key, on_change=moved), strict=True))


def _click_was_lost(key: str, clicked: str) -> bool:
    """Say whether a tab click was lost: it also ends a grid's edit, whose run skips or undoes the click's callback."""
    if came_by_history():
        return False
    left, at = st.session_state.get(f"{key}:left", (None, 0))
    undone = left == st.query_params.to_dict() and time.monotonic() - at < LAG_SECONDS
    return bool(undone or clicked != st.session_state.get(f"{key}:drawn", clicked))
