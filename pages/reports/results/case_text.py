"""A lone case to read, and the parts that it shares with a conversation: outputs, verdicts and scores."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import streamlit as st

from core import tasks
from core.annotation import CaseView, Side
from core.annotation.results import ResultView
from core.evaluators import Preference
from core.reports import phrases
from core.tasks import Task
from core.text import shortened
from core.translations import _
from core.verdicts import ScoreState, Verdict
from pages.evaluators.calls import draw_difference
from pages.reports.results import behind, claims, differences, expectation, unit, words
from pages.streamlit_private import DeltaGenerator
from pages.widgets import attachments
from pages.widgets.role_labels import role_labels
from pages.widgets.text import escaped, formatted

COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red"}
#: Makes a result the one that is annotated.
TurnTo = Callable[[int], None] | None


def case(task: Task, view: CaseView, blind: bool, turn_to: TurnTo) -> None:
    result, claimed = view.own.result, not blind and claims.any_in(side.result for side in view.sides.values())
    ways = ways_to_show(bool(result.reference), len(view.sides) > 1, claimed)
    way = chosen_way(ways)
    question(task, result, result.output if way == "reference" else None)
    for column, side in side_by_side(view):
        other = {"reference": result.reference, "variants": rival(view, side).result.output}.get(way)
        own = side is view.own and len(view.sides) > 1
        with column, st.container(border=True, gap="xsmall", key="side-own" if own else None):
            heading(task, side.result, _("Output"), blind, None if side is view.own else turn_to)
            output(side, other, way)
            if not blind:
                scores(task, side.result, side.result.scores)
            behind.folds(side.result, blind)
    if not blind:
        preferences(task, view.preferences)
    columns(task, [result])
    way_switch(ways)


def ways_to_show(reference: bool, variants: bool, claimed: bool) -> dict[str, str]:
    ways = {"claims": _("Unsupported claims")} if claimed else {}
    ways |= {"variants": _("Differences between variants")} if variants else {}
    ways |= {"reference": _("Differences from the reference")} if reference else {}
    return ways | {"plain": _("Plain text"), "formatted": _("Formatted")}


def chosen_way(ways: Mapping[str, str]) -> str:
    return str(wish) if (wish := st.session_state.get("case:way")) in ways else next(iter(ways))


def way_switch(ways: Mapping[str, str]) -> None:
    st.segmented_control(
        _("Show outputs as"),
        ways,
        default=(way := chosen_way(ways)),
        format_func=ways.__getitem__,
        required=True,
        label_visibility="collapsed",
        key=(key := f"case:way:{'-'.join(ways)}:{way}"),
        on_change=lambda: st.session_state.update({"case:way": st.session_state[key]}),
    )


def side_by_side(view: CaseView) -> Iterator[tuple[DeltaGenerator, Side]]:
    """Yield each side with its column. Many variants stand in two rows, or each would be too narrow to read."""
    sides = list(view.sides.values())
    across = len(sides) if len(sides) <= 3 else (len(sides) + 1) // 2
    for start in range(0, len(sides), across):
        yield from zip(st.columns(across, gap="xsmall"), sides[start : start + across], strict=False)


def rival(view: CaseView, side: Side) -> Side:
    """Return the side against which this one's differences are marked."""
    sides = list(view.sides.values())
    return sides[0] if side is not sides[0] else view.own if side is not view.own else sides[-1]


def question(task: Task, result: ResultView, output: str | None = None) -> None:
    query, reference = st.columns(2, gap="xsmall")
    labels = role_labels(scenario := task.plan.user is not None)
    with query, st.container(border=True, gap="xxsmall", height="stretch", key="brief" if scenario else None):
        where = f" · {result.session_id} · " + _("Turn {turn}", turn=result.turn) if result.session_id else ""
        st.caption(escaped(f"{labels['query']} #{result.place + 1}{where}"))
        differences.show(result.query)
        if not scenario:
            attachments.show(result.attachments)
    with reference, st.container(border=True, gap="xxsmall", height="stretch", key="outcome" if scenario else None):
        st.caption(labels["reference"])
        differences.show(result.reference or "–", output)


def output(side: Side, other: str | None, way: str = "plain") -> None:
    text = side.result.output
    if text is not None and not text.strip():
        st.caption(_("The output is empty."))
    elif text and way == "formatted":
        formatted(text)
    elif text and way == "claims":
        differences.draw(claims.marked(side.result))
    elif text:
        differences.show(text, other)
    trouble(side.result)


