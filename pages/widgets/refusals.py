"""Core's errors as messages on the page."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st

from core.errors import AssayError
from pages.widgets.text import escaped

_DEFERRED = "refusals:deferred"


def show(error: AssayError) -> None:
    st.error(escaped(error), icon=":material/error:")


@contextmanager
def shown() -> Iterator[None]:
    """Show a refusal here and carry on, so that the form around it keeps what was typed."""
    try:
        yield
    except AssayError as error:
        show(error)


def guarded(action: Callable[..., object], *arguments: object) -> Callable[[], None]:
    """Wrap an action as a button's callback whose refusal comes up as a toast."""

    def callback() -> None:
        try:
            action(*arguments)
        except AssayError as error:
            toast_next(str(error), icon=":material/error:")

    return callback


def toast_next(text: str, icon: str = ":material/check_circle:") -> None:
    """Queue a toast that survives the rerun or change of page that follows."""
    st.session_state.setdefault(_DEFERRED, []).append((text, icon))


def show_deferred() -> None:
    for text, icon in st.session_state.pop(_DEFERRED, []):
        st.toast(escaped(text), icon=icon, duration="long")
