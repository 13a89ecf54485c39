"""The pairwise judge's editor, for the task wizard."""

import streamlit as st

from core import evaluators
from core.errors import AssayError
from core.evaluators import BUILT_IN, CASE_FIELDS, PAIRWISE_TEMPLATES, Pairwise
from core.translations import _
from pages.evaluators import fields
from pages.evaluators.debug import debug_panel
from pages.widgets import refusals
from pages.widgets.forms import Form
from pages.widgets.text import escaped

VARIABLES = {name: BUILT_IN[name] for name in CASE_FIELDS} | {
    f"{name}_{side}": BUILT_IN[name]
    for name in ("output", "history", "context", "tool_calls", "transcript", "state")
    for side in "ab"
}


def pairwise_editor(form: Form, value: Pairwise | None) -> Pairwise | None:
    """Draw the form, and return the judge as it now stands, or None while it lacks a model or a usable prompt.

    `value` is where the form starts, so give the same one on every run.
    """
    value = value or evaluators.pairwise_from_template("overall", fields.usual_language(form))
    editor, debug = st.columns([3, 2], gap="medium")
    with editor:
        start = _template(form, value)
        model_id = fields.model(form, value)
        prompt = fields.text_box(
            form, f"{start.template}:{start.language}:prompt", _("Prompt"), start.prompt, VARIABLES
        )
        st.caption(escaped(_("Assay adds: {instruction}", instruction=evaluators.added_instruction(start))))
        with st.expander(_("Model parameters"), key=form.key("parameters")):
            spec = start.model_copy(update=fields.parameters(form, value) | {"prompt": prompt, "model_id": model_id})
        fields.inputs_note(spec)
        try:
            evaluators.check(spec)
        except AssayError as error:
            refusals.show(error)
            return None
    with debug, st.container(border=True):
        debug_panel(form.part("debug"), spec)
    return None if model_id is None else spec


def _template(form: Form, value: Pairwise) -> Pairwise:
    names = {name: str(template.name) for name, template in PAIRWISE_TEMPLATES.items()}
    was = value.template if value.template in names else None
    chosen = fields.gallery(form, "template", _("Template"), names, was)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        about = _("Each pair is judged in both orders, without names. Differing verdicts make a tie.")
        st.caption(escaped(f"{PAIRWISE_TEMPLATES[chosen].description}\n{about}" if chosen else about))
        language = fields.prompt_language(form, value.language)
    if chosen is None or (chosen, language) == (was, value.language):
        return value.model_copy(update={"language": language})
    return evaluators.pairwise_from_template(chosen, language)
