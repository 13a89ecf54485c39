"""The view for choosing the better of two outputs, with the variants' names hidden."""

from functools import partial
from itertools import combinations

import streamlit as st

from core import access, annotation
from core.annotation.results import ResultFilter
from core.caller import Role
from core.tasks import Task
from core.translations import _
from pages.reports.results import case, case_text, conversation, person, place
from pages.reports.results.keys import Keys
from pages.widgets import refusals
from pages.widgets.text import escaped


def show(task: Task, wanted: ResultFilter) -> None:
    keys, pair = Keys(), _pair(task)
    step = annotation.pair_step(task.id, wanted, pair, asked := place.result())
    if step is None:
        st.info(_("No case has both outputs and matches."))
        return
    if asked != step.result_id:
        place.move(result=step.result_id)
    view = annotation.read_case(task.id, step.result_id)
    sides = {"first": view.sides[pair[0]], "second": view.own}
    ids = (sides["first"].result.id, step.result_id)
    left, right = ("second", "first") if annotation.swapped(*ids) else ("first", "second")
    given, may_choose = annotation.my_choice(*ids), access.may(Role.ANNOTATOR)

    def choose(winner: str | None) -> None:
        annotation.choose(task.id, *ids, winner)
        place.move(result=step.next if winner else None)

    case.stepper(step, keys)
    with st.container(horizontal=True, gap="xsmall"):
        labels = {left: _("{name} is better", name="A"), "tie": _("Tie"), right: _("{name} is better", name="B")}
        for (winner, label), shortcut in zip(labels.items(), "ATB", strict=True) if may_choose else ():
            keys.button(
                label,
                shortcut,
                step.result_id,
                partial(choose, winner),
                type="primary" if given == winner else "secondary",
                icon=":material/check_circle:" if given == winner else None,
                disabled=not person.may_annotate(),
                width="stretch",
            )
        if may_choose:
            withdraw = refusals.guarded(choose, None)
            st.button(_("Withdraw"), f"choice:{ids}", type="tertiary", on_click=withdraw, disabled=not given)
    case_text.question(task, view.own.result)
    for column, name, own, other in zip(st.columns(2, gap="xsmall"), "AB", (left, right), (right, left), strict=True):
        with column, st.container(border=True, gap="xsmall"):
            st.markdown(f"**{name}**")
            if task.plan.user or sides[own].earlier:
                conversation.so_far(sides[own], sides[other].result.output)
            else:
                case_text.output(sides[own], sides[other].result.output)
    _tally(task)
    keys.ready(step.result_id)


def _pair(task: Task) -> tuple[int, int]:
    names = [variant.name for variant in task.plan.variants]
    pairs = {f"{names[a]} ↔ {names[b]}": (a, b) for a, b in combinations(range(len(names)), 2)}
    if len(pairs) == 1:
        return (0, 1)
    return pairs[st.selectbox(_("Variants to compare"), pairs, key="pair", bind="query-params", width=360)]


def _tally(task: Task) -> None:
    """Show people's choices so far, folded away, since a count that moves with each would give the names away."""
    box = st.expander(_("People's choices so far"), key="compare:tally", type="compact", on_change="rerun")
    for (first, second), counts in sorted(annotation.chosen(task.id).items()) if box.open else ():
        told = _(
            "{name} against {other}: {wins:,} better, {losses:,} worse, {ties:,} tied",
            name=task.plan.variants[second].name,
            other=task.plan.variants[first].name,
            **vars(counts),
        )
        box.markdown(escaped(told))
