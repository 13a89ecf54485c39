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
    keys, pair = Keys(), annotation.blind_pair(task.id, wanted, _pair(task), asked := place.result())
    if pair is None:
        st.info(_("No case has both outputs and matches."))
        return
    step, a, b, given = pair.step, pair.a, pair.b, pair.better
    if asked != step.result_id:
        place.move(result=step.result_id)
    ids, may_choose = (a.result.id, b.result.id), access.may(Role.ANNOTATOR)

    def choose(winner: annotation.Better | None) -> None:
        annotation.choose_better(task.id, a.result, b.result, winner)
        place.move(result=step.next if winner else None)

    case.stepper(step, keys)
    with st.container(horizontal=True, gap="xsmall"):
        labels: dict[annotation.Better, str] = {
            "a": _("{name} is better", name="A"),
            "tie": _("Tie"),
            "b": _("{name} is better", name="B"),
        }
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
    case_text.question(task, a.result)
    for column, name, own, other in zip(st.columns(2, gap="xsmall"), "AB", (a, b), (b, a), strict=True):
        with column, st.container(border=True, gap="xsmall"):
            st.markdown(f"**{name}**")
            if task.plan.user or own.earlier:
                conversation.so_far(own, other.result.output)
            else:
                case_text.output(own, other.result.output)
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
