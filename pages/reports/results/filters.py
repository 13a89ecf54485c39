"""The controls of the filter, and a chip for each condition that they don't show."""

from collections.abc import Iterator, Mapping
from typing import Any

import streamlit as st

from core import annotation, tasks
from core.annotation.filters import RETRIEVAL_CAUSES
from core.annotation.results import EVERY, ResultFilter
from core.conversations import ENDING_NAMES, FAULT_NAMES
from core.errors import AssayError
from core.evaluators import BLANK_LABEL
from core.reports import trust
from core.tasks import Task
from core.text import shortened
from core.translations import Message, _, msg
from core.verdicts import VERDICT_NAMES
from pages.reports.results import place
from pages.widgets import links
from pages.widgets.text import escaped

STATES = {
    "unannotated": msg("Not annotated"),
    "annotated": msg("Annotated"),
    "mine": msg("Annotated by me"),
    "not_mine": msg("Not annotated by me"),
    "assigned": msg("Assigned to me"),
    "disputed": msg("Disputed"),
    "overruled": msg("Machine overruled"),
}
OUTCOMES = {
    "passed": msg("Pass"),
    "failed": msg("Fail"),
    "error": msg("Evaluator error"),
    "not_applicable": msg("Not applicable"),
}
CHANGES = {"fixed": msg("Fixed"), "broken": msg("Broken")}
PAIRWISE = {
    "win": msg("Win"),
    "loss": msg("Loss"),
    "tie": msg("Tie"),
    "flipped": msg("Flipped"),
    "error": msg("Evaluator error"),
}
AUDITED = {
    "sample": msg("All"),
    "disagreed": msg("Disagreements"),
    "lenient": msg("Too generous"),
    "strict": msg("Too strict"),
    "both_pass": msg("Both say pass"),
    "both_fail": msg("Both say fail"),
    "disputed": msg("Disputed"),
}
FAULTS = {"any": msg("Every kind"), **FAULT_NAMES}
CHECKS = {"flagged": msg("Flagged"), "clear": msg("No mistake"), "error": msg("The check failed")}
#: Stands for every kind of error.
_ANY = "*"


def bar(task: Task, wanted: ResultFilter) -> None:
    st.text_input(
        _("Search"),
        key=place.mirrored(_key("text"), wanted.text or ""),
        on_change=lambda: place.narrow(text=st.session_state[_key("text")] or None),
        placeholder=_("Search"),
        icon=":material/search:",
        label_visibility="collapsed",
        width=170,
    )
    _select("verdict", _("Verdict"), VERDICT_NAMES, wanted, width=125)
    _select("annotation", _("Annotation"), STATES, wanted, width=180)
    more = st.popover(_("More filters"), icon=":material/filter_list:", key=_key("more"), on_change="rerun")
    if more.open:
        with more, st.container(width=640):
            _more(task, wanted)


def chips(task: Task, wanted: ResultFilter) -> None:
    if wanted.but(unit=None) == EVERY:
        return
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center", width="content"):
        for words, fields in _described(task, wanted):
            label, cleared = escaped(shortened(words, 70)), {field: getattr(EVERY, field) for field in fields}
            st.button(label, key=f"chip:{fields[0]}", icon=":material/close:", on_click=place.narrow, kwargs=cleared)
        st.button(_("Clear filters"), type="tertiary", on_click=place.narrow, kwargs=EVERY.model_dump(exclude={"unit"}))


def _key(field: str) -> str:
    """Return a control's key, one per task, or it would take over what was half typed or left open in another."""
    return f"filter:{links.number('task')}:{field}"


def _more(task: Task, wanted: ResultFilter) -> None:
    plan = task.plan
    left, middle, right = st.columns(3)
    variants = {index: variant.name for index, variant in enumerate(plan.variants)}
    with left:
        if plan.scoring:
            _select("evaluator", _("Evaluator"), {index: each.name for index, each in plan.scoring.items()}, wanted)
            _select("outcome", _("Its outcome"), OUTCOMES, wanted)
            _score_range(wanted)
        _errors(wanted)
        if plan.user or plan.reused or any(each.hooks for each in plan.connections.values()):
            _select("fault", _("Not the agent's fault"), FAULTS, wanted)
    with middle:
        if plan.headers:
            _select("column", _("Column"), {header: header for header in plan.headers}, wanted, value=None)
        if wanted.column:
            values = {value: shortened(value, 60) for value in annotation.column_values(task.id, wanted.column)}
            _select("value", _("Value"), values, wanted, unset=_("(blank)"))
        if len(plan.sets) > 1:
            _select("set_id", _("Set"), {each.set_id: each.name for each in plan.sets}, wanted)
        if task.conversations < task.cases:
            _select(
                "turn", _("Turn"), {turn: str(turn) for turn in range(1, annotation.most_turns(task.id) + 1)}, wanted
            )
        _select("tag", _("Tag"), {tag: tag for tag in annotation.tags(task.id)}, wanted)
    with right:
        if len(variants) > 1:
            _select("variant", _("Variant"), variants, wanted)
            _select("change", _("Against the baseline"), CHANGES, wanted, versus=0, against=None)
        if plan.pairwise:
            _select("pairwise", _("Pairwise judge"), PAIRWISE, wanted)
        if plan.user:
            _select("ended", _("How it ended"), ENDING_NAMES, wanted)
        if plan.user and plan.user.check:
            _select("user_check", _("User check"), CHECKS, wanted)
        if plan.several_runs:
            _tick(
                "unstable", _("Unstable across trials") if plan.trials else _("Unstable across repeats"), wanted, True
            )
        _tick("basis", _("Filter on the machine's verdicts"), wanted, "machine")


