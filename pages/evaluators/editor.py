"""Making an evaluator, here or in the task wizard."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from core import evaluators
from core.evaluators import KIND_NAMES, KINDS, Feed, Service, Spec
from core.translations import _
from pages.evaluators import code, cosine, judge, offers, rules, service
from pages.evaluators.debug import debug_panel
from pages.widgets import refusals
from pages.widgets.forms import Form

#: By kind: what draws a spec's fields, and what gives a new one its part of the form and its start,
#: given the headers of the set that it is for.
EDITORS: dict[str, tuple[Callable[[Form, Any], Spec | None], Callable[[Form, Sequence[str]], tuple[Form, Spec]]]] = {
    "judge": (judge.judge_editor, lambda form, _headers: (form, judge.chosen_template(form))),
    "rules": (rules.rules_editor, rules.start),
    "embedding": (cosine.meaning_editor, lambda form, _headers: (form, evaluators.offered(form["start"], "en"))),
    "code": (code.code_editor, lambda form, _headers: code.examples(form)),
    "service": (service.service_editor, lambda form, _headers: (form, Service(url=""))),
}


def spec_editor(form: Form, value: Spec, evaluator_id: int | None = None) -> Spec | None:
    if isinstance(value, Service):
        return service.service_editor(form, value, evaluator_id)
    return EDITORS[value.kind][0](form, value)


def new_evaluator_panel(key: str, feed: Feed | None = None) -> int | None:
    """Draw a new evaluator's form, its draft named by `key`. Return the id when saved: then rerun or leave the page.

    With a `feed`, it first offers the evaluators that have something to look at there.
    """
    suggested = evaluators.suggested(feed) if feed else []
    with Form(key, offers.first_values(suggested)) as form:
        with st.container(key=f"evaluator-top:{key}", gap="xsmall"):
            top = st.container(horizontal=True, vertical_alignment="bottom")
            problems = st.container()
        kind = form.field(
            top.segmented_control,
            "kind",
            _("Kind"),
            "judge",
            options=EDITORS,
            required=True,
            format_func=lambda kind: str(KIND_NAMES[kind]),
            help="\n\n".join(f"**{KINDS[kind].label}** · {KINDS[kind].about}" for kind in EDITORS),
        )
        editor, debug = st.columns([3, 2], gap="medium")
        with editor:
            offers.show(form, kind, suggested)
            spec = spec_editor(*EDITORS[kind][1](form.part(kind), feed.headers if feed else ()))
        usual, usual_description = map(str, spec.usual_name() if spec else (KIND_NAMES[kind], ""))
        usual_name = evaluators.free_name(usual)
        name = form.field(top.text_input, "name", _("Name"), placeholder=usual_name)
        description = form.field(top.text_input, "description", _("Description"), placeholder=usual_description)
        saving = top.button(_("Save evaluator"), type="primary", key=form.key("save"), disabled=spec is None)
        with debug, st.container(border=True):
            keys = service.typed_keys(form.part(kind), spec)
            debug_panel(
                form.part("debug"), spec, keys=keys, waits_for=_("Give the URL first.") if kind == "service" else ""
            )
    if saving and spec:
        with problems, refusals.shown():
            evaluators.require_model(spec)
            if isinstance(spec, Service):
                form.part(kind).require_keys(spec.url)
            description = description or usual_description
            made = evaluators.create(name.strip() or usual_name, spec, description=description, keys=keys)
            form.clear()
            return made.evaluator_id
    return None
