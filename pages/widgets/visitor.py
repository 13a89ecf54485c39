"""Who is at this browser: their language, name and browser id, which cookies keep between visits."""

import json
from secrets import token_hex
from urllib.parse import quote, unquote

import streamlit as st

from core import caller, people
from core.caller import Caller
from core.settings import settings
from pages.streamlit_private import unguarded_state

#: Keys of the session's state, and names of the cookies.
LANGUAGE = "assay_language"
NAME = "assay_name"
BROWSER = "assay_browser"
#: Whose drafts and waiting edits these are: the person who is signed in or, without sign-in, this browser.
OWNER = "visitor:owner"
#: The switch has a key of its own, since a widget's value is dropped when the program moves to another page.
LANGUAGE_SWITCH = "visitor:language"


def greet() -> None:
    caller.find_with(_visitor)
    if LANGUAGE not in st.session_state:
        preferred = _cookie(LANGUAGE) or settings().language or st.context.locale or ""
        st.session_state[LANGUAGE] = "zh" if preferred.startswith("zh") else "en"
    st.session_state[LANGUAGE] = st.session_state.setdefault(LANGUAGE_SWITCH, st.session_state[LANGUAGE])
    st.session_state[NAME] = people.known_as(st.session_state.get(NAME) or _cookie(NAME))
    st.session_state.setdefault(BROWSER, _cookie(BROWSER) or token_hex(16))


def keep_in_browser() -> None:
    # A tab that was opened before the name was given must not erase it.
    known = [key for key in (LANGUAGE, NAME, BROWSER) if st.session_state[key]]
    cookies = (f"{key}={quote(st.session_state[key])}; path=/; max-age=31536000; samesite=lax" for key in known)
    script = "".join(f"document.cookie = {json.dumps(cookie)};" for cookie in cookies)
    script += f"document.documentElement.lang = {json.dumps(st.session_state[LANGUAGE])};"
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True, width="content")


def _cookie(name: str) -> str:
    return unquote(st.context.cookies.get(name, ""))


def _visitor() -> Caller | None:
    if (state := unguarded_state()) is None:
        return None
    return Caller(state[NAME], language=state[LANGUAGE]) if NAME in state and LANGUAGE in state else Caller()
