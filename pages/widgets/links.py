"""Moving between pages. A place is a page's name and the query of its URL, so Reload and Back keep it."""

import time
from typing import Any, NoReturn

import streamlit as st

from pages.streamlit_private import Page as Page
from pages.streamlit_private import came_by_history

_PAGES, _HERE, _GOING = "links:pages", "links:here", "links:going"
#: A move older than this is not repeated.
MOVE_SECONDS = 15


def register(pages: dict[str, Page]) -> None:
    st.session_state[_PAGES] = pages


def run(page: Page) -> None:
    """Draw the page, or repeat a move that was lost.

    A rerun that the browser sent before it heard of a move names the old page, and Streamlit lets it win. It carries
    the old query, or the new one, which reaches the browser first. Back names the old page too, and is meant.
    """
    st.session_state[_HERE] = page.url_path
    if came_by_history():
        st.session_state.pop(_GOING, None)
    if going := st.session_state.get(_GOING):
        left, at, target, query = going
        halfway = left[0] != target and place() == (left[0], query)
        if (halfway or place() == left) and time.monotonic() - at < MOVE_SECONDS:
            del st.session_state[_GOING]
            st.switch_page(st.session_state[_PAGES][target], query_params=query)
    page.run()
    st.session_state.pop(_GOING, None)


def go(page: str, **query: str | int) -> NoReturn:
    """Go there now. Call it from the page's body (`if st.button(...)`), not from a callback."""
    st.session_state[_GOING] = (place(), time.monotonic(), page, _texts(query))
    st.switch_page(st.session_state[_PAGES][page], query_params=_texts(query))


def link(label: str, page: str, /, *, icon: str | None = None, **query: Any) -> None:
    """Draw a link to a page. The label is Markdown."""
    st.page_link(st.session_state[_PAGES][page], label=label, icon=icon, query_params=_texts(query))


def number(name: str) -> int | None:
    """Read an id or other whole number from the URL."""
    text = st.query_params.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else None


def place() -> tuple[str | None, dict[str, str]]:
    """Return the open page's name, and the query of its URL."""
    return st.session_state.get(_HERE), st.query_params.to_dict()


def _texts(query: dict[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in query.items() if value is not None}
