"""Who is at each open tab. The gate finds that out at every message, and the pages' threads read it here."""

import streamlit as st

from core import caller, people
from core.caller import Caller, Role
from core.settings import settings
from core.text import folded
from pages.streamlit_private import config, single_sign_on, unguarded_state
from pages.widgets import visitor

#: The name of the session's cookie, and its key in the tab's state.
SESSION = "assay_session"

#: By the session's secret.
present: dict[str, people.Identity] = {}


def need_sign_in() -> bool:
    return bool(people.passwords() or single_sign_on.names())


def path(rest: str) -> str:
    """Return a URL path under Streamlit's `server.baseUrlPath`."""
    return "/" + "/".join(filter(None, [config.get_option("server.baseUrlPath").strip("/"), rest]))


def greet() -> None:
    # A tab that has lost its connection shows no cookies, and may be in the middle of a save.
    st.session_state[SESSION] = st.context.cookies.get(SESSION) or st.session_state.get(SESSION, "")
    who = (
        f"person {folded(caller.current().name)}" if need_sign_in() else f"browser {st.session_state[visitor.BROWSER]}"
    )
    st.session_state[visitor.OWNER] = who


def find_caller() -> Caller | None:
    """Identify a server thread's caller. An unknown one may change nothing. Without sign-in, a tab is the owner's."""
    state = unguarded_state()
    nobody = Caller(role=Role.VIEWER, language=settings().language or "en")
    if state is None or SESSION not in state or visitor.LANGUAGE not in state:
        return nobody
    if identity := present.get(state[SESSION]):
        return Caller(identity.name, identity.role, state[visitor.LANGUAGE])
    return nobody if need_sign_in() else None
