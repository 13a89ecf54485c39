"""One page of a long list, which SQL then reads, and the list's search box.

The page and the search stand in the URL. Their widgets are made anew for each place, and start from its URL.
Streamlit's own binding to the URL would carry a value over to the next list whose widget has the same name.
"""

from collections.abc import Iterator, Sequence
from secrets import token_hex
from typing import NamedTuple, TypeVar

import streamlit as st

from core.translations import _
from pages.streamlit_private import came_by_history
from pages.widgets import links

Item = TypeVar("Item")


class Window(NamedTuple):
    offset: int
    limit: int


def number(key: str) -> int:
    """Return the page that is asked for, from 1. `key` is its name in the URL."""
    if (clicked := st.session_state.get(_widget(key))) and clicked != (links.number(key) or 1):
        _to_url({key: "" if clicked == 1 else str(clicked)})
    return links.number(key) or 1


def window(key: str, total: int, size: int = 50) -> Window:
    """Return the page that the URL asks for under `key`. Draw `pager` with the same arguments, below the list."""
    asked = number(key)
    return Window((asked - 1) * size if asked <= _pages(total, size) else 0, size)


def paged(key: str, items: Sequence[Item], size: int = 50) -> Iterator[Item]:
    """Yield the items of the page that is asked for, and then draw the pager. It is for a list that is read whole."""
    first = window(key, len(items), size).offset
    yield from items[first : first + size]
    pager(key, len(items), size)


def pager(key: str, total: int, size: int = 50, *, more: bool = False) -> None:
    """Draw the range shown and the page numbers. `more` says that counting stopped at the total."""
    first = window(key, total, size).offset
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        if total:
            last = min(first + size, total)
            shown = _("{first:,}–{last:,} of {total}", first=first + 1, last=last, total=f"{total:,}{'+' * more}")
            st.caption(shown, width="content")
        if total > size:
            # With room for fewer than five numbers it hides them, however few the pages.
            st.pagination(_pages(total, size), default=first // size + 1, width=400, key=_widget(key))


def search_box(hint: str = "", width: int = 320) -> str:
    """Draw the search box and return its text. A change goes back to the first page."""
    asked = st.query_params.get("search", "")
    text = st.text_input(
        _("Search"),
        asked,
        key=_widget("search", "page"),
        placeholder=hint or _("Search"),
        icon=":material/search:",
        label_visibility="collapsed",
        width=width,
    )
    if text != asked:
        _to_url({"search": text, "page": ""})
    return text


def rewind(key: str) -> None:
    """Go back to the first page. Use it as the callback of a filter."""
    st.session_state.pop(f"paging:{key}", None)
    if key in st.query_params:
        del st.query_params[key]


def _widget(name: str, *ignored: str) -> str:
    """Return the widget's key for this name in the URL. It lasts while the rest of the URL does, and until Back."""
    page, query = links.place()
    place = page, {each: value for each, value in query.items() if each not in (name, *ignored)}
    drawn_at, key = st.session_state.get(f"paging:{name}", (None, ""))
    if drawn_at != place or came_by_history():
        key = f"paging:{name}:{token_hex(4)}"
        st.session_state[f"paging:{name}"] = place, key
    return str(key)


def _to_url(changes: dict[str, str]) -> None:
    """Change the URL's query in one step of the browser's history. A blank value removes its name."""
    query = st.query_params.to_dict() | changes
    st.query_params.from_dict({name: value for name, value in query.items() if value or name not in changes})


def _pages(total: int, size: int) -> int:
    return max(1, -(-total // size))
