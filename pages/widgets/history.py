"""The versions of an agent or evaluator, and what changed between any two."""

import difflib
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Protocol, TypeVar

import streamlit as st

from core.translations import _
from pages.widgets.text import when


class ListedVersion(Protocol):
    @property
    def number(self) -> int: ...
    @property
    def note(self) -> str: ...
    @property
    def created_by(self) -> str: ...
    @property
    def created_at(self) -> datetime: ...


V = TypeVar("V", bound=ListedVersion)


def version_table(versions: Sequence[ListedVersion]) -> None:
    rows = [
        {_("Version"): f"v{v.number}", _("Note"): v.note, _("By"): v.created_by, _("Time"): when(v.created_at)}
        for v in versions
    ]
    st.dataframe(rows, hide_index=True)


def pick_two(key: str, versions: Sequence[V]) -> tuple[V, V]:
    """Ask for an older and a newer version, from at least two that are listed newest first."""
    by_number = {version.number: version for version in versions}
    with st.container(horizontal=True):
        older = st.selectbox(
            _("From version"), by_number, 1, "v{}".format, key=f"{key}:from:{len(versions)}", width=160
        )
        newer = st.selectbox(_("To version"), by_number, 0, "v{}".format, key=f"{key}:to:{len(versions)}", width=160)
    return by_number[older], by_number[newer]


def history(key: str, versions: Sequence[V], as_text: Callable[[V], str]) -> None:
    """Draw the versions and the changes between two. `as_text` writes a version's settings out, a line each."""
    version_table(versions)
    if len(versions) > 1:
        older, newer = (as_text(version).splitlines() for version in pick_two(key, versions))
        if lines := list(difflib.unified_diff(older, newer, lineterm=""))[2:]:
            st.code("\n".join(lines), language="diff", wrap_lines=True)
        else:
            st.caption(_("These two versions are the same."))
