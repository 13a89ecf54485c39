"""The one open dialog. It stays while the page is redrawn behind it, and goes when the person leaves that place."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, NoReturn

import streamlit as st

from pages.widgets import links, refusals
from pages.widgets.text import escaped

Width = Literal["small", "medium", "large"]
_OPEN, _PAGE_RUNNING = "dialogs:open", "dialogs:page-running"


@dataclass(frozen=True)
class _Dialog:
    title: object
    body: Callable[[], object]
    width: Width
    place: object


def show(title: object, body: Callable[..., object], *arguments: object, width: Width = "small") -> None:
    """Open a dialog from the page's body or a fragment. The title is plain text. The body ends it with `close`."""
    opener(title, body, *arguments, width=width)()
    if not st.session_state.get(_PAGE_RUNNING):
        st.rerun()


def opener(
    title: object, body: Callable[..., object], *arguments: object, width: Width = "small"
) -> Callable[[], None]:
    """Return a button's callback that opens a dialog as `show` does. Use it outside any fragment."""

    def open_it() -> None:
        st.session_state[_OPEN] = _Dialog(title, partial(body, *arguments), width, links.place())

    return open_it


def close(toast: str = "") -> NoReturn:
    forget()
    if toast:
        refusals.toast_next(toast)
    st.rerun()


def forget() -> None:
    st.session_state.pop(_OPEN, None)


def refresh_page() -> None:
    """Rerun the page from a timer, unless a dialog is open: that would drop its focus and what is half typed in it."""
    if _OPEN not in st.session_state:
        st.rerun()


def over(page: Callable[[], None]) -> None:
    """Draw the page, and then the dialog that is open on it."""
    st.session_state[_PAGE_RUNNING] = True
    try:
        page()
    finally:
        st.session_state[_PAGE_RUNNING] = False
    dialog: _Dialog | None = st.session_state.get(_OPEN)
    if dialog is None or dialog.place != links.place():
        forget()
        return

    @st.dialog(escaped(dialog.title), width=dialog.width, on_dismiss=forget)
    def draw() -> None:
        with refusals.shown():
            dialog.body()

    draw()