def trouble(result: ResultView) -> None:
    """Say what went wrong with a result, if anything did."""
    if result.error_kind:
        kind = tasks.ERROR_NAMES.get(result.error_kind, _("Agent error"))
        told = escaped(_("{label}: {value}", label=kind, value=result.error))
        if result.fault:
            blameless = _("This is not the agent's fault, so it is unscored. It can be retried.")
            st.warning(f"{told}  \n{blameless}", icon=":material/build:")
        else:
            st.error(told, icon=":material/error:")
    if result.truncated:
        st.caption(_("The answer was cut off."))


def heading(task: Task, result: ResultView, alone: str, blind: bool, turn_to: TurnTo) -> None:
    """Draw a variant's name, or `alone` where it is the only one, with its verdicts."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        name = task.plan.variants[result.variant].name if len(task.plan.variants) > 1 else alone
        repeat = " · " + _("Repeat {n}", n=result.repeat) if task.plan.repeats > 1 else ""
        st.markdown(f"**{escaped(name)}**{repeat}", width="content")
        if not blind:
            verdicts(task, result, turn_to)


def verdicts(task: Task, result: ResultView, turn_to: TurnTo, of_turn: bool = False) -> None:
    by_machine = task.plan.scoring and not (of_turn and unit.left_to_the_whole(task, result))
    given = [(_("Machine"), result.machine)] if by_machine else []
    for who, verdict in [*given, *([(_("People"), result.people)] if result.people else [])]:
        said = _("{label}: {value}", label=who, value=words.verdict(verdict))
        st.badge(said, color=COLOURS.get(verdict, "gray"))  # type: ignore[arg-type]
    if result.disputed:
        st.badge(_("Disputed"), color="orange")
    if result.user_check and result.user_check.mistake:
        st.badge(_("Flagged"), icon=":material/flag:", color="orange")
    if turn_to:
        st.button(_("Annotate this"), f"case:turn:{result.id}", type="tertiary", on_click=turn_to, args=(result.id,))


def scores(task: Task, result: ResultView, evaluators: Iterable[int]) -> None:
    for index in sorted(evaluators):
        evaluator, score = task.plan.evaluators[index], result.scores[index]
        scale = evaluator.spec.scale
        colour = "gray" if score.state is not ScoreState.SCORED else "green" if score.passed else "red"
        about = f"{scale.low:g}–{scale.high:g}"
        about += " · " + _("Report only") if scale.report_only and evaluator.criterion is None else ""
        about += " · " + _("Must pass") if evaluator.must_pass else ""
        st.markdown(f"{escaped(evaluator.name)} :{colour}-badge[{words.score(score)}] :gray[:small[{about}]]")
        # A judge's reason only repeats its criteria's, and their error only repeats the judge's.
        repeated = "criteria" in score.detail or (evaluator.criterion is not None and score.raw_score is None)
        if not repeated and (said := score.error or score.reason):
            st.caption(escaped(shortened(str(said), 4000)))
        draw_difference(score.detail)
        if not score.passed or score.detail.get("calls"):
            expectation.button(task, result, index)


def preferences(task: Task, judged: Mapping[tuple[int, int], Preference]) -> None:
    for (first, second), preference in sorted(judged.items()):
        a, b = task.plan.variants[first].name, task.plan.variants[second].name
        with st.container(border=True, gap="xxsmall"):
            st.markdown(escaped(phrases.pair_sentence(a, b, preference)))
            if said := preference.error or preference.reason:
                st.caption(escaped(shortened(str(said), 4000)))


def columns(task: Task, turns: Sequence[ResultView]) -> None:
    """Draw the custom columns of a case, or of a conversation's turns."""
    lines = []
    for header in [header for header in task.plan.headers if header not in task.plan.output_columns]:
        cells = {turn.turn: text for turn in turns if (text := turn.columns.get(header))}
        shared = len(cells) == len(turns) and len(set(cells.values())) == 1
        for turn, text in list(cells.items())[: 1 if shared else None]:
            label = header if shared else f"{header} · {_('Turn {turn}', turn=turn)}"
            lines.append(_("{label}: {value}", label=label, value=text))
    if lines:
        with st.expander(_("Columns"), expanded=True, type="compact", key="case:columns"):
            differences.show("\n".join(lines))
