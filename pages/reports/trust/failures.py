"""The "Why it fails" tab: themes, the groups that need no model, and references to check."""

from functools import partial

import streamlit as st

from core import annotation
from core.access import may
from core.annotation import results
from core.caller import Role
from core.jobs.tokens import Tokens
from core.reports import Cell, Report, Table, TableColumn, trust
from core.reports.trust import Theme, Themes, sections
from core.text import shortened
from core.translations import _, n_
from pages.reports import figures
from pages.reports.trust import job_progress
from pages.widgets import pagination, refusals
from pages.widgets.forms import Form
from pages.widgets.model_picker import model_picker
from pages.widgets.role_labels import role_labels
from pages.widgets.text import escaped, plain

EXAMPLES = 2
REFERENCES = 20


def show(report: Report) -> None:
    if not (failures := results.count(report.task.id, trust.failures_of(report.task))):
        st.info(_("No result has failed."))
        return
    found = trust.themes(report.task.id)
    if report.plan.by_conversation:
        st.subheader(n_("{n} failed conversation", "{n} failed conversations", failures), anchor=False)
    else:
        st.subheader(n_("{n} failure", "{n} failures", failures), anchor=False)
    if found.outdated:
        st.info(_("Re-scoring changed whether this task counts turns or conversations, so its themes no longer apply."))
    for start in range(0, len(found.themes), 2):
        for column, theme in zip(st.columns(2), found.themes[start : start + 2], strict=False):
            with column, st.container(border=True, gap="xsmall", height="stretch"):
                _theme(report, theme, failures)
    if found.themes:
        st.caption(" ".join([*sections.theme_notes(found.unanswered, found.since), str(found.tokens)]))
    _ask(report, found)
    _groups(report, failures)
    _references(report)


def _theme(report: Report, theme: Theme, failures: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{escaped(theme.name)}** :gray-badge[{theme.count / failures:.0%}]", width="stretch")
        if st.button(n_("See {n} failure", "See {n} failures", theme.count), f"theme:{theme.id}"):
            figures.drill(report, theme.results)
    plain(theme.description)
    if theme.mend:
        st.markdown(f":material/build: {escaped(_('{label}: {value}', label=_('Suggested mend'), value=theme.mend))}")
    # Variants and repeats would otherwise give the same case twice.
    cases = {each.place: each for each in results.page(report.task.id, theme.results, limit=5 * EXAMPLES)}
    examples = [[each] for each in cases.values()][:EXAMPLES]
    if report.plan.by_conversation:
        examples = [run.turns for run in annotation.conversations(report.task.id, [last.id for (last,) in examples])]
    for turns in examples:
        last = next((turn for turn in turns if turn.output is None), turns[-1])
        said = (turns[0].query, str(last.error) if last.output is None else last.output)
        example = " → ".join(shortened(" ".join(text.split()), 90) for text in said)
        st.caption(escaped(_("{label}: {value}", label=_("For example"), value=example)))


def _ask(report: Report, found: Themes) -> None:
    task_id = report.task.id
    if found.job and found.job.active:
        job_progress.show(found.job.id, partial(trust.cancel_grouping, task_id))
        return
    if found.job and found.job.error:
        refusals.show(found.job.error)
        st.caption(str(Tokens.of_job(found.job)))
    if not may(Role.EDITOR) or not (calls := trust.calls_needed(task_id)):
        return
    form = Form(f"task:{task_id}:themes")

    def start(model_id: int | None) -> None:
        trust.group_failures(task_id, model_id)
        form.clear()

    box = st.expander(_("Group again"), key=f"{form.name}:again") if found.themes else st.container(border=True)
    with box, form:
        st.markdown(
            _(
                "A model can read the failures, group them into a few themes and suggest a mend for each. "
                "That takes about {calls:,} calls.",
                calls=calls,
            )
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            with st.container(width=620):
                model_id = model_picker(_("Model"), form, "model", found.model_id)
            clicked = refusals.guarded(start, model_id)
            st.button(_("Find the themes"), type="primary", on_click=clicked, disabled=model_id is None)


def _groups(report: Report, failures: int) -> None:
    columns = [TableColumn(_("Grouped by"), "text"), TableColumn(_("Group"), "text"), TableColumn(_("Failures"))]
    columns.append(TableColumn(_("Share of failures"), "share"))
    rows = [
        [each.by, each.name, Cell(each.count, each.results), each.count / failures]
        for each in trust.failure_groups(report.task)
    ]
    note = _("One failure may stand in several groups. Each column shows the values with the most failures.")
    figures.tables(report, "failure-groups", [Table(_("Where it fails"), columns, rows, [note])] if rows else [])


def _references(report: Report) -> None:
    task_id = report.task.id
    found, total = trust.references_to_check(task_id, 0, REFERENCES)
    if not total:
        return
    if start := pagination.window("references", total, REFERENCES).offset:
        found, total = trust.references_to_check(task_id, start, REFERENCES)
    labels = role_labels(bool(report.plan.user))
    columns = [
        TableColumn(labels["query"], "text"),
        TableColumn(labels["reference"], "text"),
        TableColumn(_("Tasks")),
        TableColumn(_("Times failed")),
    ]
    rows = [[Cell(each.query, each.results), each.reference, each.tasks, each.tries] for each in found]
    note = _("Every variant has failed these cases in every task that ran them. The reference may be what is wrong.")
    figures.tables(report, "references", [Table(_("References to check"), columns, rows, [note])])
    pagination.pager("references", total, REFERENCES)
