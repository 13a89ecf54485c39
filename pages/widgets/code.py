"""A box for code or JSON, with highlighting and line numbers.

It is Streamlit's own text area, so it is kept like any field and input methods work. code.js draws behind it.
"""

from pathlib import Path
from typing import Any, Literal

import streamlit as st

from pages.widgets.forms import Form

_STYLE, _SCRIPT = (Path(__file__).with_suffix(kind).read_text(encoding="utf-8") for kind in (".css", ".js"))


def code_box(
    form: Form, name: str, label: str, default: str, *, language: Literal["python", "json"], **options: Any
) -> str:
    """Draw a box for code or JSON, and return its text. The options are those of `st.text_area`."""
    with st.container(key=f"assay-code-{language}-{form.key(name)}", gap=None):
        text: str = form.field(st.text_area, name, label, default, **options)
        st.html(f"<script>{_SCRIPT}</script><style>{_STYLE}</style>", unsafe_allow_javascript=True)
    return text
