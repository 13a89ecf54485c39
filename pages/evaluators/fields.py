"""The parts that the editors share."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import streamlit as st

from core import evaluators
from core.evaluators import Prompted
from core.translations import Message, _, msg
from core.verdicts import Scale
from pages.widgets.forms import Form
from pages.widgets.model_picker import model_picker
from pages.widgets.text import escaped

_STYLE, _SCRIPT = (
    Path(__file__).with_name(f"typing_aids.{kind}").read_text(encoding="utf-8") for kind in ("css", "js")
)

LANGUAGES = {"zh": "中文", "en": "English"}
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
    "item": msg("Checklist item"),
}


def own_name(variable: str) -> str:
    """A built-in variable in the page's language, with its side if it is one of a pair's."""
    name, _underscore, side = variable.rpartition("_")
    if side in ("a", "b") and name in OWN_NAMES:
        return f"{OWN_NAMES[name]} {side.upper()}"
    return str(OWN_NAMES.get(variable, variable))


def text_box(
    label: str, key: str, value: str, variables: Mapping[str, Message], *, height: int = 260, code: bool = False
) -> str:
    """A box with a button for each variable, which puts it at the cursor."""
    with st.container(key=f"assay-typing-{'code' if code else 'text'}-{key}"):
        text = st.text_area(label, value, key=key, height=height)
        chips = "".join(
            f'<button type="button" title="{escape(str(meaning))}"'
            f' data-assay-insert="{name if code else "{{" + name + "}}"}">'
            f"{name if code else own_name(name)}</button>"
            for name, meaning in variables.items()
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


def prompt_language(key: str, value: str) -> Any:
    return st.selectbox(
        _("Prompt language"), LANGUAGES, list(LANGUAGES).index(value), LANGUAGES.__getitem__, key=key, width=130
    )


def model(key: str, value: Prompted) -> int | None:
    return model_picker(_("Judge model"), Form(key), "model", value.model_id)


def parameters(key: str, value: Prompted) -> dict[str, Any]:
    unset = _("Model's default")
    columns = st.columns(3)
    with columns[0]:
        max_tokens = number(
            _("Maximum reply length"),
            f"{key}:max_tokens",
            value.max_tokens,
            min_value=1,
            step=256,
            format="%d",
            placeholder=unset,
            help=_("In tokens. A reasoning model's thinking counts too."),
        )
    with columns[1]:
        temperature = number(
            _("Temperature"), f"{key}:temperature", value.temperature, min_value=0.0, max_value=2.0, placeholder=unset
        )
    with columns[2]:
        top_p = number("Top P", f"{key}:top_p", value.top_p, min_value=0.0, max_value=1.0, placeholder=unset)
    return {"max_tokens": max_tokens, "temperature": temperature, "top_p": top_p}


def scale(key: str, value: Scale, *, ranged: bool = True, itemised: bool = False) -> Scale:
    low, high, lower_is_better = value.low, value.high, value.lower_is_better
    columns = st.columns(3)
    if ranged:
        low = columns[0].number_input(_("Lowest score"), value=float(low), step=1.0, format="%g", key=f"{key}:low")
        high = columns[1].number_input(_("Highest score"), value=float(high), step=1.0, format="%g", key=f"{key}:high")
    # For a checklist a blank means every item, so that it still does after the range is changed.
    all_items = itemised and value.threshold == (value.low if value.lower_is_better else value.high)
    with columns[2 if ranged else 0]:
        threshold = number(
            _("Pass threshold"),
            f"{key}:threshold",
            None if all_items else value.threshold,
            placeholder=_("Every item") if itemised else _("The middle"),
            help=_(
                "A score that reaches it passes. "
                "Left blank, it is the middle of the range, or every item of a checklist."
            ),
        )
    with st.container(horizontal=True):
        if ranged:
            lower_is_better = st.checkbox(_("Lower is better"), lower_is_better, key=f"{key}:lower")
        report_only = st.checkbox(
            _("Report only"),
            value.report_only,
            key=f"{key}:report_only",
            help=_("Its scores are shown, but never make a result pass or fail."),
        )
    if itemised and threshold is None:
        threshold = low if lower_is_better else high
    return Scale(low=low, high=high, threshold=threshold, lower_is_better=lower_is_better, report_only=report_only)


def number(label: str, key: str, value: float | None, **options: Any) -> Any:
    """A number that may be left blank. Streamlit lets one be cleared only if it is made with no value."""
    st.session_state.setdefault(key, value)
    options.setdefault("step", 0.1)
    options.setdefault("format", "%g")
    return st.number_input(label, value=None, key=key, **options)
