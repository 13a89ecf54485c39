"""Who is annotating. Nothing can be edited before the name is known, so no edit ever waits for it."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from core import access, annotation, caller, people
from core.caller import Role
from core.text import shortened
from core.translations import _
from pages.account import visits
from pages.widgets import refusals, visitor
from pages.widgets.forms import Form
from pages.widgets.text import escaped


def name() -> str:
    return caller.current().name


def may_annotate() -> bool:
    return bool(name()) and access.may(Role.ANNOTATOR)


def form(subject: str, defaults: Mapping[str, Any] | None = None) -> Form:
    """Return a form of this annotator's own. Without sign-in, several may take turns at one browser."""
    return Form(f"{subject}:{people.name_key(name())}", defaults)


def ask() -> None:
    if not name() and access.may(Role.ANNOTATOR):
        _name_form(
            _("To annotate, give your name once. Each person's annotations are kept apart."), _("Start annotating")
        )


def badge() -> None:
    if name() and not visits.need_sign_in():
        with st.popover(
            escaped(shortened(name(), 12)), icon=":material/person:", type="tertiary", key="results:person"
        ):
            _name_form(_("What you have annotated stays under your present name."), _("Change name"))


def _name_form(why: str, verb: str) -> None:
    def take() -> None:
        st.session_state[visitor.NAME] = annotation.person_named(typed["name"])
        typed.clear()

    with (
        Form("annotator") as typed,
        st.form(typed.key("form"), border=False),
        st.container(horizontal=True, vertical_alignment="center"),
    ):
        st.markdown(why, width="content")
        label = _("Your name")
        typed.field(st.text_input, "name", label, placeholder=label, label_visibility="collapsed", width=200)
        st.form_submit_button(verb, key=typed.key("take"), type="primary", on_click=refusals.guarded(take))
