"""The bell: how many notices are unread, and a link to each. Its timer is the only one that an idle tab has."""

import streamlit as st

from core import notices, runtime
from core.translations import _
from pages.widgets import links, watch
from pages.widgets.text import escaped, when

_KEY, _CHOSEN = "bell", "bell:chosen"


@st.fragment(run_every=5)
def show() -> None:
    if chosen := st.session_state.pop(_CHOSEN, None):
        links.go(chosen.page, **chosen.query)
    try:
        watch.look()
        unread = notices.unread_count()
    except Exception as error:
        if runtime.refusal_for(error) is None:
            raise
        # The database is away. The page says so, where there is room.
        return
    icon = ":material/notifications_active:" if unread else ":material/notifications:"
    box = st.popover(str(unread), icon=icon, type="primary" if unread else "secondary", key=_KEY, on_change="rerun")
    if box.open:
        with box:
            _list(unread)


def _list(unread: int) -> None:
    recent = notices.recent()
    if not recent:
        st.caption(_("Nothing yet. Finished tasks and downloads show here."))
    if unread:
        st.button(_("Mark all as read"), on_click=notices.mark_read, type="tertiary", icon=":material/done_all:")
    for notice in recent:
        label = f"{escaped(str(notice.message))} :gray[{when(notice.created_at)}]"
        dot = ":material/mark_email_unread:" if notice.unread else ":material/drafts:"
        st.button(label, key=f"notice-{notice.id}", type="tertiary", icon=dot, on_click=_choose, args=(notice,))


def _choose(notice: notices.Notice) -> None:
    notices.mark_read(notice.id)
    st.session_state[_KEY], st.session_state[_CHOSEN] = False, notice
