"""Asking before something that can't be undone."""

from collections.abc import Callable

import streamlit as st

from core.translations import _
from pages.widgets import dialogs, links
from pages.widgets.text import escaped


def confirm(title: str, what_goes: str, action: Callable[[], object], *, verb: str = "", then: str = "") -> None:
    """Open a dialog. Both texts are plain. Afterwards go to the page named by `then`, or else stay."""

    def ask() -> None:
        st.markdown(escaped(what_goes))
        with st.container(horizontal=True, horizontal_alignment="right"):
            if st.button(_("Cancel"), key="confirm:no"):
                dialogs.close()
            agreed = st.button(verb or _("Delete"), type="primary", key="confirm:yes")
        if agreed:
            action()
            dialogs.forget()
            if then:
                links.go(then)
            st.rerun()

    dialogs.show(title, ask)
