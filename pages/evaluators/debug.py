"""Trying an evaluator before it is saved."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from core import evaluators
from core.evaluators import (
    BUILT_IN,
    DebugSample,
    EvaluatorTrial,
    Exchange,
    Pairwise,
    Preference,
    Source,
    Spec,
    Subject,
)
from core.text import shortened
from core.translations import _, msg
from core.verdicts import VERDICT_NAMES, Score, ScoreState, Verdict
from pages.evaluators.calls import draw_difference
from pages.evaluators.fields import own_name
from pages.widgets import refusals, timeline
from pages.widgets.exchange import draw_exchange
from pages.widgets.forms import Form
from pages.widgets.text import escaped, plain

Cases = tuple[list[tuple[Subject, ...]], Mapping[str, Source]]
Tried = list[tuple[tuple[Subject, ...], EvaluatorTrial[Any]]]

MAIN = ("transcript", "query", "reference", "output")
WINNERS = {"first": msg("A is better"), "second": msg("B is better"), "tie": msg("Tie")}
HINTS = {
    "history": msg("One message a line, taking turns, the user first"),
    "context": msg("One passage a line, or a list in JSON"),
    "tool_calls": msg("Tool names with commas between them, or JSON. [] is no call"),
    "transcript": msg('One message a line, taking turns, the user first. For a call: Tool: cancel {"id": 1} → done'),
    "state": msg("What the state hook would reply, usually JSON"),
}


def debug_panel(form: Form, spec: Spec | Pairwise | None, *, waits_for: str = "", **access: Any) -> None:
    """Draw the debug panel. Only typed values make a draft; the other choices are kept as the form's notes.

    `waits_for` says what is missing while there is no spec. `access` has a service's `keys` and `evaluator_id`.
    """
    st.markdown(f"**{_('Debug')}**")
    if spec is None:
        st.caption(waits_for or _("Write the prompt first."))
        return
    places = {"typed": _("Typed values"), "set": _("From a set"), "task": _("From a task")}
    place = form.field(
        st.segmented_control,
        "_place",
        _("Cases to debug on"),
        "typed",
        options=places,
        required=True,
        format_func=places.__getitem__,
        label_visibility="collapsed",
    )
    cases = {"typed": _typed, "set": _from_set, "task": _from_task}[place](form, spec)
    asked, last = (spec, cases and cases.args), form.key(f"tried:{place}")
    if st.button(_("Run debug"), icon=":material/play_arrow:", key=form.key("run"), disabled=not cases) and cases:
        st.session_state.pop(last, None)
        with refusals.shown():
            st.session_state[last] = asked, _run(form, spec, *cases(), access)
    tried, trials = st.session_state.get(last, (asked, []))
    if tried != asked:
        st.caption(_("Something has changed since the last run. Run debug again."))
        return
    for number, (case, trial) in enumerate(trials):
        _show(form.key(f"sent:{number}"), trial, () if place == "typed" else case)


def _run(
    form: Form,
    spec: Spec | Pairwise,
    cases: list[tuple[Subject, ...]],
    mapping: Mapping[str, Source],
    access: Mapping[str, Any],
) -> Tried:
    slot = st.empty()
    with slot.container(horizontal=True, vertical_alignment="center"):
        progress = st.empty()
        # It needs no action: after any click, Streamlit ends this run where `watch` next draws.
        st.button(_("Cancel"), key=form.key("cancel"))

    def watch(done: int, seconds: float) -> None:
        waiting = _("Waiting for the judge's model") if isinstance(spec, evaluators.Prompted) else _("Scoring…")
        counted = _("{done} of {total} scored, {seconds} s", done=done, total=len(cases), seconds=int(seconds))
        progress.caption(f":material/hourglass_top: {waiting} · {counted}")

    try:
        if isinstance(spec, Pairwise):
            return list(zip(cases, evaluators.debug_pairs(spec, cases, mapping, watch=watch), strict=True))
        trials = evaluators.debug(spec, [case[0] for case in cases], mapping, watch=watch, **access)
        return list(zip(cases, trials, strict=True))
    finally:
        slot.empty()


def _sides(spec: Spec | Pairwise) -> tuple[str, ...]:
    """Return the suffixes for the names of the variables that each answer has of its own."""
    return ("_a", "_b") if isinstance(spec, Pairwise) else ("",)


def _typed(form: Form, spec: Spec | Pairwise) -> partial[Cases]:
    sides: dict[str, dict[str, str]] = {side: {} for side in _sides(spec)}

    def ask(name: str) -> None:
        hint, shared = HINTS.get(name) or BUILT_IN.get(name), name in evaluators.CASE_FIELDS or name not in BUILT_IN
        for side in ("",) if shared else sides:
            label = own_name(name + side) if hint else escaped(name)
            look = {"placeholder": str(hint or ""), "height": 140 if name == "transcript" else 68}
            text = form.field(st.text_area, f"typed:{name}{side}", label, **look)
            for texts in sides.values() if shared else [sides[side]]:
                texts[name] = text

    first = [name for name in (*MAIN, *spec.inputs) if name in spec.variables]
    for name in first:
        ask(name)
    if rest := [name for name in spec.variables if name not in (*first, "attachments")]:
        label = escaped(", ".join(map(own_name, rest)))
        with st.expander(label, key=form.key("rest")) if len(first) > 2 else st.container():
            for name in rest:
                ask(name)
    truncated = None
    if spec.reads_truncation:
        truncated = form.field(st.checkbox, "truncated", _("The answer was cut off."))
    return partial(_typed_cases, list(sides.values()), truncated)


def _typed_cases(sides: list[dict[str, str]], truncated: bool | None) -> Cases:
    return [tuple(evaluators.typed_subject(texts, truncated=truncated) for texts in sides)], {}


def _choose(form: Form, name: str, label: str, names: Mapping[Any, str], default: object = None) -> Any:
    options = {"options": names, "format_func": names.__getitem__, "placeholder": _("Choose one")}
    return form.field(st.selectbox, name, label, default, **options)


def _from_set(form: Form, spec: Spec | Pairwise) -> partial[Cases] | None:
    if not (sets := evaluators.sample_sets()):
        st.caption(_("No set has cases yet."))
        return None
    with st.container(horizontal=True):
        if (set_id := _choose(form, "_set", _("Set"), sets, next(iter(sets)))) is None:
            return None
        own, headers = form.part(f"_set:{set_id}"), evaluators.set_headers(set_id)
        columns = {header: header for header in headers} | {"reference": own_name("reference")}
        guesses = dict(zip(_sides(spec), evaluators.likely_outputs(headers), strict=False))
        outputs = {}
        for side in _sides(spec):
            label = own_name(f"output{side}") if side else _("Column to use as the output")
            outputs[side] = _choose(own, f"output{side}", label, columns, guesses.get(side))
    if None in outputs.values():
        st.caption(_("Choose the column that holds the answers. If the set has none, use typed values or a task."))
        return None
    if guessed := [name for side, name in guesses.items() if outputs[side] == name]:
        st.caption(escaped(_("Guessed from the column's name: {names}", names=", ".join(guessed))))
    if outputs.get("") == "reference":
        st.warning(_("The reference stands in for the output, so a pass says nothing about an agent."))
    return _sampled(own, spec, partial(evaluators.set_sample, set_id, list(outputs.values())))


def _from_task(form: Form, spec: Spec | Pairwise) -> partial[Cases] | None:
    if not (tasks := evaluators.sample_tasks(len(_sides(spec)))):
        paired = isinstance(spec, Pairwise)
        st.caption(_("No task has results of two variants yet.") if paired else _("No task has results yet."))
        return None
    if (task_id := _choose(form, "_task", _("Task"), tasks, next(iter(tasks)))) is None:
        return None
    return _sampled(form.part(f"_task:{task_id}"), spec, partial(evaluators.task_sample, task_id, len(_sides(spec))))


def _whole(spec: Spec | Pairwise) -> bool:
    return not isinstance(spec, Pairwise) and spec.scope == "conversation"


def _sampled(form: Form, spec: Spec | Pairwise, read: Callable[..., DebugSample]) -> partial[Cases] | None:
    with st.container(horizontal=True):
        start = form.field(st.number_input, "start", _("Starting at"), 1, min_value=1, max_value=10**7)
        count = form.field(st.number_input, "count", _("How many"), 3, min_value=1, max_value=evaluators.MOST_CASES)
    sample = read(count, start - 1, last_turns=_whole(spec))
    if not sample.cases:
        st.caption(_("There are no cases from there on."))
        return None
    sources = {name: Source("output", name) for name in sample.output_fields}
    sources |= {name: Source("column", name) for name in (*sample.headers, *evaluators.CASE_FIELDS)}
    names, mapping = {name: name for name in sources}, {}
    for name in spec.inputs:
        if name not in sources and (chosen := _choose(form, f"map:{name}", escaped(name), names)):
            mapping[name] = sources[chosen]
    return partial(_sampled_cases, spec, sample, mapping)


def _sampled_cases(spec: Spec | Pairwise, sample: DebugSample, mapping: Mapping[str, Source]) -> Cases:
    return sample.cases, evaluators.bind(spec, mapping, sample.headers, sample.output_fields)


def _show(key: str, trial: EvaluatorTrial[Any], case: Sequence[Subject]) -> None:
    outcome: Score | Preference = trial.outcome
    with st.container(border=True, gap="xsmall"):
        if case:
            marks = ("A: ", "B: ") if len(case) == 2 else ("",)
            said = [f"→ {mark}{shortened(side.answer.output, 200)}" for mark, side in zip(marks, case, strict=True)]
            st.caption(escaped("\n".join([shortened(case[0].query, 120), *said])))
            for suffix, side in zip(("_a", "_b") if len(case) == 2 else ("",), case, strict=True):
                if side.history:
                    with st.expander(own_name(f"transcript{suffix}"), key=f"{key}:turns{suffix}", type="compact"):
                        timeline.draw(side.turns)
        with st.container(horizontal=True, vertical_alignment="center"):
            _badge(outcome)
        if why := outcome.error or outcome.reason:
            plain(str(why))
        draw_difference(outcome.detail)
        if printed := outcome.detail.get("printed"):
            st.caption(_("Printed"))
            st.code(printed, language=None, wrap_lines=True)
        _show_exchanges(key, trial.exchanges)
        if exchange := outcome.detail.get("exchange"):
            with st.expander(_("Request and reply"), key=key):
                draw_exchange(exchange, *st.tabs([_("Request"), _("Raw reply")], key=f"{key}:tabs"))


def _badge(outcome: Score | Preference) -> None:
    match outcome:
        case Preference(flipped=True):
            st.badge(_("Tie: the verdict flipped with the order"), color="orange")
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


def _show_exchanges(key: str, exchanges: Sequence[Exchange]) -> None:
    if not exchanges:
        return
    if any(each.tokens_in is None or each.tokens_out is None for each in exchanges):
        st.caption(_("The model didn't report its token usage."))
    else:
        sent, received = sum(e.tokens_in or 0 for e in exchanges), sum(e.tokens_out or 0 for e in exchanges)
        st.caption(_("Tokens: {sent} in, {received} out", sent=sent, received=received))
    with st.expander(_("Prompt as sent, and raw reply"), key=key):
        for exchange in exchanges:
            st.code(exchange.prompt, language=None, wrap_lines=True)
            st.code(exchange.reply, language=None, wrap_lines=True)
