"""Taking the tool calls of a run as what its case expects."""

import streamlit as st

from core import access, annotation
from core.annotation.results import ResultView
from core.caller import Role
from core.errors import AssayError
from core.tasks import Task
from core.translations import _
from pages.widgets import dialogs, refusals
from pages.widgets.role_labels import role_labels
from pages.widgets.text import escaped


def button(task: Task, result: ResultView, evaluator: int) -> None:
    """Offer it beside a score that didn't pass, if the run's calls are known."""
    reads_column = "tool_calls" in task.plan.evaluators[evaluator].mapping
    known = reads_column or result.tool_calls is not None
    if known and access.may(Role.EDITOR) and evaluator in annotation.expecting(task.plan):
        st.button(
            _("Use this run as the expectation"),
            f"case:expect:{result.id}:{evaluator}",
            type="tertiary",
            icon=":material/rule:",
            on_click=refusals.guarded(_open, task, result.id, evaluator),
        )


def _open(task: Task, result_id: int, evaluator: int) -> None:
    # Read once, so that what is confirmed is what was shown.
    found = annotation.preview_expectation(task.id, result_id, evaluator)
    dialogs.opener(_("Use this run as the expectation"), _ask, task, result_id, evaluator, found, width="medium")()


def _ask(task: Task, result_id: int, evaluator: int, found: annotation.Expectation) -> None:
    column = role_labels(bool(task.plan.user))["reference"] if found.field == "reference" else found.header
    where = _("This writes to the column “{column}” in the draft of “{name}”.", column=column, name=found.set_name)
    turn = _("The cell is that of turn {turn}.", turn=found.turn) if found.turn else ""
    st.markdown(escaped(f"{where} {turn}"))
    if found.old == found.new:
        st.info(_("The draft already expects these calls."))
        return
    if found.changed:
        st.warning(_("This case has changed in the draft since the task ran."), icon=":material/warning:")
    cells = {_("In the draft now"): found.old or _("(blank)"), _("This run's calls"): found.new}
    for side, (title, text) in zip(st.columns(2), cells.items(), strict=True):
        side.caption(title)
        side.code(text, language=None, wrap_lines=True, height=240 if len(text) > 400 else "content")
    st.caption(_("This task's scores stay as they are. Commit the draft, and later tasks expect the new calls."))
    if st.button(_("Write to the draft"), "expectation:write", type="primary"):
        try:
            annotation.use_as_expectation(task.id, result_id, evaluator, found.stamp)
        except AssayError as error:
            if error.code != "edit_conflict":
                raise
            _open(task, result_id, evaluator)
            refusals.toast_next(str(error), icon=":material/error:")
            st.rerun()
        dialogs.close(_("Written to the draft of “{name}”.", name=found.set_name))
