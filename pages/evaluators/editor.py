"""Making an evaluator, here or in the task wizard."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from core import evaluators
from core.evaluators import KIND_NAMES, KINDS, Rules, Spec
from core.translations import _
from pages.evaluators import code, judge, rules
from pages.evaluators.debug import debug_panel
from pages.widgets import refusals
from pages.widgets.forms import Form

#: By kind: what draws a spec's fields, and what gives a new one its part of the form and its start.
EDITORS: dict[str, tuple[Callable[[Form, Any], Spec | None], Callable[[Form], tuple[Form, Spec]]]] = {
    "judge": (judge.judge_editor, lambda form: (form, judge.gallery(form))),
    "rules": (rules.rules_editor, lambda form: (form, Rules(rules=(rules.FIRST,)))),
    "code": (code.code_editor, code.examples),
}


def spec_editor(form: Form, value: Spec) -> Spec | None:
    return EDITORS[value.kind][0](form, value)


def new_evaluator_panel(key: str) -> int | None:
    """Draw a new evaluator's form, its draft named by `key`. Return the id when saved: then rerun or leave the page."""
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
            help="\n\n".join(f"**{kind.label}** · {kind.about}" for kind in KINDS.values()),
        )
        editor, debug = st.columns([3, 2], gap="medium")
        with editor:
            spec = spec_editor(*EDITORS[kind][1](form.part(kind)))
        usual, usual_description = map(str, spec.usual_name() if spec else (KIND_NAMES[kind], ""))
        usual_name = evaluators.free_name(usual)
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
