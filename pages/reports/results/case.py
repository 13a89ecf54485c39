"""The view that shows one case at a time, worked by keyboard."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from core import access, annotation
from core.annotation.results import ResultFilter
from core.caller import Role
from core.tasks import Task
from core.translations import _
from core.verdicts import VERDICT_NAMES, Verdict
from pages.reports.results import case_text, conversation, form, person, place, unit
from pages.reports.results.keys import Keys

Walk = Callable[[int | None], annotation.Step | None]


def show(task: Task, wanted: ResultFilter, blind: bool = False, walk: Walk | None = None) -> None:
    """Draw one case. `blind` hides the machine's verdict and scores, and others' labels. `walk` gives another order."""
    wanted = unit.listed(task, wanted)
    keys, kept = Keys(), place.kept(task.id, wanted)
    # Under these filters the work is one's own, whatever others have said.
    by_me = blind or wanted.annotation in ("assigned", "not_mine", "disputed", "annotated", "overruled")
    walk = walk or partial(annotation.step, task.id, wanted, by_me=by_me, keep=kept)
    step = walk(asked := place.result())
    if step is None:
        st.info(_("No result matches."))
        return
    if asked != step.result_id:
        place.move(result=step.result_id)
    view = annotation.read_case(task.id, step.result_id)
    whole, run = unit.whole(task, wanted), view.own.conversation
    onward = step.next_open if blind else step.next
    if unit.joined(task, wanted) and not whole:
        onward = next((turn.id for turn in run.turns[len(view.own.earlier) + 1 :]), onward)

    def give(verdict: Verdict) -> None:
        if form.save_typed(draft_too=True):
            annotation.annotate(task.id, [step.result_id], {"verdict": verdict}, whole=whole)
            kept.add(step.result_id)
            place.move(result=onward)

    def turn_to(result_id: int) -> None:
        kept.add(result_id)
        go(result_id)

    stepper(step, keys)
    read, write = st.columns([2.7, 1])
    with read, st.container(gap="xsmall"):
        may_turn = turn_to if access.may(Role.ANNOTATOR) else None
        if conversation.is_one(task, view.own):
            conversation.Timeline(task, view, whole, blind, may_turn).show()
        else:
            case_text.case(task, view, blind, may_turn)
    with write, st.container(gap="xsmall"):
        given = (run.whole if whole else view.own.result).label_of(person.name()).verdict
        if conversation.is_one(task, view.own) and access.may(Role.ANNOTATOR):
            of_turn = _("Your verdict on turn {turn}", turn=view.own.result.turn)
            st.caption(_("Your verdict on the whole conversation") if whole or task.plan.user else of_turn)
        with st.container(horizontal=True, gap="xsmall"):
            for verdict, shortcut in ((Verdict.PASS, "P"), (Verdict.FAIL, "F")) if access.may(Role.ANNOTATOR) else ():
                keys.button(
                    str(VERDICT_NAMES[verdict]),
                    shortcut,
                    step.result_id,
                    partial(give, verdict),
                    type="primary" if given is verdict else "secondary",
                    icon=":material/check_circle:" if given is verdict else None,
                    disabled=not person.may_annotate(),
                    width="stretch",
                )
        form.show(task, view.own, kept, blind, whole)
    keys.ready(step.result_id)


def go(result_id: int | None) -> None:
    if form.save_typed():
        place.move(result=result_id)


def stepper(step: annotation.Step, keys: Keys) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        ways = (
            (_("Previous case"), step.back, "Left"),
            (_("Next case"), step.next, "Right"),
            (_("Next unannotated"), step.next_open, "N"),
        )
        for label, target, shortcut in ways:
            keys.button(label, shortcut, step.result_id, partial(go, target), disabled=not target)
        st.markdown(f"**{step.number:,} / {step.total:,}**", width=110, text_alignment="center")
        st.progress(step.done / step.total)
        told = _("{done:,} of {total:,} annotated", done=step.done, total=step.total)
        st.caption(f":material/task_alt: {told}" if step.done == step.total else told, width="content")
