"""The frame around every page: the menu, the language switch, the bell and who is signed in."""

import json
import logging
from functools import partial
from importlib import import_module
from pathlib import Path

import streamlit as st

from core import runtime
from core.errors import NotFound
from core.translations import _, msg
from pages import account, bell, manual
from pages.account import visits
from pages.streamlit_private import choices
from pages.widgets import attachments, dialogs, edits, forms, keystrokes, links, refusals, visitor, watch

log = logging.getLogger("assay.pages")

#: Each name is a package with a `page()`, and the path of its URL.
MENU = {
    "sets": (msg("Sets"), ":material/table_rows:"),
    "generate": (msg("Generate"), ":material/auto_awesome:"),
    "agents": (msg("Agents"), ":material/smart_toy:"),
    "evaluators": (msg("Evaluators"), ":material/rule:"),
    "tasks": (msg("Tasks"), ":material/play_circle:"),
    "reports": (msg("Reports"), ":material/monitoring:"),
}
LANGUAGES = {"zh": "中文", "en": "EN"}
_REDRAWN = "shell:redrawn"
_PARTS = (Path(__file__), Path(attachments.__file__))
_STYLE, _SCRIPT = (
    "".join(part.with_suffix(kind).read_text(encoding="utf-8") for part in _PARTS) for kind in (".css", ".js")
)


def show() -> None:
    # An emoji, because a Material icon here makes the browser fetch a favicon from the internet.
    st.set_page_config(page_title="Assay", page_icon="🧪", layout="wide")
    visitor.greet()
    visits.greet()
    forms.begin_run()
    watch.forget()
    pages = {"home": _page("home", "Assay", ":material/science:", default=True)}
    pages |= {name: _page(name, str(title), icon) for name, (title, icon) in MENU.items()}
    if visits.need_sign_in():
        pages["account"] = st.Page(account.page, title=_("Account"), url_path="account", visibility="hidden")
    links.register(pages)
    chosen = st.navigation(list(pages.values()), position="top")
    with st.container(key="corner", horizontal=True, vertical_alignment="center", width="content"):
        st.html(f"<style>{_STYLE}</style>")
        typing = f"({keystrokes.SCRIPT})({json.dumps(visits.path(keystrokes.PLACE))});"
        st.html(f"<script>{_SCRIPT}{typing}</script>", unsafe_allow_javascript=True, width="content")
        visitor.keep_in_browser()
        edits.courier()
        manual.link(chosen.url_path or "home")
        st.segmented_control(
            _("Language"),
            LANGUAGES,
            format_func=LANGUAGES.__getitem__,
            key=visitor.LANGUAGE_SWITCH,
            required=True,
            label_visibility="collapsed",
        )
        bell.show()
        if visits.need_sign_in():
            account.corner()
    refusals.show_deferred()
    with choices.kept():
        dialogs.over(partial(links.run, chosen))


def show_error(error: Exception) -> bool:
    """Show an uncaught error as a plain message. No traceback reaches a page."""
    if refusal := runtime.refusal_for(error):
        refusals.show(refusal)
    else:
        log.error("page crashed", exc_info=error)
        st.error(_("Something went wrong inside Assay. The log has the details."), icon=":material/bug_report:")
    return True


def _page(name: str, title: str, icon: str, default: bool = False) -> links.Page:
    def draw() -> None:
        is_redrawn = st.session_state.pop(_REDRAWN, False)
        try:
            import_module(f"pages.{name}").page()
        except NotFound as error:
            # What the page listed was deleted before it was read. Drawn again, the page is whole without it.
            if is_redrawn:
                raise
            st.session_state[_REDRAWN] = True
            refusals.toast_next(str(error), icon=":material/info:")
            st.rerun()

    return st.Page(draw, title=title, icon=icon, url_path=name, default=default)
