"""Trying a changed judge on the labelled results."""

from functools import partial

import streamlit as st

from core.access import may
from core.annotation import audit
from core.caller import Role
from core.evaluators import Judge
from core.reports import Report, trust
from core.reports.trust import JudgeTrial
from core.tasks import PlannedEvaluator
from core.translations import _, n_
from pages.evaluators.judge import judge_editor
from pages.reports.results import place
from pages.reports.trust import job_progress, outcome
from pages.tasks import rerun
from pages.widgets import links, refusals
from pages.widgets.confirm import confirm
from pages.widgets.forms import Form
from pages.widgets.text import escaped, when


def show(report: Report) -> None:
    judges = trust.judges(report.task)
    index = asked if (asked := links.number("judge")) is not None and asked in judges else next(iter(judges))
    trials = {each.id: each for each in trust.trials(report.task.id, index)}
    trial = trials.get(links.number("trial") or next(iter(trials), 0)) or next(iter(trials.values()), None)
    if len(judges) > 1 or len(trials) > 1:
        with st.container(horizontal=True):
            _pick("judge", _("Judge"), {i: each.name for i, each in judges.items()}, index)
            numbered = enumerate(reversed(trials.values()), 1)
            names = {each.id: f"{n}. {each.model} · {when(each.created_at)}" for n, each in numbered}
            _pick("trial", _("Trial"), names, trial.id if trial else None)
    with st.container():
        if missing := audit.unexplained(report.task.id, index):
            st.warning(
                _(
                    "Fails that are left out of the test set, because they may be another evaluator's: {n:,}. "
                    "Give each your own score for this judge, or a generous judge will look better than it is.",
                    n=missing,
                )
            )
        if trial:
            _trial(report, judges[index], trial)
    _editor(report, index, trial)


def _pick(name: str, label: str, names: dict[int, str], chosen: int | None) -> None:
    if len(names) > 1:
        key = place.mirrored(f"trust:{name}", chosen)
        st.selectbox(
            label,
            names,
            format_func=names.__getitem__,
            key=key,
            on_change=lambda: st.query_params.update({name: str(st.session_state[key])}),
            width=340,
        )


def _trial(report: Report, judge: PlannedEvaluator, trial: JudgeTrial) -> None:
    if trial.job.active:
        job_progress.show(trial.job.id, partial(trust.discard_trial, trial.id))
        return
    if trial.job.error:
        refusals.show(trial.job.error)
        st.caption(str(trial.tokens))
        _decide(report, judge, trial)
        return
    found = trust.split_outcome(trial.id)
    outcome.summary(report, found, str(trial.tokens))
    _decide(report, judge, trial)
    outcome.cases(report, trial, found.shown)


def _commit(trial_id: int, form: Form) -> None:
    trust.commit_trial(trial_id, form["note"])
    form.clear()


def _decide(report: Report, judge: PlannedEvaluator, trial: JudgeTrial) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if made := trial.committed:
            told = _("Committed as version {number} of “{name}”.", number=made.number, name=made.name)
            st.markdown(f":green[:material/check_circle:] {escaped(told)}", width="content")
            links.link(_("Open the evaluator"), "evaluators", evaluator=made.evaluator_id)
            if may(Role.EDITOR) and st.button(_("Re-score this task with it"), type="primary"):
                rerun.rescore(report.task, trust.with_committed(report.task, trial))
            return
        if not may(Role.EDITOR):
            return
        stored = trust.stored_version(judge)
        if not trial.job.error:
            label = _("What changed")
            with Form(f"trial:{trial.id}:commit") as form:
                form.field(st.text_input, "note", label, placeholder=label, label_visibility="collapsed", width=340)
            verb = _("Commit as version {number}", number=stored.number + 1) if stored else _("Save as a new evaluator")
            st.button(verb, type="primary", on_click=refusals.guarded(_commit, trial.id, form))
        if st.button(_("Discard"), "trial:discard"):
            goes = _("The changed judge and its scores are deleted. The task and its labels stay.")
            confirm(_("Discard this trial?"), goes, partial(trust.discard_trial, trial.id), verb=_("Discard"))
    if stored and stored.number != judge.number:
        newer = _(
            "This task used version {used}, and the latest is {latest}. "
            "This trial doesn't have the changes between them.",
            used=judge.number,
            latest=stored.number,
        )
        st.warning(newer)


def _editor(report: Report, index: int, trial: JudgeTrial | None) -> None:
    task, labelled = report.task, audit.labelled(report.task.id, index)
    judge = task.plan.evaluators[index]
    assert isinstance(judge.spec, Judge) and judge.model
    if not labelled:
        st.info(_("Label some results first: they are the judge's test set."))
        return
    passes = sum(each.by_people(index) == 1 for each in labelled)
    st.subheader(escaped(_("Change “{name}”", name=judge.name)), anchor=False)
    st.caption(
        _(
            "Its test set is the results that people labelled: "
            "{passes:,} that they passed and {fails:,} that they failed.",
            passes=passes,
            fails=len(labelled) - passes,
        )
    )
    if passes in (0, len(labelled)):
        st.warning(_("The labels are all alike, so a judge that always says the same would look perfect."))
    if not may(Role.EDITOR):
        return
    start, key = trial.spec if trial else judge.spec, f"trial:{task.id}:{index}:{trial.id if trial else 0}"
    form = Form(key)
    if start.model_id is None:
        # Or the picker would choose the first stored model, and the trial would change more than was asked.
        form.set("model", form.get("model"))
        st.caption(escaped(_("With no model chosen, the task's own is asked: {name}.", name=judge.model.name)))
    spec = judge_editor(form, start)
    label = n_("Try it on {n} labelled result", "Try it on {n} labelled results", len(labelled))
    if judge.spec.scope == "conversation" or task.plan.user:
        label = n_("Try it on {n} labelled transcript", "Try it on {n} labelled transcripts", len(labelled))
    if (
        st.button(
            label, type="primary", icon=":material/science:", disabled=not spec or bool(trial and trial.job.active)
        )
        and spec
    ):
        with refusals.shown():
            started = trust.start_trial(task.id, index, spec)
            links.go("reports", task=task.id, tab="trust", part="improve", judge=index, trial=started)
