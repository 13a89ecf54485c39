"""The form for rules."""

from typing import Any

import streamlit as st

from core.evaluators import BUILT_IN, OPERATORS, Operator, Rule, Rules
from core.translations import _
from pages.evaluators import fields
from pages.widgets.forms import Form
from pages.widgets.text import escaped

FIRST = Rule(op="contains")
REFERENCE = "{{reference}}"
VALUE_VARIABLES = {name: BUILT_IN[name] for name in ("reference", "query")}


def rules_editor(form: Form, value: Rules) -> Rules:
    # Each rule keeps its number for good, so that removing one doesn't hand its fields to another.
    saved = dict(enumerate(value.rules))

    def shown() -> list[int]:
        return [number for number in range(form.get("count", len(saved))) if not form.get(f"{number}/removed")]

    def add() -> None:
        form.set("count", form.get("count", len(saved)) + 1)

    def remove(number: int) -> None:
        if len(shown()) > 1:
            form.set(f"{number}/removed", True)

    rules, numbers = [], shown()
    for number in numbers:
        with st.container(border=True):
            top = st.container(horizontal=True, vertical_alignment="bottom")
            rules.append(_rule(form.part(number), saved.get(number, FIRST), top))
            if len(numbers) > 1:
                top.button(_("Remove"), key=form.key(f"{number}/remove"), on_click=remove, args=(number,))
    match = value.match
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(_("Add a rule"), icon=":material/add:", key=form.key("add"), on_click=add)
        if len(rules) > 1:
            ways = {"all": _("All must hold"), "any": _("Any may hold")}
            match = form.field(
                st.radio,
                "match",
                _("Combine"),
                match,
                options=ways,
                format_func=ways.__getitem__,
                horizontal=True,
                label_visibility="collapsed",
            )
    spec = Rules(rules=tuple(rules), match=match, scale=fields.scale(form, value.scale, ranged=False))
    fields.inputs_note(spec)
    return spec


def _rule(form: Form, value: Rule, top: Any) -> Rule:
    labels = {name: str(operator.label) for name, operator in OPERATORS.items()}
    op = form.field(top.selectbox, "op", _("Rule"), value.op, options=labels, format_func=labels.__getitem__)
    negate = form.field(top.checkbox, "negate", _("Negate"), value.negate, help=_("Pass when this does not hold."))
    operator = OPERATORS[op]
    if operator.hint:
        st.caption(escaped(operator.hint))
    given: dict[str, Any] = {"op": op, "negate": negate}
    if "path" in operator.options:
        given["path"] = form.field(st.text_input, "path", _("Path"), value.path or "", placeholder="$.order.status")
    if operator.value:
        shown = "\n".join(value.templates) if value.templates else REFERENCE
        look: dict[str, Any] = {"language": "json", "height": 150} if operator.value == "json" else {"height": 68}
        typed = fields.text_box(form, "value", _("Value"), shown, VALUE_VARIABLES, **look)
        if typed == shown and (op == value.op or not isinstance(value.value, tuple)):
            given["value"] = value.value
        elif operator.value == "list" and isinstance(value.value, tuple):
            given["value"] = [line for line in typed.splitlines() if line.strip()]
        else:
            given["value"] = None if typed == REFERENCE else typed
    return Rule(**given, **_options(form, value, operator))


def _options(form: Form, value: Rule, operator: Operator) -> dict[str, Any]:
    given: dict[str, Any] = {}
    if "min" in operator.options:
        with st.container(horizontal=True):
            given["min"] = fields.number(form, "min", _("Minimum"), value.min, step=1.0, format="%.10g")
            given["max"] = fields.number(form, "max", _("Maximum"), value.max, step=1.0, format="%.10g")
    if "ordered" in operator.options:
        with st.container(horizontal=True):
            given["arguments"] = form.field(st.checkbox, "arguments", _("Compare arguments"), value.arguments)
            given["ordered"] = form.field(st.checkbox, "ordered", _("Order matters"), value.ordered)
    if "exact" in operator.options:
        was = value.comparison
        spaces = {"trim": _("Ignore spaces at the ends"), "ignore": _("Ignore all spaces"), "keep": _("Spaces count")}
        with st.container(horizontal=True, vertical_alignment="center"):
            now = {
                "match_case": form.field(st.checkbox, "case", _("Match case"), was.match_case),
                "match_width": form.field(
                    st.checkbox,
                    "width",
                    _("Tell Ａ from A"),
                    was.match_width,
                    help=_("Full-width and half-width characters count as different."),
                ),
                "spaces": form.field(
                    st.selectbox,
                    "spaces",
                    _("White space"),
                    was.spaces,
                    options=spaces,
                    format_func=spaces.__getitem__,
                    label_visibility="collapsed",
                ),
            }
        given |= value.model_dump(include={"exact", *now}) if now == was._asdict() else now
    return given
