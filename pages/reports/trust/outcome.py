"""What a trial showed."""

import streamlit as st

from core import annotation
from core.annotation import results
from core.reports import Report, Table, TableColumn, markup, phrases
from core.reports.trust import FEWEST_HELD_BACK, JudgeTrial, Outcome, SplitOutcome, TrialResult, sections
from core.text import shortened
from core.translations import _
from pages.reports import figures
from pages.widgets import links, pagination, timeline
from pages.widgets.role_labels import role_labels
from pages.widgets.text import escaped, plain

PAGE_SIZE = 5


def summary(report: Report, found: SplitOutcome, tokens: str) -> None:
    parts = ({_("Held back"): found.held_back} if found.enough else {}) | {_("Shown for tuning"): found.shown}
    columns = [TableColumn(_("Labels"), "text"), TableColumn(_("Judge"), "text"), *sections.agreement_columns()]
    columns += [TableColumn(_("Too generous")), TableColumn(_("Too strict"))]
    rows = [
        [labels, judge, *sections.agreement_cells(each), each.lenient, each.strict]
        for labels, part in parts.items()
        for judge, each in ((_("The task's judge"), part.before), (_("The changed judge"), part.after))
    ]
    table = Table(_("Agreement with people"), columns, rows, [sections.agreement_note()])
    notes = [
        _(
            "A judge tuned on the results listed below does better on their labels than it will on new results. "
            "So about half the labelled conversations are held back, and never listed here."
        )
    ]
    if found.quoted:
        notes.append(
            _(
                "Conversations that aren't held back after all, because the prompt quotes their query or answer: "
                "{n:,}. The rest may not be typical.",
                n=found.quoted,
            )
        )
    if unscored := len(found.shown.unscored) + len(found.held_back.unscored):
        notes.append(_("Left out, since the changed judge gave no score: {n:,}.", n=unscored))
    figures.show(report, "trial", markup.lead([_sentence(found)], [*notes, tokens]) + markup.table(table))


def _sentence(split: SplitOutcome) -> str:
    found = split.held_back
    if not found.after.results and not split.shown.after.results:
        return _("No result was scored by both judges, so they can't be compared.")
    if not split.enough:
        return _(
            "Too few labels are held back to measure the change: it takes {fewest} conversations, and has {n}. "
            "Label more results: “Check the judge” can enlarge its sample.",
            fewest=FEWEST_HELD_BACK,
            n=found.after.conversations,
        )
    moved = _(
        "On the labels that were held back, agreement with people went from {before} to {after}.",
        before=phrases.percent(found.before.value),
        after=phrases.percent(found.after.value),
    )
    conclusions = {
        "better": _("That is clearly better."),
        "worse": _("That is clearly worse."),
        "unclear": _("These labels show no clear difference."),
    }
    return phrases.joined([moved, conclusions[found.difference.conclusion]])


def cases(report: Report, trial: JudgeTrial, found: Outcome) -> None:
    whole = trial.spec.scope == "conversation" or report.plan.user is not None
    groups = {
        "fixed": (_("Now agrees"), found.fixed),
        "broken": (_("No longer agrees"), found.broken),
        "wrong": (_("Still disagrees"), found.still_wrong),
        "unscored": (_("Not scored"), found.unscored),
        "new": (_("Newly scored"), found.newly_scored),
    }
    for name, (label, tried) in groups.items():
        key = f"trial-{trial.id}-{name}"
        if tried and (box := st.expander(f"{label} ({len(tried):,})", key=f"{key}:open", on_change="rerun")).open:
            with box:
                start = pagination.window(key, len(tried), PAGE_SIZE).offset
                _listed(report, tried[start : start + PAGE_SIZE], whole)
                pagination.pager(key, len(tried), PAGE_SIZE)


def _listed(report: Report, tried: list[TrialResult], whole: bool) -> None:
    by_id = {each.result_id: each for each in tried}
    runs = {run.whole.id: run for run in annotation.conversations(report.task.id, list(by_id) if whole else [])}
    for result in results.get(report.task.id, list(by_id)):
        each = by_id[result.id]
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                for who, passed in (
                    (_("People"), each.people),
                    (_("Before"), each.before),
                    (_("After"), each.after.passed),
                ):
                    said = _("Unscored") if passed is None else _("Pass") if passed else _("Fail")
                    st.badge(
                        _("{label}: {value}", label=who, value=said),
                        color="gray" if passed is None else "green" if passed else "red",
                    )
                st.space("stretch")
                links.link(
                    _("Open the case"), "reports", task=report.task.id, tab="results", view="case", result=result.id
                )
            if result.id not in runs:
                _texts({_("Query"): result.query, _("Reference"): result.reference, _("Output"): result.output})
            else:
                labels = role_labels(bool(report.plan.user))
                brief = {labels["query"]: result.query} if report.plan.user else {}
                _texts(brief | {labels["reference"]: result.reference})
                turns = runs[result.id].transcript
                with st.container(height=320 if len(turns) > 2 else "content", border=False):
                    timeline.draw(turns)
            if reason := each.after.error or each.after.reason:
                st.caption(
                    escaped(_("{label}: {value}", label=_("The changed judge"), value=shortened(str(reason), 1000)))
                )


def _texts(texts: dict[str, str | None]) -> None:
    for column, (label, text) in zip(st.columns(len(texts)), texts.items(), strict=True):
        with column, st.container(gap=None):
            st.caption(label)
            plain(shortened(text or "–", 400))
