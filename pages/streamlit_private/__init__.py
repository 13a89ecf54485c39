"""All that touches Streamlit's private parts, which hold it to one minor version. Lint keeps them in here."""

from typing import Any

from streamlit import config
from streamlit.delta_generator import DeltaGenerator
from streamlit.navigation.page import Page
from streamlit.runtime.scriptrunner import get_script_run_ctx


def unguarded_state() -> Any:
    """Return the tab's state, or None outside a run. `st.session_state` raises if a newer run waits, even mid-save."""
    context = get_script_run_ctx(suppress_warning=True)
    return context.session_state._state if context else None


def came_by_history() -> bool:
    """Say whether this run is for the browser's Back or Forward."""
    context = get_script_run_ctx()
    return bool(context and context.is_history_navigation)
