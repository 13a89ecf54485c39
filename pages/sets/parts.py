"""Words and small pieces that several views of sets share."""

from collections.abc import Mapping, Sequence
from functools import partial
from html import escape

import streamlit as st

from core import sets
from core.access import may
from core.answers import Attachment, TranscriptTurn
from core.attachments import Spool
from core.caller import Role
from core.evaluators import recorded
from core.text import folded
from core.translations import _, n_
from pages.widgets import dialogs, links, timeline
from pages.widgets.confirm import confirm
from pages.widgets.download import download_button
from pages.widgets.forms import Form
from pages.widgets.role_labels import role_labels
from pages.widgets.text import escaped


def read_only() -> bool:
    return not may(Role.EDITOR)


def labels(columns: Sequence[sets.Column], scenarios: bool) -> dict[str, str]:
    """Return the label of every field of a case."""
    own = {column.id: _("Attachments") if column.holds_attachments else column.header for column in columns}
    return role_labels(scenarios) | own


def chat_turn(
    number: int,
    query: str,
    reference: str | None,
    cells: Mapping[str, str],
    attached: Sequence[Attachment] = (),
    spool: Spool | None = None,
) -> str:
    """Return the HTML of a case as a turn of a chat, with the answer that it recorded. `cells` are by header."""
    said = timeline.query(number, query, None, attached, spool)
    answer = recorded.read_parts(cells, recorded.columns_beside(recorded.OUTPUT, cells))
    output = next((text for header, text in cells.items() if folded(header) == recorded.OUTPUT), None)
    if output or answer.get("tool_calls"):
        said += timeline.answer(TranscriptTurn(query=query, output=output or "", **answer))
    return said + (timeline.aside(_("Reference"), escape(reference)) if reference else "")


def leave_for(form: Form, set_id: int) -> None:
    """End a dialog that has made this set, and open that."""
    form.clear()
    dialogs.forget()
    links.go("sets", set=set_id)


def status_text(status: sets.Status) -> str:
    if status.state == "ready":
        return _("Ready")
    if status.state == "failed":
        return _("Failed: {reason}", reason=status.detail or "")
    if status.state == "paused":
        return _("Generation paused: resume it under Generate. {reason}", reason=status.detail or "")
    doing = _("Importing") if status.state == "importing" else _("Generating")
    return f"{doing} {status.progress:.0%}" + (f" · {status.detail}" if status.detail else "")


def version_text(summary: sets.SetSummary) -> str:
    if not summary.latest_version:
        return _("No version yet")
    return _("v{n}, draft changed", n=summary.latest_version) if summary.pending else f"v{summary.latest_version}"


@st.fragment(run_every=1)
def progress(set_id: int) -> None:
    """Show the progress of the job that is filling a set. The whole page is drawn again when it ends."""
    status = sets.get(set_id).status
    if not status.busy:
        dialogs.refresh_page()
    st.progress(float(status.progress), escaped(status_text(status)))


def download_menu(summary: sets.SetSummary, number: int | None, label: str) -> None:
    name = summary.name if number is None else f"{summary.name} v{number}"
    with st.popover(label, icon=":material/download:", key=f"export:{summary.id}:{number}"):
        for extension, kind in zip(sets.FORMATS, ("Excel", "CSV", "JSON Lines"), strict=True):
            make = partial(sets.exported, summary.id, number, extension)
            download_button(
                kind, make, sets.file_name(name, extension), f"export:{number}:{extension}", width="stretch"
            )


def template_button(key: str) -> None:
    with st.popover(_("Template"), icon=":material/download:", key=key):
        questions, scenarios = sets.file_name(_("Set template"), "xlsx"), sets.file_name(_("Scenario template"), "xlsx")
        download_button(_("Questions and answers"), sets.template, questions, f"{key}:questions", width="stretch")
        download_button(
            _("Scenarios for a simulated user"), sets.scenario_template, scenarios, f"{key}:scenarios", width="stretch"
        )


def confirm_deleting(summaries: Sequence[sets.SetSummary]) -> None:
    what_goes = [
        _(
            "“{name}” goes, with its {cases} and {versions}.",
            name=summary.name,
            cases=n_("{n} case", "{n} cases", summary.cases),
            versions=n_("{n} version", "{n} versions", summary.latest_version),
        )
        for summary in summaries
    ]
    confirm(
        n_("Delete {n} set?", "Delete {n} sets?", len(summaries)),
        "\n".join([*what_goes, _("Finished tasks keep their reports.")]),
        lambda: sets.delete(*(summary.id for summary in summaries)),
        then="sets",
    )
