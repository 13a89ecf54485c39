"""The current filter, view and result. The URL holds them, so that a reload or a shared link keeps them."""

from typing import Any

import streamlit as st

from core.annotation.filters import PREFIX
from core.annotation.results import ResultFilter
from pages.streamlit_private import came_by_history
from pages.widgets import links, pagination

VIEW, RESULT, PAGE = "view", "result", "page"
_MOVED = "results:moved"


def wanted() -> ResultFilter:
    return ResultFilter.from_query(st.query_params.to_dict())


def narrow(**changes: Any) -> None:
    """Change the filter. Call it from a callback."""
    query = wanted().but(**changes).to_query()
    others = {key: value for key, value in st.query_params.items() if not key.startswith(PREFIX)}
    for key in [key for key in st.query_params if key not in others and key not in query]:
        del st.query_params[key]
    st.session_state.pop(_MOVED, None)
    st.query_params.pop(RESULT, None)
    st.query_params.update(query)
    pagination.rewind(PAGE)


def move(*, view: str | None = None, result: int | None = None) -> None:
    if view:
        st.session_state.pop(_MOVED, None)
    elif result and result != links.number(RESULT):
        st.session_state[_MOVED] = (st.query_params.to_dict(), result)
    st.query_params.update({key: str(value) for key, value in ((VIEW, view), (RESULT, result)) if value})


def result() -> int | None:
    """Return the result to show. A request sent before the browser heard of a move still names the one before."""
    if came_by_history():
        st.session_state.pop(_MOVED, None)
    left, target = st.session_state.get(_MOVED, (None, None))
    if left == st.query_params.to_dict():
        move(result=target)
    return links.number(RESULT)


def kept(task_id: int, shown: ResultFilter) -> set[int]:
    """Return the results annotated under this filter. They stay in view, or the next edit would land on another row."""
    if st.session_state.get("results:kept", (None,))[0] != (task_id, shown):
        st.session_state["results:kept"] = ((task_id, shown), set())
    ids: set[int] = st.session_state["results:kept"][1]
    return ids


def mirrored(key: str, value: object) -> str:
    """Set a widget to a value from the URL and return its key. Set it only if it differs, to spare what is typed."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return key
