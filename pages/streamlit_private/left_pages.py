"""Keeps a page that was left from acting on the one that follows it.

Streamlit 1.69 has no hook ahead of a run, so its runner is patched, for two cases:

- A fragment's request arrives after the move. It would run the old page, and the browser would clear the new one.
- A click on the menu also ends an edit, which sends the old page's widgets once more. All of them would count as
  changed, and their callbacks would write into the new page's URL.
"""

from dataclasses import replace

from streamlit.runtime.scriptrunner import RerunData, ScriptRunner

_run_script = ScriptRunner._run_script


def patch_runner() -> None:
    ScriptRunner._run_script = _run_unless_late  # type: ignore[method-assign]


def _run_unless_late(self: ScriptRunner, rerun_data: RerunData) -> None:
    if rerun_data.page_script_hash != self._pages_manager.current_page_script_hash:
        if rerun_data.fragment_id_queue:
            return
        widgets = self._session_state._state._new_widget_state.widget_metadata
        widgets.update({id_: replace(widget, callback=None) for id_, widget in widgets.copy().items()})
    _run_script(self, rerun_data)
