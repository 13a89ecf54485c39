"""A button that makes its file when it is clicked."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from core import caller

ICON = ":material/download:"


def download_button(label: str, make: Callable[[], bytes], file_name: str, key: str, **look: Any) -> None:
    """Draw the button. A click makes the file as the caller, on a thread that wouldn't know who is asking."""
    st.download_button(
        label, caller.acting_as(caller.current())(make), file_name, key=key, on_click="ignore", icon=ICON, **look
    )
