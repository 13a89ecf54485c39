"""Dialogs that take a task further: another run, a retry, other evaluators, a larger budget."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from core import sets, tasks
from core.translations import _
from pages.tasks.wizard.scorers import choose_evaluators
from pages.widgets import dialogs, links, refusals
from pages.widgets.confirm import confirm
from pages.widgets.forms import Form
from pages.widgets.text import escaped


def run_again(task: tasks.Task) -> None:
    dialogs.show(_("Run again"), _run_again, task, [sets.get(planned.set_id) for planned in task.plan.sets])


def _run_again(task: tasks.Task, summaries: list[sets.SetSummary]) -> None:
    latest = ", ".join(f"{summary.name} v{summary.latest_version}" for summary in summaries)
    st.markdown(escaped(_("The same settings on {sets}. The report compares the new run with this one.", sets=latest)))
    with Form(f"task:{task.id}:again") as form:
        label = form.field(st.text_input, "label", _("Release label"), placeholder="2.4.0")
        to_commit = [
            each.id
            for each in summaries
            if each.pending
            and form.field(
                st.checkbox, str(each.id), escaped(_("First commit the pending changes to “{name}”", name=each.name))
            )
        ]
    if st.button(_("Start"), type="primary", icon=":material/play_arrow:"):
        for set_id in to_commit:
            sets.commit(set_id)
        started = tasks.run_again(task.id, label)
        form.clear()
        links.go("tasks", task=started, follow=1)


def retry_errors(task: tasks.Task) -> None:
    retry = tasks.preview_retry(task.id)
    if not retry:
        st.toast(_("This task has no errors to retry."), icon=":material/check_circle:")
        return
    what = _(
        "Answers to ask for again: {results:,}\nScores to make again: {scores:,}\n"
        "Annotated results that this retires: {annotated:,}. Their annotations stay with the old outputs.",
        results=retry.results,
        scores=retry.scores + retry.preferences + retry.checks,
        annotated=retry.annotated,
    )
    confirm(_("Retry errors"), what, partial(tasks.retry_errors, task.id), verb=_("Retry errors"))


def rerun_flagged(task: tasks.Task) -> None:
    what = _(
        "Conversations in which the simulated user made a mistake: {n:,}. They are played again, and the new results "
        "replace them. Those with a person's verdict stay as they are.",
        n=tasks.flagged(task.id),
    )
    confirm(_("Run flagged conversations again"), what, partial(tasks.rerun_flagged, task.id), verb=_("Run again"))


def rescore(task: tasks.Task, drafts: Sequence[tasks.EvaluatorDraft] | None = None) -> None:
    """`drafts` are the evaluators that it starts with, by default the task's."""

    def ask() -> None:
        st.caption(_("The stored outputs are scored with these evaluators. No agent is called, and annotations stay."))
        connections = [variant.connection for variant in task.plan.variants]
        start = task.draft.evaluators if drafts is None else drafts
        chosen = choose_evaluators(f"rescore:{task.id}", start, task.plan.headers, connections)
        links.link(_("Make a new evaluator"), "evaluators", icon=":material/add:", new=1)
        with refusals.shown():
            _say_what_changes(tasks.preview_rescore(task.id, chosen))
        if st.button(_("Start scoring"), type="primary", icon=":material/play_arrow:"):
            with refusals.shown():
                tasks.rescore(task.id, chosen)
                dialogs.forget()
                links.go("tasks", task=task.id, follow=1)

    dialogs.show(_("Score with other evaluators"), ask, width="large")


def _say_what_changes(change: tasks.Rescore) -> None:
    if change.replaced:
        st.markdown(escaped(_("New scores take the place of the old for: {names}.", names=", ".join(change.replaced))))
    if gone := [name for name in change.removed if name not in change.replaced]:
        leaving = _("These stop counting, which may change the pass rate: {names}.", names=", ".join(gone))
        st.warning(escaped(leaving), icon=":material/warning:")
    calls = f"{'' if change.exact else '≈ '}{change.judge_calls:,}"
    st.markdown(
        _("Judge calls to make: **{calls}**. Replies that this task has already paid for are used again.", calls=calls)
    )


def raise_budget(task: tasks.Task) -> None:
    def ask() -> None:
        st.markdown(
            _("It has used {used:,} tokens. Give a larger budget, or clear the box for none.", used=task.tokens_used)
        )
        with Form(f"task:{task.id}:budget", {"budget": 2 * task.tokens_used}) as form:
            budget = form.field(st.number_input, "budget", _("Token budget"), min_value=1, step=1000, blank=True)
        if st.button(_("Resume"), type="primary"):
            with refusals.shown():
                tasks.revise(task.id, token_budget=budget or 0)
                tasks.resume(task.id)
                form.clear()
                dialogs.close()

    dialogs.show(_("Resume"), ask)
