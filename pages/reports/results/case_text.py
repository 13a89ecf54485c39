"""A case to read: its query and reference, and each variant's output with all that lies behind it."""

from collections.abc import Callable

import streamlit as st

from core import tasks
from core.annotation import CaseView, Side
from core.annotation.results import ResultView
from core.reports import phrases
from core.tasks import Task
from core.text import json_text, shortened
from core.translations import _
from core.verdicts import Score, ScoreState, Verdict
from pages.reports.results import differences, words
from pages.streamlit_private import DeltaGenerator
from pages.widgets.text import escaped, formatted

COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red"}


def case(task: Task, view: CaseView, blind: bool, turn_to: Callable[[int], None] | None) -> None:
    result, first = view.own.result, next(iter(view.sides.values()))
    ways = {"reference": _("Differences from the reference")} if result.reference else {}
    if len(view.sides) > 1:
        ways = {"variants": _("Differences between variants")} | ways
    ways |= {"plain": _("Plain text"), "formatted": _("Formatted")}
    way = wish if (wish := st.session_state.get("case:way")) in ways else next(iter(ways))
    earlier(view.own)
    question(result, result.output if way == "reference" else None)
    # Many variants stand in two rows, or each would be too narrow to read.
    across = len(view.sides) if len(view.sides) <= 3 else (len(view.sides) + 1) // 2
    sides = list(view.sides.values())
    for start in range(0, len(sides), across):
        for column, side in zip(st.columns(across, gap="xsmall"), sides[start : start + across], strict=False):
            rival = first if side is not first else view.own if side is not view.own else sides[-1]
            other = {"reference": result.reference, "variants": rival.result.output}.get(way)
            own = side is view.own and len(sides) > 1
            with column, st.container(border=True, gap="xsmall", key="side-own" if own else None):
                _heading(task, side.result, blind, None if side is view.own else turn_to)
                output(side, other, way == "formatted")
                if not blind:
                    _scores(task, side.result)
                _behind(side, blind)
    if not blind:
        _preferences(task, view)
    _columns(task, result)
    st.segmented_control(
        _("Show outputs as"),
        ways,
        default=way,
        format_func=ways.__getitem__,
        required=True,
        label_visibility="collapsed",
        key=(key := f"case:way:{'-'.join(ways)}:{way}"),
        on_change=lambda: st.session_state.update({"case:way": st.session_state[key]}),
    )


def earlier(side: Side, key: str = "") -> None:
    if side.earlier:
        with st.expander(_("The conversation so far"), expanded=True, key=f"case:earlier:{key}"):
            box = st.container(height=200 if len(side.earlier) > 2 else "content", border=False, gap="xsmall")
            for turn in side.earlier:
                with box, st.container(horizontal=True):
                    st.caption(_("Turn {turn}", turn=turn.turn), width=56)
                    differences.show(f"{turn.query}\n→ {turn.error if turn.output is None else turn.output}")


def question(result: ResultView, output: str | None = None) -> None:
    query, reference = st.columns(2, gap="xsmall")
    with query, st.container(border=True, gap="xxsmall", height="stretch"):
        where = f" · {result.session_id} · " + _("Turn {turn}", turn=result.turn) if result.session_id else ""
        st.caption(escaped(f"{_('Query')} #{result.place + 1}{where}"))
        differences.show(result.query)
    with reference, st.container(border=True, gap="xxsmall", height="stretch"):
        st.caption(_("Reference"))
        differences.show(result.reference or "–", output)


def output(side: Side, other: str | None, as_markdown: bool = False) -> None:
    result = side.result
    if result.output is None:
        kind = tasks.ERROR_NAMES.get(result.error_kind or "", _("Agent error"))
        st.error(escaped(_("{label}: {value}", label=kind, value=result.error)), icon=":material/error:")
    elif not result.output.strip():
        st.caption(_("The output is empty."))
    elif as_markdown:
        formatted(result.output)
    else:
        differences.show(result.output, other)
    if side.answer and side.answer.truncated:
        st.caption(_("The answer was cut off."))


