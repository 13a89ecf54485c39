"""The dialogs that add cases and open one."""

import streamlit as st

from core import sets
from core.attachments import COLUMN as ATTACHMENTS
from core.errors import AssayError
from core.translations import _, n_
from pages.sets import parts
from pages.widgets import attachments, dialogs, refusals, timeline
from pages.widgets.forms import Form
from pages.widgets.role_labels import role_labels
from pages.widgets.text import escaped

MOST_AT_ONCE = 10
#: Notes in the drafts: how many cases the form has room for, and the cells as the person saw them before typing.
_ROWS, _SEEN = "_rows", "_seen"


def open_adding(summary: sets.SetSummary, session_id: str = "") -> None:
    dialogs.show(_("Add cases"), _add, summary, session_id, width="large")


def open_case(summary: sets.SetSummary, case_id: int) -> None:
    dialogs.show(_("Case"), _edit, summary, _current(summary, case_id), width="large")


def _close(form: Form, toast: str = "") -> None:
    form.clear()
    dialogs.close(toast)


def _current(summary: sets.SetSummary, case_id: int) -> sets.SetCase:
    return next(turn for turn in sets.conversation(summary.id, case_id) if turn.case_id == case_id)


def _add(summary: sets.SetSummary, session_id: str) -> None:
    with Form(f"set:{summary.id}:add:{session_id}", {_ROWS: 1}) as form:
        st.caption(_("Cases with one session id form a conversation. Each becomes its next turn."))
        count = form[_ROWS]
        new = [_new_case(form.part(number), summary, session_id) for number in range(count)]
        while len(new) > 1 and not (
            new[-1].query.strip() or new[-1].reference or new[-1].attachments or any(new[-1].cells.values())
        ):
            new.pop()
        with st.container(horizontal=True):
            full = count == MOST_AT_ONCE
            st.button(
                _("Another case"), icon=":material/add:", on_click=form.set, args=(_ROWS, count + 1), disabled=full
            )
            st.space("stretch")
            if st.button(_("Cancel")):
                _close(form)
            saving = st.button(_("Save"), type="primary")
        if saving:
            with refusals.shown():
                sets.add_cases(summary.id, new)
                _close(form, n_("Added {n} case at the end.", "Added {n} cases at the end.", len(new)))


def _new_case(form: Form, summary: sets.SetSummary, session_id: str) -> sets.NewCase:
    with st.container(border=True):
        left, middle, right = st.columns([3, 3, 1.3])
        labels = role_labels(summary.scenarios)
        query = form.field(left.text_area, "query", labels["query"], height=80)
        reference = form.field(middle.text_area, "reference", labels["reference"], height=80)
        session_id = form.field(right.text_input, "session_id", _("Session"), session_id)
        attached, cells = attachments.picker(form, ATTACHMENTS), {}
        if _texts(summary):
            typed = any(form[column.id] for column in _texts(summary))
            with st.expander(_("Custom columns"), expanded=typed, key=form.key("columns")):
                cells = {column.header: _box(form, column, "") for column in _texts(summary)}
    return sets.NewCase(query, reference, session_id, cells=cells, attachments=attached)


def _texts(summary: sets.SetSummary) -> list[sets.Column]:
    return [column for column in summary.columns if not column.holds_attachments]


def _box(form: Form, column: sets.Column, text: str) -> str:
    label, hint, height = escaped(column.header), escaped(column.description) or None, 180 if len(text) > 300 else 68
    return str(form.field(st.text_area, column.id, label, text, height=height, help=hint, disabled=parts.read_only()))


def _edit(summary: sets.SetSummary, case: sets.SetCase) -> None:
    """Draw the form that edits a case. `case` is as it was when it was opened."""
    labels = parts.labels(summary.columns, summary.scenarios)
    texts = {name: _fed(case.text(name) or "") for name in (*labels, ATTACHMENTS)}
    locked = parts.read_only()
    with Form(f"set:{summary.id}:case:{case.case_id}") as form:
        boxes, chat = st.columns([3, 2]) if case.session_id else (st.container(), None)
        # The inner container keeps the boxes from being squeezed into the outer one's height.
        with boxes.container(height=470, border=False), st.container():
            typed = {
                role: form.field(st.text_area, role, labels[role], texts[role], height=120, disabled=locked)
                for role in ("query", "reference")
            }
            typed[ATTACHMENTS] = attachments.picker(form, ATTACHMENTS, texts[ATTACHMENTS], disabled=locked)
            typed["session_id"] = form.field(
                st.text_input, "session_id", _("Session"), texts["session_id"], disabled=locked
            )
            typed |= {column.id: _box(form, column, texts[column.id]) for column in _texts(summary)}
        if chat:
            with chat.container(height=470), refusals.shown():
                _chat(summary, case)
        if locked:
            return
        changes = {name: text for name, text in typed.items() if _fed(text) != texts[name]}
        earlier = {name: text for name, text in form.get(_SEEN, {}).items() if name in changes}
        form.set(_SEEN, {name: case.text(name) for name in typed} | earlier)
        with st.container(horizontal=True):
            if case.session_id and st.button(_("Add a turn"), disabled=bool(changes)) and not changes:
                open_adding(summary, case.session_id)
            st.space("stretch")
            if st.button(_("Cancel")):
                _close(form)
            saving = st.button(_("Save"), type="primary")
        if saving:
            with refusals.shown():
                _save(form, summary, case.case_id, changes)


def _fed(text: str) -> str:
    """Turn every line break into a line feed, as a browser gives it back."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _save(form: Form, summary: sets.SetSummary, case_id: int, changes: dict[str, str]) -> None:
    try:
        sets.edit_case(summary.id, case_id, changes, form[_SEEN])
    except AssayError as error:
        if error.code != "edit_conflict":
            raise
        now = _current(summary, case_id)
        form.set(_SEEN, {name: now.text(name) for name in changes})
        st.warning(escaped(_("{problem} Save again to replace it with yours.", problem=error)))
    else:
        _close(form)


def _chat(summary: sets.SetSummary, case: sets.SetCase) -> None:
    timeline.style()
    for turn in sets.conversation(summary.id, case.case_id):
        cells = {column.header: turn.cells[column.id] for column in summary.columns if column.id in turn.cells}
        with st.container(border=turn.case_id == case.case_id, gap="xsmall"):
            if turn.case_id == case.case_id:
                st.caption(_("This case"))
            timeline.show(parts.chat_turn(turn.turn or 1, turn.query, turn.reference, cells, turn.attachments))
