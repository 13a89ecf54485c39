"""Trying an evaluator before it is saved."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from core import evaluators
from core.access import may
from core.caller import Role
from core.evaluators import BUILT_IN, Exchange, Pairwise, Preference, Rules, Sample, Source, Spec, Subject, Trial
from core.text import shortened
from core.translations import _, msg
from core.verdicts import VERDICT_NAMES, Score, ScoreState, Verdict
from pages.evaluators.fields import own_name
from pages.widgets import refusals
from pages.widgets.text import escaped, plain

Cases = tuple[list[tuple[Subject, ...]], Mapping[str, Source]]

MAIN = ("query", "reference", "output")
OUTPUT_WORDS = ("output", "actual", "输出", "回答")
WINNERS = {"first": msg("A is better"), "second": msg("B is better"), "tie": msg("Tie")}
HINTS = {
    "history": msg("One message a line, taking turns, the user first"),
    "context": msg("One passage a line"),
    "tool_calls": msg("Tool names with commas between them, or JSON. [] is no call"),
}


def debug_panel(key: str, spec: Spec | Pairwise | None) -> None:
    st.markdown(f"**{_('Debug')}**")
    if spec is None:
        st.caption(_("Write the prompt first."))
        return
    places = {"typed": _("Typed values"), "set": _("From a set"), "task": _("From a task")}
    place = st.segmented_control(
        _("Cases to debug on"),
        places,
        default="typed",
        required=True,
        format_func=places.__getitem__,
        key=f"{key}:place",
        label_visibility="collapsed",
    )
    cases = {"typed": _typed, "set": _from_set, "task": _from_task}[place](key, spec)
    if st.button(
        _("Run debug"), icon=":material/play_arrow:", key=f"{key}:run", disabled=not (cases and may(Role.EDITOR))
    ):
        st.session_state.pop(f"{key}:trials", None)
        with refusals.shown(), st.spinner(_("Scoring…")):
            st.session_state[f"{key}:trials"] = spec, place, _run(spec, *cases()) if cases else []
    tried, tried_on, trials = st.session_state.get(f"{key}:trials", (spec, place, []))
    if tried_on == place:
        if tried != spec:
            st.caption(_("The evaluator has changed since this was run."))
        for case, trial in trials:
            _show(trial, () if place == "typed" else case)


def _run(
    spec: Spec | Pairwise, cases: list[tuple[Subject, ...]], mapping: Mapping[str, Source]
) -> list[tuple[tuple[Subject, ...], Trial[Any]]]:
    if isinstance(spec, Pairwise):
        return list(zip(cases, evaluators.debug_pairs(spec, cases, mapping), strict=True))
    return list(zip(cases, evaluators.debug(spec, [case[0] for case in cases], mapping), strict=True))


def _sides(spec: Spec | Pairwise) -> tuple[str, ...]:
    """What ends the names of the variables that each answer has of its own."""
    return ("_a", "_b") if isinstance(spec, Pairwise) else ("",)


def _typed(key: str, spec: Spec | Pairwise) -> Callable[[], Cases]:
    sides: dict[str, dict[str, str]] = {side: {} for side in _sides(spec)}

    def ask(name: str) -> None:
        hint, shared = HINTS.get(name) or BUILT_IN.get(name), name in (*evaluators.CASE_FIELDS, *spec.inputs)
        for side in ("",) if shared else sides:
            label = own_name(name + side) if hint else escaped(name)
            text = st.text_area(label, key=f"{key}:typed:{name}{side}", placeholder=str(hint or ""), height=68)
            for texts in sides.values() if shared else [sides[side]]:
                texts[name] = text

    first = [name for name in (*MAIN, *spec.inputs) if name in spec.variables]
    for name in first:
        ask(name)
    if rest := [name for name in spec.variables if name not in first]:
        with st.expander(escaped(", ".join(map(own_name, rest)))) if len(first) > 2 else st.container():
            for name in rest:
                ask(name)
    truncated = None
    if isinstance(spec, Rules) and any(rule.op == "not_truncated" for rule in spec.rules):
        truncated = st.checkbox(_("The answer was cut off."), key=f"{key}:truncated")
    return lambda: ([tuple(evaluators.typed_subject(texts, truncated=truncated) for texts in sides.values())], {})


def _from_set(key: str, spec: Spec | Pairwise) -> Callable[[], Cases] | None:
    if not (sets := evaluators.sample_sets()):
        st.caption(_("No set has cases yet."))
        return None
    with st.container(horizontal=True):
        set_id = st.selectbox(_("Set"), sets, format_func=sets.__getitem__, key=f"{key}:set")
        columns = [*evaluators.set_headers(set_id), "reference"]
        likely = [name for name in columns if any(word in name.lower() for word in OUTPUT_WORDS)] + ["reference"]
        outputs = [
            st.selectbox(
                own_name(f"output{side}") if side else _("Column to use as the output"),
                columns,
                columns.index(likely[number % len(likely)]),
                key=f"{key}:{set_id}:output{side}",
            )
            for number, side in enumerate(_sides(spec))
        ]
    return _sampled(f"{key}:set:{set_id}", spec, partial(evaluators.set_sample, set_id, outputs))


def _from_task(key: str, spec: Spec | Pairwise) -> Callable[[], Cases] | None:
    if not (tasks := evaluators.sample_tasks(len(_sides(spec)))):
        paired = isinstance(spec, Pairwise)
        st.caption(_("No task has results of two variants yet.") if paired else _("No task has results yet."))
        return None
    task_id = st.selectbox(_("Task"), tasks, format_func=tasks.__getitem__, key=f"{key}:task")
    return _sampled(f"{key}:task:{task_id}", spec, partial(evaluators.task_sample, task_id, len(_sides(spec))))


def _sampled(key: str, spec: Spec | Pairwise, read: Callable[[int, int], Sample]) -> Callable[[], Cases] | None:
    with st.container(horizontal=True):
        start = st.number_input(_("Starting at"), 1, 10**7, key=f"{key}:start")
        count = st.number_input(_("How many"), 1, evaluators.MOST_CASES, 3, key=f"{key}:count")
    sample = read(count, start - 1)
    if not sample.cases:
        st.caption(_("There are no cases from there on."))
        return None
    sources = {name: Source("output", name) for name in sample.output_fields}
    sources |= {name: Source("column", name) for name in (*sample.headers, *evaluators.CASE_FIELDS)}
    mapping = {}
    for name in spec.inputs:
        if name not in sources and (chosen := st.selectbox(escaped(name), sources, None, key=f"{key}:map:{name}")):
            mapping[name] = sources[chosen]
    return lambda: (sample.cases, evaluators.bind(spec, mapping, sample.headers, sample.output_fields))


def _show(trial: Trial[Any], case: Sequence[Subject]) -> None:
    outcome: Score | Preference = trial.outcome
    with st.container(border=True, gap="xsmall"):
        if case:
            marks = ("A: ", "B: ") if len(case) == 2 else ("",)
            said = [f"→ {mark}{shortened(side.answer.output, 200)}" for mark, side in zip(marks, case, strict=True)]
            st.caption(escaped("\n".join([shortened(case[0].query, 120), *said])))
        with st.container(horizontal=True, vertical_alignment="center"):
            _badge(outcome)
        if why := outcome.error or outcome.reason:
            plain(str(why))
        if printed := outcome.detail.get("printed"):
            st.caption(_("Printed"))
            st.code(printed, language=None, wrap_lines=True)
        _show_exchanges(trial.exchanges)


def _badge(outcome: Score | Preference) -> None:
    match outcome:
        case Preference(winner=str(winner)):
            st.badge(str(WINNERS[winner]), color="blue")
        case Score(state=ScoreState.SCORED):
            verdict = Verdict.PASS if outcome.passed else Verdict.FAIL
            st.badge(str(VERDICT_NAMES[verdict]), color="green" if outcome.passed else "red")
            st.markdown(_("Score: {score}", score=f"{outcome.raw_score:.4g}"), width="content")
        case Preference() | Score(state=ScoreState.ERROR):
            st.badge(_("Evaluator error"), color="orange")
        case _:
            st.badge(_("Not applicable"), color="gray")


def _show_exchanges(exchanges: Sequence[Exchange]) -> None:
    if not exchanges:
        return
    if any(each.tokens_in is None or each.tokens_out is None for each in exchanges):
        st.caption(_("The model didn't report its token usage."))
    else:
        sent, received = sum(e.tokens_in or 0 for e in exchanges), sum(e.tokens_out or 0 for e in exchanges)
        st.caption(_("Tokens: {sent} in, {received} out", sent=sent, received=received))
    with st.expander(_("Prompt as sent, and raw reply")):
        for exchange in exchanges:
            st.code(exchange.prompt, language=None, wrap_lines=True)
            st.code(exchange.reply, language=None, wrap_lines=True)
