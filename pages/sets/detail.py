"""One set: what can be done with it as a whole, and its tabs."""

from collections.abc import Callable

import streamlit as st

from core import generation, sets, tasks
from core.evaluators import recorded
from core.reports.nouns import Nouns
from core.translations import Message, _, msg
from pages.sets import cases, columns, parts, versions
from pages.widgets import dialogs, links, refusals, tabs
from pages.widgets.forms import Form
from pages.widgets.text import escaped


def _tasks(summary: sets.SetSummary) -> None:
    # Not at the top, since the task wizard imports this page.
    from pages.reports import set_tasks

    set_tasks.show(summary)


#: By the name in the URL. Only the open tab is drawn.
TABS: dict[str, tuple[Message, Callable[[sets.SetSummary], None]]] = {
    "cases": (msg("Cases"), cases.show),
    "columns": (msg("Columns"), columns.show),
    "versions": (msg("Versions"), versions.show),
    "tasks": (msg("Tasks"), _tasks),
}


def show(summary: sets.SetSummary) -> None:
    links.link(_("All sets"), "sets", icon=":material/arrow_back:")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(escaped(summary.name), anchor=False, width="stretch")
        _actions(summary)
    # One container, so that what comes and goes here doesn't move the grid, which would close its editor.
    with st.container():
        size = Nouns.of_cases(summary.scenarios).n_cases(summary.cases)
        facts = [size, parts.version_text(summary), summary.description]
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(escaped(" · ".join(filter(None, [*facts, ", ".join(summary.sources[:5])]))))
            if generation.has_notes(summary):
                _review_link(summary.id)
        _status(summary)
    _tabs(summary)


def _actions(summary: sets.SetSummary) -> None:
    editable = not parts.read_only()
    if editable and st.button(_("Import files"), icon=":material/upload:", disabled=summary.status.busy):
        links.go("sets", set=summary.id, **{"import": 1})
    parts.download_menu(summary, None, _("Download"))
    if not editable:
        return
    more = {"rename": _("Rename"), "copy": _("Copy"), "delete": _("Delete")}
    chosen = st.menu_button(_("More"), list(more), format_func=more.__getitem__)
    logged = tasks.guess_column(recorded.OUTPUT, [column.header for column in summary.columns])
    ready = summary.pending and summary.cases > 0 and not logged
    # It stays enabled, since a click may be what ends the edit that makes the draft pending.
    if st.button(_("Commit version"), key="set:commit", type="primary" if ready else "secondary"):
        versions.commit(summary)
    elif chosen == "rename":
        dialogs.show(_("Rename"), _rename, summary)
    elif chosen == "copy":
        dialogs.show(_("Copy"), _copy, summary.id, sets.free_name(summary.name))
    elif chosen == "delete":
        parts.confirm_deleting([summary])
    if logged:
        _score_button(summary, logged)


def _score_button(summary: sets.SetSummary, header: str) -> None:
    why = _("Scores the answers in “{header}”, and calls no agent. Pending changes are committed first.", header=header)
    idle = summary.cases > 0 and not summary.status.busy
    if st.button(_("Score as it is"), "set:score", escaped(why), type="primary", disabled=not idle):
        links.go("tasks", new=1, recorded=sets.commit(summary.id).id, step=4)


def _status(summary: sets.SetSummary) -> None:
    if summary.status.busy:
        parts.progress(summary.id)
        running = generation.latest(summary.id)
        if running and running.active and not parts.read_only() and st.button(_("Cancel generation")):
            generation.cancel(running.id)
            links.go("generate", job=running.id)
    elif summary.status.state == "failed":
        with st.container(horizontal=True, vertical_alignment="center"):
            st.error(escaped(parts.status_text(summary.status)), icon=":material/error:")
            if not parts.read_only():
                st.button(_("Dismiss"), key="set:dismiss", on_click=refusals.guarded(sets.dismiss_failure, summary.id))


def _review_link(set_id: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center", width="content"):
        links.link(_("Review generated cases"), "generate", icon=":material/fact_check:", review=set_id)
        if waiting := generation.review_counts(set_id)["unreviewed"]:
            st.caption(
                _("Generated cases that nobody has reviewed: {n:,}. They may be wrong.", n=waiting), width="content"
            )


def _tabs(summary: sets.SetSummary) -> None:
    current = tabs.current(TABS)
    with tabs.tabs(f"set:{summary.id}", {name: label for name, (label, _show) in TABS.items()})[current]:
        TABS[current][1](summary)


def _rename(summary: sets.SetSummary) -> None:
    with Form(f"set:{summary.id}:rename") as form, st.form(form.key("form"), border=False):
        name = form.field(st.text_input, "name", _("Name"), summary.name)
        description = form.field(st.text_input, "description", _("Description"), summary.description)
        if st.form_submit_button(_("Save"), type="primary"):
            with refusals.shown():
                sets.rename(summary.id, name, description)
                form.clear()
                dialogs.close()


def _copy(set_id: int, suggested: str) -> None:
    with Form(f"set:{set_id}:copy") as form, st.form(form.key("form"), border=False):
        name = form.field(st.text_input, "name", _("Name"), suggested)
        st.caption(_("The copy has this draft's cases and columns, and no versions."))
        if st.form_submit_button(_("Copy"), type="primary"):
            with refusals.shown():
                parts.leave_for(form, sets.copy(set_id, name))
