"""The editor for scoring code."""

import streamlit as st

from core.evaluators import BUILT_IN, CODE_EXAMPLES, MODULES, Code
from core.settings import settings
from core.translations import _, msg
from pages.evaluators import fields
from pages.widgets.forms import Form
from pages.widgets.text import escaped

PARAMETERS = BUILT_IN | {"row": msg("Every column of the case, by its header")}


def examples(form: Form) -> tuple[Form, Code]:
    names = {name: str(title) for name, (title, _source) in CODE_EXAMPLES.items()}
    chosen = fields.gallery(form, "example", _("Start from an example"), names, next(iter(names)))
    return form.part(chosen), Code(source=CODE_EXAMPLES[chosen][1])


def code_editor(form: Form, value: Code) -> Code:
    source = fields.text_box(form, "source", _("Python code"), value.source, PARAMETERS, language="python")
    notes = st.container()
    with st.expander(_("Scope, score range and threshold"), key=form.key("scale")):
        spec = Code(source=source, scope=fields.scope(form, value), scale=fields.scale(form, value.scale))
    with notes:
        fields.scope_note(spec)
        fields.inputs_note(spec)
        guide = _(
            "Name the variables or columns that you need as parameters of evaluate. Return True or False, a number, "
            "or a dict with “score” and “reason”.\nEach case may take {seconds} s and {megabytes} MB, "
            "with no files, network or environment.\nModules: {modules}.",
            seconds=f"{settings().max_code_seconds:g}",
            megabytes=settings().max_code_mb,
            modules=", ".join(MODULES),
        )
        st.caption(escaped(guide))
    return spec
