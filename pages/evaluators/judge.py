"""The judge's gallery and editor."""

import streamlit as st

from core import evaluators
from core.evaluators import BUILT_IN, TEMPLATES, Judge
from core.translations import _, msg
from pages.evaluators import fields
from pages.widgets.forms import Form
from pages.widgets.text import escaped

OWN = "own"
WITH_ITEM = BUILT_IN | {"item": msg("The checklist item being judged")}


def gallery(form: Form) -> Judge:
    names = {name: str(template.name) for name, template in TEMPLATES.items()} | {OWN: _("Write your own")}
    chosen = fields.gallery(form, "template", _("Template"), names, "correctness")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        about = st.container()
        language = fields.prompt_language(form, fields.usual_language(form))
    if chosen not in TEMPLATES:
        about.caption(_("Say what to judge, and what earns the highest and the lowest score."))
        return evaluators.blank_judge(language)
    about.caption(escaped(TEMPLATES[chosen].description))
    return evaluators.from_template(chosen, language)


def judge_editor(form: Form, value: Judge) -> Judge | None:
    """Draw the judge's fields, and return the judge as it now stands, or None while its prompt is empty."""
    # Another template brings its own prompt and scale, and keeps the model.
    own = form.part(f"{value.template}:{value.language}")
    itemised = value.needs == "checklist"
    changes: dict[str, object] = {"model_id": fields.model(form, value)}
    prompt = fields.text_box(own, "prompt", _("Prompt"), value.prompt, WITH_ITEM if itemised else BUILT_IN)
    notes = st.container()
    with st.expander(_("Score range, threshold and model parameters"), key=form.key("scale")):
        changes["scale"] = fields.scale(own, value.scale, itemised=itemised)
        changes |= fields.parameters(form, value)
    if value.checklist_prompt is not None or value.process_prompt is not None:
        with st.expander(_("Prompts for checklist and process references"), key=form.key("prompts")):
            st.caption(_("Empty one to judge such references with the main prompt."))
            checklist = fields.text_box(own, "checklist", _("Checklist"), value.checklist_prompt or "", WITH_ITEM)
            process = fields.text_box(own, "process", _("Process"), value.process_prompt or "", BUILT_IN)
        changes["checklist_prompt"] = checklist if checklist.strip() else None
        changes["process_prompt"] = process if process.strip() else None
    judge = value.model_copy(update=changes | {"prompt": prompt})
    with notes:
        st.caption(escaped(_("Assay adds: {instruction}", instruction=evaluators.added_instruction(judge))))
        fields.inputs_note(judge)
    return judge if prompt.strip() else None
