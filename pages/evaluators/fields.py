"""The parts that the editors share."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any, Literal

import streamlit as st

from core import caller, evaluators
from core.evaluators import Prompted
from core.settings import Language
from core.translations import LANGUAGE_NAMES, Message, _, msg
from core.verdicts import Scale
from pages.widgets.code import code_box
from pages.widgets.forms import Form
from pages.widgets.model_picker import model_picker
from pages.widgets.text import escaped

_STYLE, _SCRIPT = (
    Path(__file__).with_name(f"variable_buttons.{kind}").read_text(encoding="utf-8") for kind in ("css", "js")
)

OWN_NAMES: dict[str, object] = {
    "query": msg("Query"),
    "reference": msg("Reference"),
    "output": msg("Output"),
    "history": msg("Earlier turns"),
    "reasoning": msg("Reasoning"),
    "context": msg("Passages"),
    "tool_calls": msg("Tool calls"),
    "latency_ms": msg("Latency (ms)"),
    "tokens": msg("Tokens"),
    "transcript": msg("Transcript"),
    "state": msg("State"),
    "attachments": msg("Attachments"),
    "item": msg("Checklist item"),
}


def own_name(variable: str) -> str:
    """Name a built-in variable in the page's language, with its side if it is one of a pair's."""
    name, _underscore, side = variable.rpartition("_")
    if side in ("a", "b") and name in OWN_NAMES:
        return f"{OWN_NAMES[name]} {side.upper()}"
    return str(OWN_NAMES.get(variable, variable))


def text_box(
    form: Form,
    name: str,
    label: str,
    default: str,
    variables: Mapping[str, Message],
    *,
    height: int = 260,
    language: Literal["python", "json"] | None = None,
) -> str:
    """Draw a text box with a button for each variable, which puts it at the cursor."""
    with st.container(key=f"assay-variables-{form.key(name)}"):
        if language:
            text = code_box(form, name, label, default, language=language, height=height)
        else:
            text = form.field(st.text_area, name, label, default, height=height)
        code = language == "python"
        chips = "".join(
            f'<button type="button" title="{escape(str(meaning))}"'
            f' data-assay-insert="{variable if code else "{{" + variable + "}}"}">'
            f"{variable if code else own_name(variable)}</button>"
            for variable, meaning in variables.items()
        )
        st.html(
            f"<div><small>{_('Insert:')}</small> {chips}</div><style>{_STYLE}</style><script>{_SCRIPT}</script>",
            unsafe_allow_javascript=True,
        )
    return text


def inputs_note(spec: evaluators.Spec | evaluators.Pairwise) -> None:
    if spec.inputs:
        names = ", ".join(spec.inputs)
        st.caption(
            escaped(_("Taken from columns of the same name, or mapped when a task is made: {names}", names=names))
        )


def usual_language(form: Form) -> Language:
    """Return the page's language, fixed once something is typed: a prompt must not give way to its translation."""
    if not (form.changed and form.get("_language")):
        form.set("_language", caller.current().language)
    language: Language = form["_language"]
    return language


def prompt_language(form: Form, default: Language) -> Language:
    language: Language = form.field(
        st.selectbox,
        f"language:{default}",
        _("Prompt language"),
        default,
        options=LANGUAGE_NAMES,
        format_func=LANGUAGE_NAMES.__getitem__,
        width=130,
    )
    return language


def model(form: Form, value: Prompted) -> int | None:
    return model_picker(_("Judge model"), form, "model", value.model_id)


def parameters(form: Form, value: Prompted) -> dict[str, Any]:
    length = {
        "min_value": 1,
        "step": 256,
        "format": "%d",
        "help": _("In tokens. A reasoning model's thinking counts too."),
    }
    boxes: dict[str, tuple[str, dict[str, Any]]] = {
        "max_tokens": (_("Maximum reply length"), length),
        "temperature": (_("Temperature"), {"min_value": 0.0, "max_value": 2.0}),
        "top_p": ("Top P", {"min_value": 0.0, "max_value": 1.0}),
    }
    given = {}
    for column, (name, (label, options)) in zip(st.columns(len(boxes)), boxes.items(), strict=True):
        with column:
            given[name] = number(form, name, label, getattr(value, name), placeholder=_("Model's default"), **options)
    hint = _("Turn it off for a model that takes text alone.")
    label = _("Show the judge a case's images and files")
    return given | {"attachments": form.field(st.checkbox, "attachments", label, value.attachments, help=hint)}


def scope(form: Form, value: evaluators.Spec) -> Literal["turn", "conversation"]:
    whole = form.field(
        st.checkbox,
        "scope",
        _("Score the whole conversation"),
        value.scope == "conversation",
        help=_(
            "It scores once, at the last turn, and sees the tool calls and passages of all turns. "
            "Pass rates then count conversations. A scenario is always scored whole."
        ),
    )
    return "conversation" if whole else "turn"


def scope_note(spec: evaluators.Spec) -> None:
    if spec.scope == "conversation":
        st.caption(_("Scores each conversation once, at its last turn."))


def scale(form: Form, value: Scale, *, ranged: bool = True, itemised: bool = False) -> Scale:
    low, high, lower_is_better = value.low, value.high, value.lower_is_better
    columns = st.columns(3)
    if ranged:
        low = form.field(columns[0].number_input, "low", _("Lowest score"), float(low), step=1.0, format="%g")
        high = form.field(columns[1].number_input, "high", _("Highest score"), float(high), step=1.0, format="%g")
    # For a checklist a blank means every item, so that it still does after the range is changed.
    all_items = itemised and value.threshold == (value.low if value.lower_is_better else value.high)
    with columns[2 if ranged else 0]:
        threshold = number(
            form,
            "threshold",
            _("Pass threshold"),
            None if all_items else value.threshold,
            placeholder=_("Every item") if itemised else _("The middle"),
            help=_(
                "A score that reaches it passes. "
                "Left blank, it is the middle of the range, or every item of a checklist."
            ),
        )
    with st.container(horizontal=True):
        if ranged:
            lower_is_better = form.field(st.checkbox, "lower", _("Lower is better"), lower_is_better)
        report_only = form.field(
            st.checkbox,
            "report_only",
            _("Report only"),
            value.report_only,
            help=_("Its scores are shown, but never make a result pass or fail."),
        )
    if itemised and threshold is None:
        threshold = low if lower_is_better else high
    return Scale(low=low, high=high, threshold=threshold, lower_is_better=lower_is_better, report_only=report_only)


def number(form: Form, name: str, label: str, default: float | None, **options: Any) -> Any:
    """Draw a box for a number that may be left blank."""
    return form.field(st.number_input, name, label, default, blank=True, **{"step": 0.1, "format": "%g"} | options)


def gallery(form: Form, name: str, label: str, names: Mapping[str, str], default: str | None) -> Any:
    """Draw a row of starting points to choose from. One must be chosen, unless there is no default."""
    return form.field(
        st.pills, name, label, default, options=names, format_func=names.__getitem__, required=bool(default), wrap=True
    )
