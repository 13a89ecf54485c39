"""Making an evaluator, here or in the task wizard."""

import streamlit as st

from core import evaluators
from core.evaluators import KIND_NAMES, OPERATORS, TEMPLATES, Code, Judge, Rules, Spec
from core.translations import _, msg
from pages.evaluators import code, judge, rules
from pages.evaluators.debug import debug_panel
from pages.widgets import refusals
from pages.widgets.forms import Form

KINDS = {
    "judge": msg("A model reads each answer and scores it by a rubric."),
    "rules": msg("Exact checks on the text, numbers, JSON or tool calls. Free and instant."),
    "code": msg("Your own Python, run in a sandbox."),
}


def spec_editor(form: Form, value: Spec) -> Spec | None:
    match value:
        case Judge():
            return judge.judge_editor(form, value)
        case Rules():
            return rules.rules_editor(form, value)
        case Code():
            return code.code_editor(form, value)


def new_evaluator_panel(key: str) -> int | None:
    """The new evaluator's id, on the run in which it is saved: rerun or leave the page then. `key` names its draft."""
    with Form(key) as form:
        top = st.container(horizontal=True, vertical_alignment="bottom")
        problems = st.container()
        kind = form.field(
            top.segmented_control,
            "kind",
            _("Kind"),
            "judge",
            options=KINDS,
            required=True,
            format_func=lambda kind: str(KIND_NAMES[kind]),
            help="\n\n".join(f"**{KIND_NAMES[kind]}** · {about}" for kind, about in KINDS.items()),
        )
        editor, debug = st.columns([3, 2], gap="medium")
        with editor:
            spec = _new_spec(form.part(kind), kind)
        usual_name, usual_description = _usual_label(spec)
        name = form.field(top.text_input, "name", _("Name"), placeholder=usual_name)
        description = form.field(top.text_input, "description", _("Description"), placeholder=usual_description)
        saving = top.button(_("Save evaluator"), type="primary", key=form.key("save"), disabled=spec is None)
        with debug, st.container(border=True):
            debug_panel(form.part("debug"), spec)
    if saving and spec:
        with problems, refusals.shown():
            evaluators.require_model(spec)
            made = evaluators.create(name.strip() or usual_name, spec, description=description or usual_description)
            form.clear()
            return made.evaluator_id
    return None


def _new_spec(form: Form, kind: str) -> Spec | None:
    if kind == "judge":
        return judge.judge_editor(form, judge.gallery(form))
    if kind == "rules":
        return rules.rules_editor(form, Rules(rules=(rules.FIRST,)))
    example, start = code.examples(form)
    return code.code_editor(form.part(example), start)


def _usual_label(spec: Spec | None) -> tuple[str, str]:
    if isinstance(spec, Judge) and spec.template in TEMPLATES:
        template = TEMPLATES[spec.template]
        return evaluators.free_name(str(template.name)), str(template.description)
    if isinstance(spec, Rules) and len(spec.rules) == 1 and not spec.rules[0].negate:
        return evaluators.free_name(str(OPERATORS[spec.rules[0].op].label)), ""
    return evaluators.free_name(str(KIND_NAMES[spec.kind if spec else "judge"])), ""