def _heading(task: Task, result: ResultView, blind: bool, turn_to: Callable[[int], None] | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        name = task.plan.variants[result.variant].name if len(task.plan.variants) > 1 else _("Output")
        repeat = " · " + _("Repeat {n}", n=result.repeat) if task.plan.repeats > 1 else ""
        st.markdown(f"**{escaped(name)}**{repeat}", width="content")
        verdicts = [(_("Machine"), result.machine)] if task.plan.scoring else []
        for who, verdict in [] if blind else [*verdicts, *([(_("People"), result.people)] if result.people else [])]:
            said = _("{label}: {value}", label=who, value=words.verdict(verdict))
            st.badge(said, color=COLOURS.get(verdict, "gray"))  # type: ignore[arg-type]
        if result.disputed and not blind:
            st.badge(_("Disputed"), color="orange")
        if turn_to and not blind:
            st.button(
                _("Annotate this"), f"case:turn:{result.id}", type="tertiary", on_click=turn_to, args=(result.id,)
            )


def _scores(task: Task, result: ResultView) -> None:
    for index, score in sorted(result.scores.items()):
        evaluator = task.plan.evaluators[index]
        scale = evaluator.spec.scale
        colour = "gray" if score.state is not ScoreState.SCORED else "green" if score.passed else "red"
        about = f"{scale.low:g}–{scale.high:g}" + (" · " + _("Report only") if scale.report_only else "")
        st.markdown(f"{escaped(evaluator.name)} :{colour}-badge[{words.score(score)}] :gray[:small[{about}]]")
        if said := score.error or score.reason:
            st.caption(escaped(shortened(str(said), 4000)))


def _behind(side: Side, blind: bool) -> None:
    result, answer = side.result, side.answer
    figures = [] if result.latency_ms is None else [_("Total {ms:,.0f} ms", ms=result.latency_ms)]
    figures += [] if result.tokens is None else [_("{label}: {value}", label=_("Tokens"), value=f"{result.tokens:,}")]
    if figures:
        st.caption(" · ".join(figures))
    if answer and answer.reasoning and (box := _fold(_("Reasoning"), "reasoning", result)):
        with box:
            differences.show(answer.reasoning)
    if answer and answer.context and (box := _fold(f"{_('Passages')} ({len(answer.context)})", "passages", result)):
        for number, passage in enumerate(answer.context, 1):
            with box:
                about = (f"{number}.", passage.source, None if passage.score is None else f"({passage.score:.3g})")
                st.caption(escaped(" ".join(filter(None, about))))
                differences.show(passage.text)
    calls = answer.tool_calls if answer else None
    if calls and (box := _fold(f"{_('Tool calls')} ({len(calls)})", "tools", result)):
        for call in calls:
            with box:
                outcome = f"⚠ {call.error}" if call.error else f"→ {call.result}" if call.result is not None else ""
                arguments = "" if call.arguments is None else json_text(call.arguments)
                differences.show(f"{call.name}({arguments})\n{outcome}")
    if answer and answer.fields and (box := _fold(_("Other output fields"), "fields", result)):
        with box:
            differences.show("\n".join(f"{name}: {value or ''}" for name, value in answer.fields.items()))
    if side.exchange and (box := _fold(_("Raw exchange"), "exchange", result)):
        for part in side.exchange.values():
            with box:
                head = {name: value for name, value in part.items() if name != "body"}
                st.code(f"{json_text(head)}\n\n{part.get('body', '')}", language=None, wrap_lines=True)
    records = [text for _index, score in sorted(result.scores.items()) for text in _record(score)]
    if records and not blind and (box := _fold(_("Evaluators' raw replies"), "replies", result)):
        for text in records:
            box.code(text, language=None, wrap_lines=True)


def _fold(label: str, name: str, result: ResultView) -> DeltaGenerator | None:
    """Draw an expander and return it if open. It stays open from case to case, and what is closed is never sent."""
    box = st.expander(label, key=f"case:{name}:{result.variant}", type="compact", on_change="rerun")
    return box if box.open else None


def _record(score: Score) -> list[str]:
    parts = [part for value in score.detail.values() for part in (value if isinstance(value, list) else [value])]
    return [part if isinstance(part, str) else json_text(part) for part in parts if part]


def _preferences(task: Task, view: CaseView) -> None:
    for (first, second), judged in sorted(view.preferences.items()):
        a, b = task.plan.variants[first].name, task.plan.variants[second].name
        with st.container(border=True, gap="xxsmall"):
            st.markdown(escaped(phrases.pair_sentence(a, b, judged)))
            if said := judged.error or judged.reason:
                st.caption(escaped(shortened(str(said), 4000)))


def _columns(task: Task, result: ResultView) -> None:
    outputs = task.plan.output_columns
    cells = {header: text for header, text in result.columns.items() if text and header not in outputs}
    if cells:
        with st.expander(_("Columns"), expanded=True, type="compact", key="case:columns"):
            differences.show("\n".join(_("{label}: {value}", label=name, value=text) for name, text in cells.items()))
