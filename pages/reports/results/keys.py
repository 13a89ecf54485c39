"""Buttons that are pressed by a key. One press acts on the result in view, and the next must wait for what follows.

Any new request stops the run that is under way, even inside a callback: after the verdict is saved, say, and before
the move to the next result. So a press is noted first, and each run finishes it before it draws anything.
"""

import html
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from core.translations import _
from pages.reports.results import person
from pages.widgets import links, refusals

_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


@dataclass
class _Presses:
    #: How many were taken.
    turn: int = 0
    unfinished: Callable[[], None] | None = None

    def finish(self) -> None:
        if action := self.unfinished:
            action()
            self.unfinished = None


class Keys:
    """The buttons of one view that are pressed by a key. Make it before reading which result to show."""

    def __init__(self) -> None:
        whose = f"keys:{links.number('task')}:{person.name()}"
        self._presses: _Presses = st.session_state.setdefault(whose, _Presses())
        self._turn = self._presses.turn
        self._presses.finish()

    def button(self, label: str, shortcut: str, result_id: int, action: Callable[[], object], **options: Any) -> None:
        """Draw a button with a shortcut. `action` may run twice, so it must name what it acts on and where it leads."""
        presses, turn = self._presses, self._turn

        def pressed() -> None:
            if presses.turn != turn:
                refusals.toast_next(_too_early(), icon=":material/hourglass_top:")
                return
            presses.unfinished, presses.turn = refusals.guarded(action), turn + 1
            presses.finish()

        st.button(label, f"key-{shortcut}-{result_id}", on_click=pressed, shortcut=shortcut, **options)

    def ready(self, result_id: int) -> None:
        """Let the keys work again. Call it once the view is drawn."""
        if self._presses.turn != self._turn:
            st.rerun()
        marks = f'data-turn="{self._turn}" data-result="{result_id}"'
        notice = f'<div id="assay-keys" {marks} hidden>{html.escape(_too_early())}</div>'
        st.html(f"{notice}<script>{_SCRIPT}</script>", unsafe_allow_javascript=True)


def _too_early() -> str:
    return _("That key came before the next case showed, and did nothing.")