def _select(
    field: str,
    label: str,
    names: Mapping[Any, Message | str],
    wanted: ResultFilter,
    *,
    width: int | None = None,
    unset: str = "",
    **also: Any,
) -> None:
    """Draw a filter's select box. With `width` it is in the bar, its label as placeholder. `also` is set with it."""
    key, value = _key(field), getattr(wanted, field)
    texts = ({} if value is None else {value: str(value)}) | {option: str(name) for option, name in names.items()}
    st.selectbox(
        label,
        [*names, *(texts.keys() - names.keys())],
        index=None,
        format_func=texts.__getitem__,
        key=place.mirrored(key, value),
        on_change=lambda: place.narrow(**{field: st.session_state[key]}, **also),
        placeholder=label if width else unset or _("Any"),
        label_visibility="collapsed" if width else "visible",
        width=width or "stretch",
    )


def _tick(field: str, label: str, wanted: ResultFilter, on: object) -> None:
    key = place.mirrored(_key(field), getattr(wanted, field) == on)
    off = getattr(EVERY, field)
    st.checkbox(label, key=key, on_change=lambda: place.narrow(**{field: on if st.session_state[key] else off}))


def _score_range(wanted: ResultFilter) -> None:
    def change() -> None:
        low, high = st.session_state[key]
        place.narrow(score_from=low or None, score_to=high if high < 1 else None, score_below=None)

    ends = sorted(min(max(end, 0.0), 1.0) for end in _range(wanted))
    key = place.mirrored(_key("score"), tuple(ends))
    st.slider(_("Score, from 0 to 1"), 0.0, 1.0, step=0.05, key=key, on_change=change)


def _range(wanted: ResultFilter) -> tuple[float, float]:
    return wanted.score_from or 0.0, next(end for end in (wanted.score_to, wanted.score_below, 1.0) if end is not None)


def _errors(wanted: ResultFilter) -> None:
    def change() -> None:
        kind = st.session_state[key]
        place.narrow(agent_error=True if kind == _ANY else None, error_kind=None if kind == _ANY else kind)

    kinds = {_ANY: _("Every kind")} | {
        kind: str(name) for kind, name in tasks.ERROR_NAMES.items() if kind not in FAULTS
    }
    chosen = wanted.error_kind if wanted.error_kind in kinds else _ANY if wanted.agent_error else None
    key = place.mirrored(_key("error"), chosen)
    st.selectbox(_("Agent error"), kinds, None, kinds.__getitem__, key, on_change=change, placeholder=_("Any"))


def _described(task: Task, wanted: ResultFilter) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each condition in words, with the fields that make it up."""

    def said(label: str, value: object) -> str:
        return _("{label}: {value}", label=label, value=value)

    plan, told = task.plan, {"unit", "text", "verdict", "annotation", "value", "versus", "against"}
    evaluators = {index: each.name for index, each in enumerate(plan.evaluators)}
    simple: dict[str, tuple[str, Mapping[Any, object]]] = {
        "variant": (_("Variant"), {index: each.name for index, each in enumerate(plan.variants)}),
        "evaluator": (_("Evaluator"), evaluators),
        "outcome": (_("Its outcome"), OUTCOMES),
        "expected": (_("Expected"), {BLANK_LABEL: _("(blank)")}),
        "given": (_("Given"), {BLANK_LABEL: _("(blank)")}),
        "retrieval": (_("Failure"), RETRIEVAL_CAUSES),
        "agent_error": (_("Agent error"), {True: _("Every kind"), False: _("None")}),
        "error_kind": (_("Error") if wanted.error_kind in FAULTS else _("Agent error"), tasks.ERROR_NAMES),
        "fault": (_("Not the agent's fault"), FAULTS),
        "ended": (_("How it ended"), ENDING_NAMES),
        "user_check": (_("User check"), CHECKS),
        "set_id": (_("Set"), {each.set_id: each.name for each in plan.sets}),
        "turn": (_("Turn"), {}),
        "assignee": (_("Assigned to"), {}),
        "tag": (_("Tag"), {}),
        "pairwise": (_("Pairwise judge"), PAIRWISE),
        "audit": (_("Random sample"), AUDITED),
        "theme": (_("Theme"), {each.id: each.name for each in trust.themes(task.id).themes} if wanted.theme else {}),
    }
    sentences = {
        "basis": _("On the machine's verdicts"),
        "unstable": _("Unstable across repeats"),
        "conversation": _("One conversation"),
        "must_pass": _("Had to pass, and didn't"),
    }
    given = wanted.model_dump(exclude_defaults=True)
    if given.keys() & (scores := ("score_from", "score_to", "score_below")):
        low, high = _range(wanted)
        yield said(_("Score"), f"{low:g} – {'<' if wanted.score_below else ''}{high:g}"), scores
    for field, value in given.items():
        if field == "column":
            yield said(value, wanted.value or _("(blank)")), ("column", "value")
        elif field == "change":
            words = _("{change}, against {other}", change=CHANGES[value], other=_other(task, wanted))
            yield words, ("change", "versus", "against")
        elif field in sentences:
            yield sentences[field], (field,)
        elif field not in told and field not in scores:
            label, names = simple.get(field, (field, {}))
            yield said(label, names.get(value, value)), (field,)


def _other(task: Task, wanted: ResultFilter) -> str:
    try:
        other = tasks.get(wanted.against) if wanted.against else task
        variant = other.plan.variants[wanted.versus].name
    except (AssayError, IndexError):
        return "?"
    return f"{other.name} / {variant}" if wanted.against else variant
